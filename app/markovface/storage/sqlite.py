"""One file, which the workers of one machine can share.

`secure_delete` overwrites an erased row, but not the copies that SQLite leaves in its pages' gaps when it moves rows
to balance a tree. It moves rows only to insert one between others, to let one grow, or after deleting one. So the
write-once tables are only appended to, and a trigger turns each DELETE into an UPDATE to nulls. Their rows never
leave their page, and erasing one costs the same in a database of any size.
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from markovface.core.errors import UnavailableError
from markovface.core.settings import Settings
from markovface.storage.patience import patience

FILE_NAME = "markovface.sqlite3"
_PRAGMAS = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY")
_OPENING_SECONDS = 60
_SCRUB_WAIT_SECONDS = 0.1  # of one attempt, during which writers wait too


class SQLite:
    """The `Backend` for a file."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.place, self._lock_seconds = str(path), settings.lock_timeout
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its log files the same permissions
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,  # errors are logged, and must not carry names
            max_overflow=-1,
            connect_args={"timeout": self._lock_seconds},
        )
        event.listen(self.engine, "connect", _configure)

    def begin(self, connection: Connection, *, writes: bool) -> None:
        if writes:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(1000 * patience(self._lock_seconds))}")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    def encoding(self, connection: Connection) -> str:
        return "UTF8"

    def scrub(self, patience: float) -> bool:
        """Empties the write-ahead log, which holds earlier versions of every page."""
        with closing(sqlite3.connect(self.place, timeout=_SCRUB_WAIT_SECONDS)) as connection:
            return _when_free(connection.cursor(), "PRAGMA wal_checkpoint(TRUNCATE)", 0, patience)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would not begin a transaction for a SELECT or for DDL
    if not _when_free(connection.cursor(), "PRAGMA journal_mode = WAL", "wal", _OPENING_SECONDS):
        raise UnavailableError("database_unavailable", "Another program keeps the database busy.")
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _when_free(cursor: sqlite3.Cursor, pragma: str, success: object, patience: float) -> bool:
    """These pragmas do not wait their turn if another process is running the same one."""
    deadline = time.monotonic() + patience
    while True:
        try:
            cursor.execute(pragma)
            if cursor.fetchall()[0][0] == success:
                return True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
