"""Where the time of one request goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_seconds: ContextVar[dict[str, float] | None] = ContextVar("stages", default=None)


@contextmanager
def recording() -> Iterator[dict[str, float]]:
    """Yields a dict that collects the seconds of each `stage` run in this context or a copy of it."""
    seconds: dict[str, float] = {}
    token = _seconds.set(seconds)
    try:
        yield seconds
    finally:
        _seconds.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Add the block's duration to the current `recording`, if there is one, less that of the stages within it."""
    seconds = _seconds.get()
    started = time.perf_counter() - sum(seconds.values() if seconds else ())
    try:
        yield
    finally:
        if seconds is not None:
            seconds[name] = seconds.get(name, 0) + time.perf_counter() - sum(seconds.values()) - started
