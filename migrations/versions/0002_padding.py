"""Keeps what is personal out of SQLite's tree pages and indexes. storage/sqlite.py says why."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    sqlite = op.get_bind().dialect.name == "sqlite"
    for table, first in (("samples", "filename"), ("derived", "samples")):
        with op.batch_alter_table(table, recreate="always" if sqlite else "never") as batch:
            padding = sa.Column(
                "padding", sa.LargeBinary, server_default=sa.text("(zeroblob(4096))") if sqlite else None
            )
            batch.add_column(padding, insert_before=first if sqlite else None)
            if table == "samples":
                batch.drop_constraint("uq_samples_person", type_="unique")
                batch.create_index("ix_samples_person", ["person"])
