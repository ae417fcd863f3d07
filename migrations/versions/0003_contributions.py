"""Stores what each sample contributes to its person, which release derived it, and whether the features were chosen.

What was derived before lacks the quality of its samples, so it is dropped. Clearing the tag makes a service of an
older release answer 503, and makes the next `serve` or `rebuild` derive everything again from the samples.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    zeros = sa.text("(zeroblob(4096))") if op.get_bind().dialect.name == "sqlite" else None
    op.add_column("state", sa.Column("release", sa.String(32)))
    op.add_column("state", sa.Column("models_release", sa.String(32)))
    op.add_column("state", sa.Column("chosen", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute("UPDATE state SET chosen = TRUE WHERE features != 'descriptor'")  # which was the default
    op.execute("UPDATE state SET tag = NULL, revision = revision + 1")
    op.drop_table("derived")
    op.create_table(
        "derived",
        sa.Column("person", sa.Integer, nullable=False),
        sa.Column("tag", sa.String(64), nullable=False),
        sa.Column("padding", sa.LargeBinary, server_default=zeros),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("spread", sa.Float, nullable=False),
        sa.Column("dimensions", sa.Integer, nullable=False),
        sa.Column("templates", sa.LargeBinary, nullable=False),
        sa.Column("traits", sa.LargeBinary, nullable=False),
        sa.Column("look", sa.LargeBinary, nullable=False),
        sa.Column("model", sa.LargeBinary, nullable=False),
        sa.Column("totals", sa.LargeBinary),
        sa.PrimaryKeyConstraint("person", "tag", name="pk_derived"),
        sa.ForeignKeyConstraint(["person"], ["persons.key"], name="fk_derived_person", ondelete="CASCADE"),
    )
    op.create_table(
        "contributions",
        sa.Column("sample", sa.Integer, nullable=False),
        sa.Column("tag", sa.String(64), nullable=False),
        sa.Column("padding", sa.LargeBinary, server_default=zeros),
        sa.Column("quality", sa.Float, nullable=False),
        sa.Column("problems", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("sample", "tag", name="pk_contributions"),
        sa.ForeignKeyConstraint(["sample"], ["samples.key"], name="fk_contributions_sample", ondelete="CASCADE"),
    )
