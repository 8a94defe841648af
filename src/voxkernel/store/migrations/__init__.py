"""Alembic migrations. Each runs inside the write transaction that opens the store."""
