"""A server, which any number of replicas can share."""

from sqlalchemy import URL, Connection, create_engine

from markovface.core.limits import LOCK_WAIT_SECONDS

_WRITE_LOCK = int.from_bytes(b"markovfc")  # an advisory lock, since the first writer has no table to lock yet
# So that a server that has gone is noticed in seconds. The URL may say otherwise.
_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10", "keepalives_interval": "2"}
_CAN_ADD_PGVECTOR = """
    SELECT 1 FROM pg_available_extension_versions
    WHERE name = 'vector' AND NOT EXISTS (SELECT 1 FROM pg_extension WHERE extname = 'vector')
    AND (current_setting('is_superuser') = 'on' OR trusted AND has_database_privilege(current_database(), 'CREATE'))
"""


class PostgreSQL:
    """The `Backend` for a server. Writers take turns through an advisory lock."""

    def __init__(self, url: URL) -> None:
        self.place = f"{url.database} on {url.host or url.query.get('host', 'this machine')}"
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=_TIMEOUTS | dict(url.query)),
            hide_parameters=True,  # errors are logged, and must not carry names
            isolation_level="READ COMMITTED",  # a writer must see what happened while it waited
            pool_pre_ping=True,
            max_overflow=-1,
        )

    def begin(self, connection: Connection, *, writes: bool) -> None:
        if writes:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def scrub(self, patience: float) -> bool:
        """Only the server's operator can do more. docs/deployment.md says how."""
        return True


def enable_pgvector(connection: Connection) -> bool:
    """Whether the database has the extension, from version 0.7 on, or lets us add it."""
    if connection.exec_driver_sql(_CAN_ADD_PGVECTOR).first():
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    return bool(connection.exec_driver_sql("SELECT to_regtype('halfvec') IS NOT NULL").scalar())
