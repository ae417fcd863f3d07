"""From the drivers' failures to ours."""

import logging
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from markovface.core.errors import InputError, MarkovFaceError, UnavailableError

_SLOW_SECONDS = 1.5  # a failure that took longer holds up whoever queues behind it
_REST_SECONDS = 0.5  # for which the next ones then fail at once, so that the queue empties
_LOG_SECONDS = 10  # between two lines with one cause
_READ_ONLY = ("25006", "42501")  # PostgreSQL's codes for a read-only transaction, and for a missing privilege
_ENDED_AS_IDLE = "25P03"
_UNTRANSLATABLE = "22P05"

_log = logging.getLogger("markovface.database")


def cause_of(error: Exception) -> str:
    """The first line. PostgreSQL's further lines can quote a row."""
    return str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]


class Outages:
    """Makes an outage cost each waiting request a few seconds at most, however many there are. Threads may share it."""

    def __init__(self) -> None:
        self._down_until = {True: -math.inf, False: -math.inf}  # for writers, and for readers
        self._logged: tuple[str, float] = "", -math.inf

    @contextmanager
    def guarded(self, *, writes: bool = False) -> Iterator[None]:
        if (started := time.monotonic()) < max(self._down_until[False], self._down_until[writes]):
            raise _unavailable()
        try:
            yield
        except (DBAPIError, PoolTimeoutError, sqlite3.Error) as error:
            if (ours := _translated(error)) is None:
                raise
            now, cause = time.monotonic(), cause_of(error)
            if isinstance(ours, UnavailableError):
                if now - started > _SLOW_SECONDS:
                    self._down_until[writes] = now + _REST_SECONDS
                if cause != self._logged[0] or now > self._logged[1] + _LOG_SECONDS:
                    self._logged = cause, now
                    _log.error("The database cannot be used: %s", cause)
            raise ours from error


def _translated(error: Exception) -> MarkovFaceError | None:
    """None for a mistake of our own."""
    inner = error.orig if isinstance(error, DBAPIError) else error
    state = getattr(inner, "sqlstate", None)
    if state in _READ_ONLY or getattr(inner, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY:
        detail = "The database is read-only, or its user may not change it. Nothing can be stored or erased."
        return UnavailableError("database_read_only", detail)
    if state == _UNTRANSLATABLE:
        return InputError("bad_encoding", "The database's encoding cannot hold this text. Move it to one in UTF8.")
    is_outage = isinstance(error, OperationalError | InterfaceError | PoolTimeoutError | sqlite3.OperationalError)
    is_cut_off = state == _ENDED_AS_IDLE or (isinstance(error, DBAPIError) and error.connection_invalidated)
    return _unavailable() if is_outage or is_cut_off else None


def _unavailable() -> UnavailableError:
    return UnavailableError(
        "database_unavailable", "The database is down, busy or out of space. The log has the cause."
    )
