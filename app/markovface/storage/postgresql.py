"""A server, which any number of replicas can share. Nothing outlives a transaction, so PgBouncer may stand between."""

from typing import Any

from sqlalchemy import URL, Connection, create_engine, event

from markovface.core.settings import Settings
from markovface.storage.patience import UPGRADE_SECONDS, patience, patiently

_WRITE_LOCK = int.from_bytes(b"markovfc")  # an advisory lock, since the first writer has no table to lock yet
# So that a server that has gone is noticed in seconds. The URL may say otherwise.
_TIMEOUTS = {"connect_timeout": "2", "tcp_user_timeout": "15000", "keepalives_idle": "10", "keepalives_interval": "2"}
_SPARE_CONNECTIONS = 6  # beside one for each compute thread: for writers, lists and the work in the background
_IDLE_READER_SECONDS = 120  # after which the server ends the transaction of a process that has been paused
_CAN_ADD_PGVECTOR = """
    SELECT 1 FROM pg_available_extension_versions
    WHERE name = 'vector' AND NOT EXISTS (SELECT 1 FROM pg_extension WHERE extname = 'vector')
    AND (current_setting('is_superuser') = 'on' OR trusted AND has_database_privilege(current_database(), 'CREATE'))
"""


class PostgreSQL:
    """The `Backend` for a server. Writers take turns through an advisory lock."""

    def __init__(self, url: URL, settings: Settings) -> None:
        self.place = f"{url.database} on {url.host or url.query.get('host', 'this machine')}"
        self._seconds, self._lock_seconds = settings.database_timeout, settings.lock_timeout
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=_TIMEOUTS | dict(url.query) | {"client_encoding": "utf8"}),
            hide_parameters=True,  # errors are logged, and must not carry names
            isolation_level="READ COMMITTED",  # a writer must see what happened while it waited
            pool_pre_ping=True,
            pool_size=settings.threads + _SPARE_CONNECTIONS,
            max_overflow=0,
            pool_timeout=self._seconds,
            pool_use_lifo=True,
        )
        event.listen(self.engine, "do_connect", self._connect)

    def begin(self, connection: Connection, *, writes: bool) -> None:
        """A paused writer loses the lock before those who wait for it give up."""
        seconds, wait = patience(self._seconds), patience(self._lock_seconds)
        if not writes:
            limits = _limits(statement=seconds, idle_in_transaction_session=_IDLE_READER_SECONDS)
            connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; {limits}")
            return
        idle = _IDLE_READER_SECONDS if seconds >= UPGRADE_SECONDS else self._seconds
        with patiently(wait + 1):
            limits = _limits(statement=wait, idle_in_transaction_session=idle)
            connection.exec_driver_sql(f"{limits}; SELECT pg_advisory_xact_lock({_WRITE_LOCK})")

    def scrub(self, patience: float) -> bool:
        """Only the server's operator can do more. docs/deployment.md says how."""
        return True

    def encoding(self, connection: Connection) -> str:
        return str(connection.exec_driver_sql("SHOW server_encoding").scalar())

    def _connect(self, _dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> object:
        from markovface.storage.deadlines import ImpatientConnection  # noqa: PLC0415 - it loads the driver

        connection = ImpatientConnection.connect(*arguments, **options, prepare_threshold=None)
        connection.seconds = self._seconds
        return connection


def _limits(**seconds: float) -> str:
    return "; ".join(f"SET LOCAL {name}_timeout = {round(1000 * value)}" for name, value in seconds.items())


def enable_pgvector(connection: Connection) -> bool:
    """Whether the database has the extension, from version 0.7 on, or lets us add it."""
    if connection.exec_driver_sql(_CAN_ADD_PGVECTOR).first():
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    return bool(connection.exec_driver_sql("SELECT to_regtype('halfvec') IS NOT NULL").scalar())
