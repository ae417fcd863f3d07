"""Creating and migrating the schema."""

from typing import Literal

from sqlalchemy import Connection, inspect

from markovface.core.errors import SetupError
from markovface.core.resources import migrations_folder

# A migration stops the services of the older release, so only `serve` and `rebuild` ask for one. With "read", an
# older database stays as it is, and can only be read through `FirstSchema`.
OlderSchema = Literal["migrate", "refuse", "read"]


def is_current(connection: Connection) -> bool:
    """Without Alembic, which is slow to load. The name of a migration's file begins with its revision."""
    newest = max(path.name for path in (migrations_folder() / "versions").glob("*.py")).partition("_")[0]
    return _revision(connection) == newest


def migrate(connection: Connection, older: OlderSchema, place: str) -> None:
    """Under the write lock. `place` names the database in messages."""
    from alembic import command  # noqa: PLC0415
    from alembic.config import Config  # noqa: PLC0415
    from alembic.script import ScriptDirectory  # noqa: PLC0415
    from alembic.util import CommandError  # noqa: PLC0415

    config, current = Config(attributes={"connection": connection}), _revision(connection)
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    try:
        if older == "migrate" or current is None:
            command.upgrade(config, "head")
        elif not ScriptDirectory.from_config(config).get_revision(current).is_head and older == "refuse":
            raise SetupError(
                "older_database",
                "An older markovface wrote this database, and may still be serving it. "
                "To upgrade it, start `markovface serve` or run `markovface rebuild`.",
            )
    except CommandError as error:
        raise SetupError("newer_database", f"{place} is from a newer markovface. Upgrade to open it.") from error


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
