"""A store: a database that is opened when first used, and read or written one transaction at a time."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from voxkernel.errors import StoreError, UnknownName
from voxkernel.store import erasure
from voxkernel.store.backends import Location, Sqlite, backend_at

REVISION = "0004"  # revisions are numbered, so one that is later than this is from a newer release
VERSION_TABLE = "voxkernel_schema"
_opening = threading.Lock()


class NoStore(UnknownName):
    """Nothing has been stored here yet, so no name is known."""


class Store:
    """Safe to share between threads, and to open from several processes.

    Readers see one snapshot and wait for nobody. Writers take turns, so what a writer has read
    stays true until it commits: keep slow work outside.
    """

    def __init__(self, location: Location | Sqlite = None, *, read_only: bool = False) -> None:
        self.backend = location if isinstance(location, Sqlite) else backend_at(location)
        self.label = self.backend.label  # for messages: it holds no password
        self.read_only = read_only or self.backend.read_only
        self._ready = False
        self._in_use = self.backend  # or a copy of it
        self._scratch = ExitStack()
        self._turn = threading.Lock()  # SQLite's own wait polls, and is not fair
        weakref.finalize(self, self.backend.engine.dispose)
        weakref.finalize(self, self._scratch.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, *, create: bool = False) -> None:
        """Check the store and bring its schema up to date. Raises NoStore if there is none to open."""
        if self._ready:
            return
        with _opening, self._explaining():
            try:
                self._open(create)
            except BaseException:
                self.close()
                raise
            self._ready = True

    def close(self) -> None:
        """Drop the connections. A later use makes new ones."""
        self.backend.engine.dispose()
        if self._in_use is not self.backend:
            self._ready, self._in_use = False, self.backend
        self._scratch.close()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        self.open()
        with self._explaining(), self._transaction(self.backend.begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[sa.Connection]:
        """One transaction: all of it is on the disk when the block ends, or none of it if that raises."""
        self.open(create=create)
        if self.read_only:
            raise self._cannot_write()
        with self._turn, self._explaining():
            with self._transaction(self.backend.begin_writing) as connection:
                yield connection
            self.backend.after_writing()

    @contextmanager
    def erasing(self, *, create: bool = False) -> Iterator[sa.Connection]:
        """`writing`, after which nothing that it deleted is left in SQLite's log."""
        with self.writing(create=create) as connection:
            yield connection
        with self._turn, self._explaining(), self.backend.engine.connect() as connection:
            erasure.empty_log(connection)

    def _open(self, create: bool) -> None:
        revision = None
        if self.backend.exists():
            with self._transaction(self.backend.begin_reading) as connection:
                revision = revision_of(connection, self.label)
        elif create:
            self.backend.create()
        if revision is None:
            if not create:
                raise NoStore(f"{self.label}: there is no store here yet. Check the path, or enrol first.")
            if self.read_only:
                raise self._cannot_write()
            self.backend.prepare()
        if revision != REVISION:
            if self.read_only:
                self._in_use = self._copy()
            with self._transaction(self.backend.begin_writing) as connection:
                if revision_of(connection, self.label) != REVISION:  # still, under the lock
                    upgrade(connection)

    def _copy(self) -> Sqlite:
        """Of a file that needs migrating but must stay as it is. It lasts until `close`."""
        folder = self._scratch.enter_context(tempfile.TemporaryDirectory())
        copy = Sqlite(Path(folder, "copy"), label=self.label)
        self._scratch.callback(copy.engine.dispose)
        with self.backend.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(copy.path),))
        return copy

    def _cannot_write(self) -> StoreError:
        return StoreError(
            f"{self.label}: the store is read-only, and this call must write to it: even a login is counted "
            "and recorded. Make the file and its folder writable, or use a copy."
        )

    @contextmanager
    def _transaction(self, begin: Sequence[str]) -> Iterator[sa.Connection]:
        with self._in_use.engine.begin() as connection:
            for statement in begin:
                connection.exec_driver_sql(statement)
            yield connection

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            if "not a database" in cause or "malformed" in cause:
                problem = (
                    "not a voxkernel store, or damaged or cut short. Check the path, or restore a backup"
                )
            else:
                problem = f"cannot use the store ({cause}). Check that it is reachable, writable and not full"
            raise StoreError(f"{self.label}: {problem}.") from error
        except OSError as error:
            raise StoreError(
                f"{self.label}: cannot use the store ({error.strerror}). Check the path and its permissions."
            ) from error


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
    if revision > REVISION:
        raise StoreError(
            f"{label}: written by a newer voxkernel (schema {revision}; this one reads up to {REVISION}). "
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
