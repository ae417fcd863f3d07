"""The schema. A change here needs a migration.

Whatever a user or a photo supplied lies in a write-once table, whose rows are added and deleted but never changed,
and no index of SQLite's holds any of it: text is found by its checksum. sqlite.py says why.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    false,
)
from sqlalchemy.sql.schema import SchemaItem

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _write_once(name: str, *parts: SchemaItem) -> Table:
    """On SQLite a deleted row stays, with nulls in all but its `key`. So ask for rows by one of their values."""
    return Table(name, metadata, *parts, info={"write_once": True})


def _owner(name: str, *, nullable: bool = False, **options: Any) -> Column[int]:
    return Column(name, ForeignKey(f"{name}s.key", ondelete="CASCADE"), nullable=nullable, **options)


# One row. Every change raises `revision`, so a reader can ask what is new.
state = Table(
    "state",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("features", String(32)),
    Column("tag", String(64)),  # of the models that derived what is served
    Column("release", String(32)),  # of the markovface that switched to that tag
    Column("models_release", String(32)),  # of the one that trained those models
    Column("chosen", Boolean, nullable=False, server_default=false()),  # the features, by a user
    Column("keyed", Boolean, nullable=False, server_default=false()),  # a key has been made, if only once
    Column("erased", BigInteger, nullable=False, server_default="0"),  # counts erasures
    Column("scrubbed", BigInteger, nullable=False, server_default="0"),  # those of them that have left the log too
)

# One without a name is being erased, and is no longer served.
collections = Table(
    "collections",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("persons", Integer, nullable=False),
    Column("enrolled", Integer, nullable=False),
    Column("false_match_rate", Float),
    Column("min_face", Integer),
    Column("keep_days", Integer),
    sqlite_autoincrement=True,  # a key is never used again
)

collection_names = _write_once(
    "collection_names",
    Column("key", Integer, primary_key=True),
    _owner("collection", unique=True),
    Column("name_checksum", Integer, nullable=False, index=True),
    Column("name", Text, nullable=False),
)

keys = _write_once(
    "keys",
    Column("key", Integer, primary_key=True),
    Column("id", String(32), nullable=False),
    _owner("collection", nullable=True, index=True),
    Column("digest_checksum", Integer, nullable=False, index=True),
    Column("digest", String(64), nullable=False),  # SHA-256 of the secret
    Column("role", String(16), nullable=False),
    Column("label", Text),
    Column("created_at", DateTime, nullable=False),  # UTC
)

persons = Table(
    "persons",
    metadata,
    Column("key", Integer, primary_key=True),
    _owner("collection"),
    Column("samples", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Index(None, "collection", "key"),
    Index(None, "collection", "revision"),
    sqlite_autoincrement=True,  # a key is never used again, which `removals` relies on
)

details = _write_once(
    "details",
    Column("key", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _owner("person", unique=True),
    Column("collection", Integer, nullable=False),  # the person's, for the indexes
    Column("id_checksum", Integer, nullable=False),
    Column("name_checksum", Integer, nullable=False),
    Column("external_id_checksum", Integer),
    Column("id", String(32), nullable=False),
    Column("name", Text, nullable=False),
    Column("folded", Text().with_variant(Text(collation="C"), "postgresql"), nullable=False),  # the name
    Column("external_id", Text),
    Column("created_at", DateTime, nullable=False),
    Column("metadata", Text, nullable=False),  # JSON
    *(Index(None, "collection", f"{name}_checksum") for name in ("id", "name", "external_id")),
    Index(None, "collection", "folded", "person"),  # only on PostgreSQL
)

samples = _write_once(
    "samples",
    Column("key", Integer, primary_key=True),
    Column("id", String(32), nullable=False),
    Column("id_checksum", Integer, nullable=False, index=True),
    _owner("person", index=True),
    Column("filename", Text, nullable=False),
    Column("digest", String(64), nullable=False),
    Column("created_at", DateTime, nullable=False),
    Column("points", LargeBinary, nullable=False),  # 76 x, y pairs of little-endian float64
    Column("labelled", LargeBinary, nullable=False),  # 76 bytes, 0 or 1
    Column("image", LargeBinary, nullable=False),  # JPEG
)

# This table and the next can be made again from `samples`. During a rebuild they have rows for two tags.
contributions = _write_once(
    "contributions",
    _owner("sample", primary_key=True),
    Column("tag", String(64), primary_key=True),
    Column("quality", Float, nullable=False),
    Column("problems", Text, nullable=False),  # separated by spaces
    Column("data", LargeBinary, nullable=False),  # .npz of a Contribution
)

derived = _write_once(
    "derived",
    _owner("person", primary_key=True),
    Column("tag", String(64), primary_key=True),
    Column("samples", Integer, nullable=False),
    Column("spread", Float, nullable=False),
    Column("dimensions", Integer, nullable=False),
    Column("templates", LargeBinary, nullable=False),  # rows of little-endian float16
    Column("traits", LargeBinary, nullable=False),  # little-endian float16
    Column("look", LargeBinary, nullable=False),  # the same
    Column("model", LargeBinary, nullable=False),  # .npz of a PersonModel
    Column("totals", LargeBinary),  # .npz of Totals. Null for few samples, whose contributions are quickly added
)

# Tells other processes whom to forget, by a serial number that says nothing about the person.
removals = Table(
    "removals",
    metadata,
    Column("person", Integer, primary_key=True, autoincrement=False),
    _owner("collection"),
    Column("revision", BigInteger, nullable=False),
    Index(None, "collection", "revision"),
)

# Each row stands for a table of its own on PostgreSQL, which vectors.py makes.
vector_tables = Table(
    "vector_tables", metadata, _owner("collection", primary_key=True), Column("tag", String(64), primary_key=True)
)
