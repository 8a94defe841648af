"""Models, profiles and their versions, the audit trail, and vocabularies."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    state = op.create_table("state", sa.Column("generation", sa.BigInteger, nullable=False))
    op.bulk_insert(state, [{"generation": 0}])
    op.create_table(
        "models",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("calibrated", sa.Boolean, nullable=False),
        sa.Column("archive", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "profiles",
        sa.Column("id", serial, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("system", sa.Text, nullable=False),
        sa.Column("model", sa.Text, sa.ForeignKey("models.digest"), nullable=False, index=True),
        sa.Column("version_id", sa.BigInteger),
        sa.Column("rejections", sa.Integer, nullable=False),
        sa.Column("locked_until", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "versions",
        sa.Column("id", serial, primary_key=True),
        sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("files", sa.Integer, nullable=False),
        sa.Column("speech_seconds", sa.Double, nullable=False),
        sa.Column("voiceprint", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("profile_id", "number"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit",
        sa.Column("id", serial, primary_key=True),
        sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), index=True),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("verb", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("threshold", sa.Double),
        sa.Column("far", sa.Double),
    )
    op.create_table(
        "vocabularies",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("vocabulary", sa.LargeBinary, nullable=False),
    )
