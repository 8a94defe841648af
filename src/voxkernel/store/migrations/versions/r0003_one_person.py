"""A person may hold several voiceprints. Their changes, recordings and challenges are on record."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "voices",
        sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), primary_key=True),
        sa.Column("system", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, sa.ForeignKey("models.digest"), nullable=False),
        sa.Column("version_id", sa.BigInteger, nullable=False),
    )
    op.create_index("ix_voices_model", "voices", ["model", "system", "profile_id"])
    op.execute("INSERT INTO voices SELECT id, system, model, version_id FROM profiles")
    op.add_column("versions", sa.Column("system", sa.Text))
    op.execute("UPDATE versions SET system = (SELECT system FROM profiles WHERE profiles.id = profile_id)")
    op.drop_index("ix_profiles_model", "profiles")
    with op.batch_alter_table("profiles", table_kwargs={"sqlite_autoincrement": True}) as profiles:
        for column in ("system", "model", "version_id"):
            profiles.drop_column(column)
        profiles.add_column(sa.Column("rejected_at", sa.Double))
        profiles.add_column(sa.Column("last_version", sa.Integer, nullable=False, server_default="0"))
    op.execute(
        "UPDATE profiles"
        " SET last_version = (SELECT max(number) FROM versions WHERE profile_id = profiles.id),"
        " rejected_at = (SELECT max(time) FROM audit WHERE profile_id = profiles.id AND outcome = 'rejected')"
    )
    for name, kind in (("reason", sa.Text), ("version", sa.Integer), ("caller", sa.Text)):
        op.add_column("audit", sa.Column(name, kind()))
    op.create_table(
        "fingerprints",
        sa.Column("id", serial, primary_key=True),
        sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), nullable=False, index=True),
        sa.Column("vouched", sa.Boolean, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("archive", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "challenges",
        sa.Column("token", sa.Text, primary_key=True),
        sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), nullable=False, index=True),
        sa.Column("version_id", sa.BigInteger, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
