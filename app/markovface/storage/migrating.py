"""The parts from which migrations make tables. Released migrations use them, so what they make must not change."""

from typing import Any

import sqlalchemy as sa
from alembic import op


def write_once(name: str, *parts: Any, also: str = "") -> sa.Table:
    """On SQLite a DELETE only blanks the row, so `also` must do what would have cascaded. No other change passes."""
    table = op.create_table(name, *parts)
    if is_sqlite():
        columns = [column.name for column in table.c if column.name != "key"]
        blank = f"UPDATE {name} SET {', '.join(f'{column} = NULL' for column in columns)} WHERE rowid = OLD.rowid;"
        op.execute(
            f"CREATE TRIGGER blank_{name} BEFORE DELETE ON {name} BEGIN {also} {blank} SELECT RAISE(IGNORE); END"
        )
        op.execute(
            f"CREATE TRIGGER keep_{name} BEFORE UPDATE ON {name} WHEN NEW.{columns[0]} IS NOT NULL "
            f"BEGIN SELECT RAISE(ABORT, '{name} is write-once'); END"
        )
    return table


def value(name: str, kind: Any) -> sa.Column[Any]:
    """A required column of a write-once table."""
    return sa.Column(name, kind, nullable=is_sqlite())


def owner(table: str, name: str, nullable: bool | None = None, kind: Any = sa.Integer) -> sa.Column[int]:
    key = sa.ForeignKey(f"{name}s.key", name=f"fk_{table}_{name}", ondelete="CASCADE")
    return sa.Column(name, kind, key, nullable=is_sqlite() if nullable is None else nullable)


def serial(table: str, kind: Any = sa.Integer) -> tuple[sa.Column[int], sa.PrimaryKeyConstraint]:
    return sa.Column("key", kind, nullable=False), sa.PrimaryKeyConstraint("key", name=f"pk_{table}")


def index(table: str, *columns: str) -> None:
    op.create_index("_".join(("ix", table, *columns)), table, list(columns))


def is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"
