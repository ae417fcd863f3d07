"""How long this thread waits for the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

BACKGROUND_SECONDS = 600.0  # for work whose size grows with the database, and that no request waits for
UPGRADE_SECONDS = 7 * 86_400.0  # for migrations, switches and indexes

_seconds: ContextVar[float | None] = ContextVar("patience", default=None)


@contextmanager
def patiently(seconds: float = BACKGROUND_SECONDS) -> Iterator[None]:
    """Within it, each statement and each wait for the write lock may take at least so long."""
    token = _seconds.set(patience(seconds))
    try:
        yield
    finally:
        _seconds.reset(token)


def patience(usual: float) -> float:
    return max(usual, _seconds.get() or 0)
