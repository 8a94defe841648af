"""Alembic's entry point: migrate over the connection that `database.upgrade` hands in."""

from alembic import context

from voxkernel.store.database import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
