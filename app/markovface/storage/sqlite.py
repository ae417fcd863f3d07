"""One file, which the workers of one machine can share.

`secure_delete` overwrites an erased row, but not the copies that SQLite may have left in its pages' gaps while it
balanced a tree. So the large tables begin with a page of padding: what follows it lies in overflow pages, which are
never copied. The small table of names is written anew after an erasure.
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from markovface.core.errors import UnavailableError
from markovface.core.limits import LOCK_WAIT_SECONDS

FILE_NAME = "markovface.sqlite3"
_PRAGMAS = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY")
_REWRITE_NAMES = """
    PRAGMA foreign_keys = OFF;
    BEGIN IMMEDIATE;
    CREATE TEMP TABLE kept AS SELECT * FROM persons;
    DELETE FROM persons;
    INSERT INTO persons SELECT * FROM kept;
    COMMIT;
"""


class SQLite:
    """The `Backend` for a file."""

    def __init__(self, path: Path) -> None:
        self.place = str(path)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its log files the same permissions
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,  # errors are logged, and must not carry names
            max_overflow=-1,
            connect_args={"timeout": LOCK_WAIT_SECONDS},
        )
        event.listen(self.engine, "connect", _configure)

    def begin(self, connection: Connection, *, writes: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    def scrub(self, patience: float) -> None:
        """The write-ahead log is emptied last, since it holds earlier versions of every page."""
        with closing(sqlite3.connect(self.place, timeout=patience)) as connection:
            _configure(connection, None)
            connection.executescript(_REWRITE_NAMES)
            _when_free(connection.cursor(), "PRAGMA wal_checkpoint(TRUNCATE)", 0, patience)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would not begin a transaction for a SELECT or for DDL
    connection.create_function("lower", 1, str.lower, deterministic=True)  # SQLite's own knows only ASCII
    _when_free(connection.cursor(), "PRAGMA journal_mode = WAL", "wal", LOCK_WAIT_SECONDS)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _when_free(cursor: sqlite3.Cursor, pragma: str, success: object, patience: float) -> None:
    """These pragmas do not wait their turn if another process is running the same one."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        try:
            cursor.execute(pragma)
            if cursor.fetchall()[0][0] == success:
                return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        time.sleep(0.02)
    raise UnavailableError("database_unavailable", "Another program keeps the database busy.")
