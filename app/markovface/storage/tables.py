"""The schema. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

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
)

persons = Table(
    "persons",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("id", String(32), nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    Column("created_at", DateTime, nullable=False),  # UTC
    Column("revision", BigInteger, nullable=False, index=True),
    sqlite_autoincrement=True,  # a key is never used again, which `removals` relies on
)

samples = Table(
    "samples",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("id", String(32), nullable=False, unique=True),
    Column("person", ForeignKey("persons.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("padding", LargeBinary),  # see sqlite.py
    Column("filename", Text, nullable=False),
    Column("digest", String(64), nullable=False),
    Column("created_at", DateTime, nullable=False),
    Column("points", LargeBinary, nullable=False),  # 76 x, y pairs of little-endian float64
    Column("labelled", LargeBinary, nullable=False),  # 76 bytes, 0 or 1
    Column("image", LargeBinary, nullable=False),  # JPEG
)

# This table and the next can be made again from `samples`. During a rebuild they have rows for two tags.
contributions = Table(
    "contributions",
    metadata,
    Column("sample", ForeignKey("samples.key", ondelete="CASCADE"), primary_key=True),
    Column("tag", String(64), primary_key=True),
    Column("padding", LargeBinary),
    Column("quality", Float, nullable=False),
    Column("problems", Text, nullable=False),  # separated by spaces
    Column("data", LargeBinary, nullable=False),  # .npz of a Contribution
)

derived = Table(
    "derived",
    metadata,
    Column("person", ForeignKey("persons.key", ondelete="CASCADE"), primary_key=True),
    Column("tag", String(64), primary_key=True),
    Column("padding", LargeBinary),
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
    Column("revision", BigInteger, nullable=False, index=True),
)
