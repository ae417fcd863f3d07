"""Sightings, their groups, and the record of the work that is pending on them. No existing table changes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from markovface.storage.migrating import index, owner, serial, value, write_once

revision = "0005"
down_revision = "0004"

_LONG = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "archives",
        owner("archives", "collection", nullable=False),
        *_required(sa.Integer, "sightings"),
        *_required(sa.BigInteger, "last", "erasures", "swept"),
        sa.PrimaryKeyConstraint("collection", name="pk_archives"),
    )
    _sightings()
    _contents()
    _relations()
    write_once(
        "stamps",
        *serial("stamps", _LONG),
        owner("stamps", "collection"),
        value("source_checksum", sa.Integer),
        *(value(name, sa.String(64)) for name in ("source", "stamp")),
    )
    index("stamps", "collection", "source_checksum")
    op.create_table(
        "sighting_vector_tables",
        owner("sighting_vector_tables", "collection", nullable=False),
        *_required(sa.String(64), "tag"),
        sa.PrimaryKeyConstraint("collection", "tag", name="pk_sighting_vector_tables"),
    )


def _sightings() -> None:
    op.create_table(
        "sighting_groups",
        *serial("sighting_groups", _LONG),
        owner("sighting_groups", "collection", nullable=False),
        *_required(sa.BigInteger, "id"),
        *_required(sa.Integer, "size"),
        sa.Column("successor", _LONG, _link("sighting_groups", "successor", "sighting_groups", "CASCADE")),
        sqlite_autoincrement=True,
    )
    for columns in ("successor", "collection id", "collection size"):
        index("sighting_groups", *columns.split())
    op.create_table(
        "sightings",
        *serial("sightings", _LONG),
        owner("sightings", "collection", nullable=True),
        *_required(sa.Integer, "id_checksum", "source_checksum", "origin_checksum", "hour", "pending"),
        *_required(sa.Boolean, "confirmed", "contested", "apart"),
        *_required(sa.Float, "merit", "draw"),
        *_required(sa.BigInteger, "lease"),
        sa.Column("person", sa.Integer, _link("sightings", "person", "persons", "SET NULL")),
        sa.Column("confidence", sa.Float),
        sa.Column("group_key", _LONG, _link("sightings", "group_key", "sighting_groups", "SET NULL")),
        sqlite_autoincrement=True,
    )
    for columns in ("key", "hour", "id_checksum", "origin_checksum", "source_checksum hour", "pending key"):
        index("sightings", "collection", *columns.split())
    index("sightings", "person", "collection", "hour")
    index("sightings", "group_key", "collection", "draw")


def _contents() -> None:
    write_once(
        "sighting_details",
        *serial("sighting_details", _LONG),
        owner("sighting_details", "sighting", kind=_LONG),
        value("id", sa.String(32)),
        value("source", sa.Text),
        value("origin", sa.String(64)),
        *(value(name, sa.DateTime) for name in ("seen_at", "until")),
        value("measures", sa.Text),
        sa.UniqueConstraint("sighting", name="uq_sighting_details_sighting"),
    )
    write_once(
        "sighting_crops",
        *serial("sighting_crops", _LONG),
        owner("sighting_crops", "sighting", kind=_LONG),
        *(value(name, sa.LargeBinary) for name in ("points", "image")),
        sa.UniqueConstraint("sighting", name="uq_sighting_crops_sighting"),
    )
    write_once(
        "sighting_features",
        owner("sighting_features", "sighting", kind=_LONG),
        value("tag", sa.String(64)),
        value("quality", sa.Float),
        value("problems", sa.Text),
        *(sa.Column(name, sa.LargeBinary) for name in ("vector", "traits", "look")),
        sa.PrimaryKeyConstraint("sighting", "tag", name="pk_sighting_features"),
    )


def _relations() -> None:
    op.create_table(
        "companions",
        owner("companions", "sighting", nullable=False, kind=_LONG),
        sa.Column("other", _LONG, _link("companions", "other", "sightings", "CASCADE"), nullable=False),
        sa.PrimaryKeyConstraint("sighting", "other", name="pk_companions"),
    )
    index("companions", "other")
    op.create_table(
        "rejections",
        owner("rejections", "sighting", nullable=False, kind=_LONG),
        owner("rejections", "person", nullable=False),
        sa.PrimaryKeyConstraint("sighting", "person", name="pk_rejections"),
    )
    index("rejections", "person")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _link(table: str, column: str, target: str, on_delete: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{target}.key", name=f"fk_{table}_{column}", ondelete=on_delete)
