"""A store's calibrations stand apart from its models, and each version of a voiceprint names its model."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "calibrations",
        sa.Column("digest", sa.Text, sa.ForeignKey("models.digest"), primary_key=True),
        sa.Column("archive", sa.LargeBinary, nullable=False),
    )
    op.add_column("versions", sa.Column("model", sa.Text))
    op.execute("UPDATE versions SET model = (SELECT model FROM profiles WHERE profiles.id = profile_id)")
    op.create_index("ix_versions_model", "versions", ["model"])
