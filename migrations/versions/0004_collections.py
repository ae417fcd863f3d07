"""Collections, persons' details and keys; and write-once tables in place of padding, which storage/sqlite.py explains.

Every person goes into the collection `default`. SQLite's tables are written anew, in order. PostgreSQL's are altered.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

from markovface.core.names import folded
from markovface.storage.columns import checksum

revision = "0004"
down_revision = "0003"

_OLD = ("contributions", "derived", "samples", "persons")  # each before the one that it refers to
_BATCH = 5000


def upgrade() -> None:
    op.add_column("state", sa.Column("keyed", sa.Boolean, nullable=False, server_default=sa.false()))
    for name in ("erased", "scrubbed"):
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE state SET revision = revision + 1, erased = 1")  # the old rows must leave the log too
    op.drop_table("removals")  # which only running services need
    _collections()
    if _is_sqlite():
        _rewrite()
    else:
        _alter()
    _index("persons", "collection", "key")
    _index("persons", "collection", "revision")
    _index("samples", "id_checksum")
    op.execute(
        "UPDATE collections SET persons = (SELECT count(*) FROM persons), "
        "enrolled = (SELECT count(*) FROM persons WHERE samples > 0)"
    )


def _collections() -> None:
    op.create_table(
        "collections",
        *_serial("collections"),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("persons", sa.Integer, nullable=False),
        sa.Column("enrolled", sa.Integer, nullable=False),
        sa.Column("false_match_rate", sa.Float),
        sa.Column("min_face", sa.Integer),
        sa.Column("keep_days", sa.Integer),
        sqlite_autoincrement=True,
    )
    op.execute("INSERT INTO collections (revision, persons, enrolled) SELECT revision, 0, 0 FROM state")
    names = _write_once(
        "collection_names",
        *_serial("collection_names"),
        _owner("collection_names", "collection"),
        _value("name_checksum", sa.Integer),
        _value("name", sa.Text),
        sa.UniqueConstraint("collection", name="uq_collection_names_collection"),
    )
    _index("collection_names", "name_checksum")
    op.bulk_insert(names, [{"collection": 1, "name_checksum": checksum("default"), "name": "default"}])
    _write_once(
        "keys",
        *_serial("keys"),
        _value("id", sa.String(32)),
        _owner("keys", "collection", nullable=True),
        _value("digest_checksum", sa.Integer),
        _value("digest", sa.String(64)),
        _value("role", sa.String(16)),
        sa.Column("label", sa.Text),
        _value("created_at", sa.DateTime),
    )
    _index("keys", "collection")
    _index("keys", "digest_checksum")
    op.create_table(
        "removals",
        sa.Column("person", sa.Integer, nullable=False, autoincrement=False),
        _owner("removals", "collection", nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("person", name="pk_removals"),
    )
    _index("removals", "collection", "revision")
    op.create_table(
        "vector_tables",
        _owner("vector_tables", "collection", nullable=False),
        sa.Column("tag", sa.String(64), nullable=False),
        sa.PrimaryKeyConstraint("collection", "tag", name="pk_vector_tables"),
    )


def _details(old_persons: str) -> None:
    table = _write_once(
        "details",
        *_serial("details", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        _owner("details", "person"),
        *(_value(name, sa.Integer) for name in ("collection", "id_checksum", "name_checksum")),
        sa.Column("external_id_checksum", sa.Integer),
        _value("id", sa.String(32)),
        _value("name", sa.Text),
        _value("folded", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        sa.Column("external_id", sa.Text),
        _value("created_at", sa.DateTime),
        _value("metadata", sa.Text),
        sa.UniqueConstraint("person", name="uq_details_person"),
    )
    for rows in _batches(old_persons, sa.column("id"), sa.column("name"), sa.column("created_at", sa.DateTime)):
        op.bulk_insert(
            table,
            [
                {"person": key, "collection": 1, "id": person_id, "name": name, "created_at": time, "metadata": "{}"}
                | {"id_checksum": checksum(person_id), "name_checksum": checksum(name), "folded": folded(name)}
                for key, person_id, name, time in rows
            ],
        )
    for name in ("id", "name", "external_id"):
        _index("details", "collection", f"{name}_checksum")


def _alter() -> None:
    _details("persons")
    _index("details", "collection", "folded", "person")
    op.drop_index("ix_persons_revision")
    for name in ("id", "name", "created_at"):
        op.drop_column("persons", name)
    op.add_column("persons", _owner("persons", "collection", nullable=True))
    op.add_column("persons", sa.Column("samples", sa.Integer))
    op.execute("UPDATE persons SET collection = 1, samples = (SELECT count(*) FROM samples WHERE person = persons.key)")
    for table in _OLD[:-1]:
        op.drop_column(table, "padding")
    op.drop_constraint("uq_samples_id", "samples")
    op.add_column("samples", sa.Column("id_checksum", sa.Integer))
    for rows in _batches("samples", sa.column("id")):
        values = [{"key": key, "checksum": checksum(sample_id)} for key, sample_id in rows]
        op.get_bind().execute(sa.text("UPDATE samples SET id_checksum = :checksum WHERE key = :key"), values)
    for table, name in (("persons", "collection"), ("persons", "samples"), ("samples", "id_checksum")):
        op.alter_column(table, name, nullable=False)


def _rewrite() -> None:
    op.drop_index("ix_samples_person")
    for table in _OLD:
        op.rename_table(table, f"old_{table}")
    op.create_table(
        "persons",
        *_serial("persons"),
        _owner("persons", "collection", nullable=False),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO persons SELECT key, 1, coalesce(count, 0), revision FROM old_persons "
        "LEFT JOIN (SELECT person, count(*) AS count FROM old_samples GROUP BY person) ON person = key"
    )
    _details("old_persons")
    samples = _write_once(
        "samples",
        *_serial("samples"),
        _value("id", sa.String(32)),
        _value("id_checksum", sa.Integer),
        _owner("samples", "person"),
        _value("filename", sa.Text),
        _value("digest", sa.String(64)),
        _value("created_at", sa.DateTime),
        *(_value(name, sa.LargeBinary) for name in ("points", "labelled", "image")),
        also="DELETE FROM contributions WHERE sample = OLD.key;",
    )
    _index("samples", "person")
    contributions = _write_once(
        "contributions",
        _owner("contributions", "sample"),
        _value("tag", sa.String(64)),
        _value("quality", sa.Float),
        _value("problems", sa.Text),
        _value("data", sa.LargeBinary),
        sa.PrimaryKeyConstraint("sample", "tag", name="pk_contributions"),
    )
    derived = _write_once(
        "derived",
        _owner("derived", "person"),
        _value("tag", sa.String(64)),
        _value("samples", sa.Integer),
        _value("spread", sa.Float),
        _value("dimensions", sa.Integer),
        *(_value(name, sa.LargeBinary) for name in ("templates", "traits", "look", "model", "totals")),
        sa.PrimaryKeyConstraint("person", "tag", name="pk_derived"),
    )
    op.get_bind().connection.create_function("checksum", 1, checksum)
    for new in (samples, contributions, derived):
        values = ", ".join(column.name for column in new.c).replace("id_checksum", "checksum(id)")
        op.execute(f"INSERT INTO {new.name} SELECT {values} FROM old_{new.name} ORDER BY rowid")
    for table in _OLD:
        op.drop_table(f"old_{table}")


def _write_once(name: str, *parts: Any, also: str = "") -> sa.Table:
    """On SQLite a DELETE only blanks the row, so `also` must do what would have cascaded. No other change passes."""
    table = op.create_table(name, *parts)
    if _is_sqlite():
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


def _value(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=_is_sqlite())


def _owner(table: str, name: str, nullable: bool | None = None) -> sa.Column[int]:
    owner = sa.ForeignKey(f"{name}s.key", name=f"fk_{table}_{name}", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, owner, nullable=_is_sqlite() if nullable is None else nullable)


def _serial(table: str, kind: Any = sa.Integer) -> tuple[sa.Column[int], sa.PrimaryKeyConstraint]:
    return sa.Column("key", kind, nullable=False), sa.PrimaryKeyConstraint("key", name=f"pk_{table}")


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(("ix", table, *columns)), table, list(columns))


def _batches(name: str, *columns: sa.ColumnClause[Any]) -> Iterator[Sequence[Any]]:
    """Of rows that begin with their key."""
    table, last = sa.table(name, sa.column("key"), *columns), 0
    while rows := op.get_bind().execute(table.select().where(table.c.key > last).order_by("key").limit(_BATCH)).all():
        yield rows
        last = rows[-1].key


def _is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"
