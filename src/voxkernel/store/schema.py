"""The tables as they are now. A change here needs a migration, and a new `database.REVISION`.

Times are seconds since 1970, in UTC. Large columns come late: SQLite walks past every earlier one.
"""

import sqlalchemy as sa

from voxkernel.store.erasure import ErasableBytes

metadata = sa.MetaData()
_Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# One row. It counts changes to the profiles, so that a cached gallery knows when it is stale.
state = sa.Table("state", metadata, sa.Column("generation", sa.BigInteger, nullable=False))

models = sa.Table(
    "models",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("calibrated", sa.Boolean, nullable=False),  # 0.1.0 wrote the store's calibration over it
    sa.Column("archive", sa.LargeBinary, nullable=False),
)

calibrations = sa.Table(
    "calibrations",
    metadata,
    sa.Column("digest", sa.Text, sa.ForeignKey("models.digest"), primary_key=True),
    sa.Column("archive", sa.LargeBinary, nullable=False),
)

profiles = sa.Table(
    "profiles",
    metadata,
    sa.Column("id", _Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("rejections", sa.Integer, nullable=False),
    sa.Column("locked_until", sa.Double),
    sa.Column("rejected_at", sa.Double),
    sa.Column("last_version", sa.Integer, nullable=False, server_default="0"),  # no number is used twice
    sqlite_autoincrement=True,
)

# A person's current voiceprint of each kind: free speech, a pass-phrase, prompts.
voices = sa.Table(
    "voices",
    metadata,
    sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), primary_key=True),
    sa.Column("system", sa.Text, primary_key=True),
    sa.Column("model", sa.Text, sa.ForeignKey("models.digest"), nullable=False),
    sa.Column("version_id", sa.BigInteger, nullable=False),
    sa.Column("changed", sa.BigInteger, nullable=False, server_default="0", index=True),  # a generation
    sa.Column("sketch", ErasableBytes),  # all that a search needs of the voiceprint, if that can be less
    sa.Index("ix_voices_model", "model", "system", "profile_id", "version_id"),
)

memberships = sa.Table(
    "memberships",
    metadata,
    sa.Column("group", sa.Text, primary_key=True),
    sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), primary_key=True, index=True),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("id", _Serial, primary_key=True),
    sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("score", sa.Double),
    sa.Column("files", sa.Integer, nullable=False),
    sa.Column("speech_seconds", sa.Double, nullable=False),
    sa.Column("voiceprint", ErasableBytes, nullable=False),
    sa.Column("model", sa.Text, index=True),
    sa.Column("system", sa.Text),
    sa.Column("upgrade_model", sa.Text),
    sa.Column("upgrade_progress", sa.Double),
    sa.UniqueConstraint("profile_id", "number"),
    sqlite_autoincrement=True,  # an id is never used twice, so it names one voiceprint for ever
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", _Serial, primary_key=True),
    sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), index=True),
    sa.Column("time", sa.Double, nullable=False, index=True),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("score", sa.Double),
    sa.Column("threshold", sa.Double),
    sa.Column("far", sa.Double),
    sa.Column("reason", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("caller", sa.Text),
    sa.Column("group", sa.Text),
)

fingerprints = sa.Table(
    "fingerprints",
    metadata,
    sa.Column("id", _Serial, primary_key=True),
    sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), nullable=False, index=True),
    sa.Column("vouched", sa.Boolean, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("archive", ErasableBytes, nullable=False),
    sqlite_autoincrement=True,
)

challenges = sa.Table(
    "challenges",
    metadata,
    sa.Column("token", sa.Text, primary_key=True),
    sa.Column("profile_id", sa.BigInteger, sa.ForeignKey("profiles.id"), nullable=False, index=True),
    sa.Column("version_id", sa.BigInteger, nullable=False),
    sa.Column("words", sa.Text, nullable=False),  # their places among the person's prompts, such as "4 0 7"
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
)

vocabularies = sa.Table(
    "vocabularies",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("vocabulary", ErasableBytes, nullable=False),
)

# The last sounds that were heard from a user of words, so that a mistake can be corrected.
recent_sounds = sa.Table(
    "recent_sounds",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("sounds", ErasableBytes, nullable=False),
)
