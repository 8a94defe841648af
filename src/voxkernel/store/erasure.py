"""Make SQLite forget, without rewriting the whole file.

`PRAGMA secure_delete` zeroes freed rows and pages, but two kinds of copy outlive it: those that
rebalancing a B-tree leaves in the unused middle of a live page, and those in the write-ahead log.
"""

import logging

import sqlalchemy as sa

PAGE_BYTES = 4096

_log = logging.getLogger(__name__)


class ErasableBytes(sa.TypeDecorator[bytes]):
    """A page of zeros, then the bytes: in SQLite they lie wholly on overflow pages, which never move."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return value if value is None else bytes(PAGE_BYTES) + value

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return value if value is None else value[PAGE_BYTES:]


def rewrite(connection: sa.Connection, table: sa.Table) -> None:
    """Put a table and its indexes on fresh pages, which hold no copy of a deleted name."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"CREATE TEMP TABLE kept AS SELECT * FROM {table.name}")
        connection.exec_driver_sql(f"DELETE FROM {table.name}")
        connection.exec_driver_sql(f"INSERT INTO {table.name} SELECT * FROM kept")
        connection.exec_driver_sql("DROP TABLE kept")


def empty_log(connection: sa.Connection) -> None:
    """Apply the write-ahead log to the file, and cut it to nothing. Call it after the commit.

    Unlike a passive checkpoint, this one takes the write lock first.
    """
    if connection.dialect.name == "sqlite" and connection.scalar(sa.text("PRAGMA wal_checkpoint(TRUNCATE)")):
        _log.warning("Another program is reading the store: old bytes stay in its files until it closes.")
