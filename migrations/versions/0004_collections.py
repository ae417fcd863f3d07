"""Collections, persons' details and keys; and write-once tables in place of padding, which storage/sqlite.py explains.

Every person goes into the collection `default`. SQLite's tables are written anew, in order. PostgreSQL's are altered.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

from markovface.core.names import folded
from markovface.storage.columns import checksum
from markovface.storage.migrating import index, is_sqlite, owner, serial, value, write_once

revision = "0004"
down_revision = "0003"

_OLD = ("contributions", "derived", "samples", "persons")  # each before the one that it refers to
_BATCH = 5000


def upgrade() -> None:
    op.add_column("state", sa.Column("keyed", sa.Boolean, nullable=False, server_default=sa.false()))
    for name in ("erased", "scrubbed"):
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE state SET revision = revision + 1")
    op.execute("UPDATE state SET erased = 1 WHERE EXISTS (SELECT 1 FROM persons)")  # their old rows must leave the log
    op.drop_table("removals")  # which only running services need
    _collections()
    if is_sqlite():
        _rewrite()
    else:
        _alter()
    index("persons", "collection", "key")
    index("persons", "collection", "revision")
    index("samples", "id_checksum")
    op.execute(
        "UPDATE collections SET persons = (SELECT count(*) FROM persons), "
        "enrolled = (SELECT count(*) FROM persons WHERE samples > 0)"
    )


def _collections() -> None:
    op.create_table(
        "collections",
        *serial("collections"),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("persons", sa.Integer, nullable=False),
        sa.Column("enrolled", sa.Integer, nullable=False),
        sa.Column("false_match_rate", sa.Float),
        sa.Column("min_face", sa.Integer),
        sa.Column("keep_days", sa.Integer),
        sqlite_autoincrement=True,
    )
    op.execute("INSERT INTO collections (revision, persons, enrolled) SELECT revision, 0, 0 FROM state")
    names = write_once(
        "collection_names",
        *serial("collection_names"),
        owner("collection_names", "collection"),
        value("name_checksum", sa.Integer),
        value("name", sa.Text),
        sa.UniqueConstraint("collection", name="uq_collection_names_collection"),
    )
    index("collection_names", "name_checksum")
    op.bulk_insert(names, [{"collection": 1, "name_checksum": checksum("default"), "name": "default"}])
    write_once(
        "keys",
        *serial("keys"),
        value("id", sa.String(32)),
        owner("keys", "collection", nullable=True),
        value("digest_checksum", sa.Integer),
        value("digest", sa.String(64)),
        value("role", sa.String(16)),
        sa.Column("label", sa.Text),
        value("created_at", sa.DateTime),
    )
    index("keys", "collection")
    index("keys", "digest_checksum")
    op.create_table(
        "removals",
        sa.Column("person", sa.Integer, nullable=False, autoincrement=False),
        owner("removals", "collection", nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("person", name="pk_removals"),
    )
    index("removals", "collection", "revision")
    op.create_table(
        "vector_tables",
        owner("vector_tables", "collection", nullable=False),
        sa.Column("tag", sa.String(64), nullable=False),
        sa.PrimaryKeyConstraint("collection", "tag", name="pk_vector_tables"),
    )


def _details(old_persons: str) -> None:
    table = write_once(
        "details",
        *serial("details", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        owner("details", "person"),
        *(value(name, sa.Integer) for name in ("collection", "id_checksum", "name_checksum")),
        sa.Column("external_id_checksum", sa.Integer),
        value("id", sa.String(32)),
        value("name", sa.Text),
        value("folded", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        sa.Column("external_id", sa.Text),
        value("created_at", sa.DateTime),
        value("metadata", sa.Text),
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
        index("details", "collection", f"{name}_checksum")


def _alter() -> None:
    _details("persons")
    index("details", "collection", "folded", "person")
    op.drop_index("ix_persons_revision")
    for name in ("id", "name", "created_at"):
        op.drop_column("persons", name)
    op.add_column("persons", owner("persons", "collection", nullable=True))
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
        *serial("persons"),
        owner("persons", "collection", nullable=False),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO persons SELECT key, 1, coalesce(count, 0), revision FROM old_persons "
        "LEFT JOIN (SELECT person, count(*) AS count FROM old_samples GROUP BY person) ON person = key"
    )
    _details("old_persons")
    samples = write_once(
        "samples",
        *serial("samples"),
        value("id", sa.String(32)),
        value("id_checksum", sa.Integer),
        owner("samples", "person"),
        value("filename", sa.Text),
        value("digest", sa.String(64)),
        value("created_at", sa.DateTime),
        *(value(name, sa.LargeBinary) for name in ("points", "labelled", "image")),
        also="DELETE FROM contributions WHERE sample = OLD.key;",
    )
    index("samples", "person")
    contributions = write_once(
        "contributions",
        owner("contributions", "sample"),
        value("tag", sa.String(64)),
        value("quality", sa.Float),
        value("problems", sa.Text),
        value("data", sa.LargeBinary),
        sa.PrimaryKeyConstraint("sample", "tag", name="pk_contributions"),
    )
    derived = write_once(
        "derived",
        owner("derived", "person"),
        value("tag", sa.String(64)),
        value("samples", sa.Integer),
        value("spread", sa.Float),
        value("dimensions", sa.Integer),
        *(value(name, sa.LargeBinary) for name in ("templates", "traits", "look", "model", "totals")),
        sa.PrimaryKeyConstraint("person", "tag", name="pk_derived"),
    )
    op.get_bind().connection.create_function("checksum", 1, checksum)
    for new in (samples, contributions, derived):
        values = ", ".join(column.name for column in new.c).replace("id_checksum", "checksum(id)")
        op.execute(f"INSERT INTO {new.name} SELECT {values} FROM old_{new.name} ORDER BY rowid")
    for table in _OLD:
        op.drop_table(f"old_{table}")


def _batches(name: str, *columns: sa.ColumnClause[Any]) -> Iterator[Sequence[Any]]:
    """Of rows that begin with their key."""
    table, last = sa.table(name, sa.column("key"), *columns), 0
    while rows := op.get_bind().execute(table.select().where(table.c.key > last).order_by("key").limit(_BATCH)).all():
        yield rows
        last = rows[-1].key
