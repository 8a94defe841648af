"""The two databases that can hold a store, and all that differs between them."""

import os
import sqlite3
import time
from pathlib import Path

import sqlalchemy as sa

from voxkernel.errors import BadRequest, MissingExtra, StoreError
from voxkernel.store.erasure import PAGE_BYTES

type Location = str | os.PathLike[str] | None

WAIT_SECONDS = 60  # for another writer
CONNECT_SECONDS = 10
_WRITE_LOCK = int.from_bytes(b"voxkern")  # any number that other programs will not pick


class Sqlite:
    begin_reading = ("BEGIN",)
    begin_writing = ("BEGIN IMMEDIATE",)

    def __init__(self, path: Path, *, label: str | None = None, journal: str = "WAL") -> None:
        self.path = Path(os.path.realpath(path.expanduser()))
        self.label = label or str(path)
        self._journal = journal
        self.engine = sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        )

    def exists(self) -> bool:
        """Whether there is a file to open. Refuses one that SQLite would misread."""
        if not self.path.exists():
            return False
        if not self.path.is_file():
            example = Path(self.label, "store.db")
            raise BadRequest(f"{self.label}: not a file. A store is one file, such as {example}.")
        # SQLite reads a torn last page as zeros. Only a log that is still to be applied can mend one.
        if self.path.stat().st_size % PAGE_BYTES and not Path(f"{self.path}-wal").exists():
            raise StoreError(
                f"{self.label}: not a voxkernel store, or cut short. Check the path, or restore a backup."
            )
        return True

    def create(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)

    def prepare(self) -> None:
        """Before the first table. SQLite gives its log the permissions of the file."""
        self.path.chmod(0o600)
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql(f"PRAGMA page_size = {PAGE_BYTES}")
                    connection.exec_driver_sql(f"PRAGMA journal_mode = {self._journal}")
                return
            except sa.exc.OperationalError as error:  # this one statement does not wait for its lock
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",  # never creates
            uri=True,
            timeout=WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL")
        except sqlite3.Error:
            connection.close()  # now, so that no log files are left beside a damaged store
            raise
        return connection


class Postgres:
    begin_reading = ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",)
    begin_writing = (
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",  # see what the lock's last holder wrote
        f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'",
        f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})",
    )

    def __init__(self, url: sa.URL) -> None:
        self.label = url.set(query={}).render_as_string(hide_password=True)
        query = {"connect_timeout": str(CONNECT_SECONDS), **url.query}
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg", query=query),
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError as error:
            raise MissingExtra(
                f"{self.label}: PostgreSQL needs its driver. Run: pip install 'voxkernel[postgres]'"
            ) from error

    def exists(self) -> bool:
        return True  # or connecting will say why not

    def create(self) -> None:
        """The database is its administrator's to make."""

    def prepare(self) -> None:
        """So are its permissions."""


def backend_at(location: Location) -> Sqlite | Postgres:
    """The database at a path or URL. None means VOXKERNEL_STORE, or else the user's data folder."""
    text = os.fspath(location) if location is not None else os.environ.get("VOXKERNEL_STORE") or None
    if text is None:
        from platformdirs import user_data_path

        return Sqlite(user_data_path("voxkernel", appauthor=False) / "store.db")
    if not text.strip():
        raise BadRequest("The store's name is empty. Give a path or a URL.")
    if "://" not in text:
        return Sqlite(Path(text))
    remedy = "Give the path of a file, or postgresql://USER:PASSWORD@HOST/DATABASE."
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        raise BadRequest(f"The store's URL cannot be read. {remedy}") from None  # it may hold a password
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return Sqlite(Path(str(url.database)))
    if url.get_backend_name() in ("postgresql", "postgres"):
        return Postgres(url)
    raise BadRequest(f"A store cannot be at this {url.drivername}:// URL. {remedy}")
