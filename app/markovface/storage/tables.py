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
_LONG = BigInteger().with_variant(Integer, "sqlite")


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
    Column("key", _LONG, primary_key=True),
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

# A row for each collection that has ever kept a face. It is apart from `collections`, so that keeping reloads nobody.
archives = Table(
    "archives",
    metadata,
    _owner("collection", primary_key=True),
    Column("sightings", Integer, nullable=False),
    Column("last", BigInteger, nullable=False),  # the key of the newest
    Column("erasures", BigInteger, nullable=False),
    Column("swept", BigInteger, nullable=False),  # the revision up to which changed persons' sightings are pending
)

sighting_groups = Table(
    "sighting_groups",
    metadata,
    Column("key", _LONG, primary_key=True),
    _owner("collection"),
    Column("id", BigInteger, nullable=False),  # random
    Column("size", Integer, nullable=False),
    # One that has joined another stays, with no members, so that its id still leads there.
    Column("successor", ForeignKey("sighting_groups.key", ondelete="CASCADE"), index=True),
    Index(None, "collection", "id"),
    Index(None, "collection", "size"),
    sqlite_autoincrement=True,
)

# What changes of a sighting, and what it is found by. One without a collection is being erased, and is not served.
sightings = Table(
    "sightings",
    metadata,
    Column("key", _LONG, primary_key=True),
    _owner("collection", nullable=True),
    Column("id_checksum", Integer, nullable=False),
    Column("source_checksum", Integer, nullable=False),
    Column("origin_checksum", Integer, nullable=False),
    Column("hour", Integer, nullable=False),  # of `seen_at`, since the year 1
    Column("person", ForeignKey("persons.key", ondelete="SET NULL")),
    Column("confidence", Float),
    Column("confirmed", Boolean, nullable=False),
    Column("contested", Boolean, nullable=False),  # two persons are as likely
    Column("group_key", ForeignKey("sighting_groups.key", ondelete="SET NULL")),
    Column("apart", Boolean, nullable=False),
    Column("merit", Float, nullable=False),  # as a face that stands for its group
    Column("draw", Float, nullable=False),  # the same with some chance added, so that not all who do are alike
    Column("pending", Integer, nullable=False),  # a Task
    Column("lease", BigInteger, nullable=False),  # microseconds since 1970, until which a process has that task
    *(Index(None, "collection", name) for name in ("key", "hour", "id_checksum", "origin_checksum")),
    Index(None, "collection", "source_checksum", "hour"),
    Index(None, "collection", "pending", "key"),
    Index(None, "person", "collection", "hour"),
    Index(None, "group_key", "collection", "draw"),
    sqlite_autoincrement=True,
)

sighting_details = _write_once(
    "sighting_details",
    Column("key", _LONG, primary_key=True),
    _owner("sighting", unique=True),
    Column("id", String(32), nullable=False),
    Column("source", Text, nullable=False),
    Column("origin", String(64), nullable=False),
    Column("seen_at", DateTime, nullable=False),
    Column("until", DateTime, nullable=False),
    Column("measures", Text, nullable=False),  # JSON: the rest of the occasion, the box and the pose
)

sighting_crops = _write_once(
    "sighting_crops",
    Column("key", _LONG, primary_key=True),
    _owner("sighting", unique=True),
    Column("points", LargeBinary, nullable=False),  # as in `samples`, with NaN for a face that is not aligned
    Column("image", LargeBinary, nullable=False),
)

# This can be made again from the crops.
sighting_features = _write_once(
    "sighting_features",
    _owner("sighting", primary_key=True),
    Column("tag", String(64), primary_key=True),
    Column("quality", Float, nullable=False),
    Column("problems", Text, nullable=False),
    Column("vector", LargeBinary),  # these three are as in `derived`, or null if the features cannot take the face
    Column("traits", LargeBinary),
    Column("look", LargeBinary),
)

# Pairs of sightings that were in view together, both ways round.
companions = Table(
    "companions",
    metadata,
    _owner("sighting", primary_key=True),
    Column("other", ForeignKey("sightings.key", ondelete="CASCADE"), primary_key=True, index=True),
)

# A user has said that the sighting does not show that person.
rejections = Table(
    "rejections", metadata, _owner("sighting", primary_key=True), _owner("person", primary_key=True, index=True)
)

# The files that a scan has done, with or without faces. Only hashes are kept.
stamps = _write_once(
    "stamps",
    Column("key", _LONG, primary_key=True),
    _owner("collection"),
    Column("source_checksum", Integer, nullable=False),
    Column("source", String(64), nullable=False),
    Column("stamp", String(64), nullable=False),
    Index(None, "collection", "source_checksum"),
)

sighting_vector_tables = Table(
    "sighting_vector_tables",
    metadata,
    _owner("collection", primary_key=True),
    Column("tag", String(64), primary_key=True),
)
