"""Creating and migrating the schema."""

from typing import Literal

from sqlalchemy import Connection, inspect

from markovface.core.errors import SetupError
from markovface.core.resources import migrations_folder

# A migration stops the services of the older release, so only `serve` and `rebuild` ask for one. With "read", an
# older database stays as it is, and can only be read through `FirstSchema`.
OlderSchema = Literal["migrate", "refuse", "read"]
_ALWAYS_OURS = {"state", "persons", "samples", "removals"}  # every release has these tables


def newest() -> str:
    """Without Alembic, which is slow to load. The name of a migration's file begins with its revision."""
    return max(path.name for path in (migrations_folder() / "versions").glob("*.py")).partition("_")[0]


def migrate(connection: Connection, older: OlderSchema, place: str) -> None:
    """Under the write lock. `place` names the database in messages."""
    from alembic import command  # noqa: PLC0415
    from alembic.config import Config  # noqa: PLC0415
    from alembic.script import ScriptDirectory  # noqa: PLC0415
    from alembic.util import CommandError  # noqa: PLC0415

    config, current = Config(attributes={"connection": connection}), revision_of(connection, place)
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


def revision_of(connection: Connection, place: str) -> str | None:
    """None for a database that markovface has never used."""
    tables = set(inspect(connection).get_table_names())
    if "alembic_version" not in tables:
        return None
    if not tables >= _ALWAYS_OURS:
        detail = f"Another application keeps its tables in {place}. Give markovface a database of its own."
        raise SetupError("foreign_database", detail)
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
