"""Groups, sketches for fast searches, upgrades to a better model, and recent sounds for words."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "memberships",
        sa.Column("group", sa.Text, primary_key=True),
        sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), primary_key=True, index=True),
    )
    op.add_column("audit", sa.Column("group", sa.Text))
    op.add_column("voices", sa.Column("changed", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("voices", sa.Column("sketch", sa.LargeBinary))  # the first search fills it in
    op.create_index("ix_voices_changed", "voices", ["changed"])
    op.drop_index("ix_voices_model", "voices")
    op.create_index("ix_voices_model", "voices", ["model", "system", "profile_id", "version_id"])
    op.add_column("versions", sa.Column("upgrade_model", sa.Text))
    op.add_column("versions", sa.Column("upgrade_progress", sa.Double))
    op.create_table(
        "recent_sounds",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("sounds", sa.LargeBinary, nullable=False),
    )
