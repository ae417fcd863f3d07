"""Persons, their samples, and what is derived from those."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("key", sa.Integer, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("features", sa.String(32)),
        sa.Column("tag", sa.String(64)),
        sa.PrimaryKeyConstraint("key", name="pk_state"),
    )
    op.bulk_insert(state, [{"key": 1, "revision": 0}])
    op.create_table(
        "persons",
        sa.Column("key", sa.Integer, nullable=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_persons"),
        sa.UniqueConstraint("id", name="uq_persons_id"),
        sa.UniqueConstraint("name", name="uq_persons_name"),
        sa.Index("ix_persons_revision", "revision"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "samples",
        sa.Column("key", sa.Integer, nullable=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("person", sa.Integer, nullable=False),
        sa.Column("filename", sa.Text, nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("points", sa.LargeBinary, nullable=False),
        sa.Column("labelled", sa.LargeBinary, nullable=False),
        sa.Column("image", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_samples"),
        sa.ForeignKeyConstraint(["person"], ["persons.key"], name="fk_samples_person", ondelete="CASCADE"),
        sa.UniqueConstraint("id", name="uq_samples_id"),
        sa.UniqueConstraint("person", "digest", name="uq_samples_person"),
    )
    op.create_table(
        "derived",
        sa.Column("person", sa.Integer, nullable=False),
        sa.Column("tag", sa.String(64), nullable=False),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("spread", sa.Float, nullable=False),
        sa.Column("dimensions", sa.Integer, nullable=False),
        sa.Column("templates", sa.LargeBinary, nullable=False),
        sa.Column("model", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("person", "tag", name="pk_derived"),
        sa.ForeignKeyConstraint(["person"], ["persons.key"], name="fk_derived_person", ondelete="CASCADE"),
    )
    op.create_table(
        "removals",
        sa.Column("person", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("person", name="pk_removals"),
        sa.Index("ix_removals_revision", "revision"),
    )
