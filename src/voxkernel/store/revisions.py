"""Which schema a database has, and bringing it up to date."""

from pathlib import Path

import sqlalchemy as sa

from voxkernel.errors import StoreError

CURRENT = "0001"  # revisions are numbered, so one that is later than this is from a newer release
VERSION_TABLE = "voxkernel_schema"


def revision_of(connection: sa.Connection, label: str) -> str | None:
    """The store's revision, or None for an empty database. Refuses what this release must not touch."""
    tables = sa.inspect(connection).get_table_names()
    if not tables:
        return None
    if VERSION_TABLE not in tables:
        raise StoreError(
            f"{label}: not a voxkernel store: it holds another program's tables. "
            "Check the name, or give voxkernel an empty database of its own."
        )
    revision = str(connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")))
    if revision > CURRENT:
        raise StoreError(
            f"{label}: written by a newer voxkernel (schema {revision}; this one reads up to {CURRENT}). "
            "Upgrade voxkernel."
        )
    return revision


def upgrade(connection: sa.Connection) -> None:
    """Run the missing migrations. Alembic keeps global state: one thread at a time."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
