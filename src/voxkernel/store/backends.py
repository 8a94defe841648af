"""The two databases that can hold a store, and all that differs between them."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path, PurePath
from urllib.parse import quote

import sqlalchemy as sa

from voxkernel.errors import BadRequest, MissingExtra, StoreError
from voxkernel.store.erasure import PAGE_BYTES

type Location = str | os.PathLike[str] | None

WAIT_SECONDS = 60  # for another writer
CONNECT_SECONDS = 10
LOG_BYTES = 4 << 20  # of SQLite's write-ahead log, from which it is applied to the file
_WRITE_LOCK = int.from_bytes(b"voxkern")  # any number that other programs will not pick


class Sqlite:
    """Before 3.51.3, SQLite can lose pages if a checkpoint starts while another connection restarts the log.

    That is "the WAL-reset bug" of sqlite.org/wal.html. A restart needs the write lock, so here no checkpoint
    starts without it: SQLite's automatic ones, which follow the commit, are off.
    """

    begin_reading = ("BEGIN",)
    begin_writing = ("BEGIN IMMEDIATE",)

    def __init__(self, path: Path, *, label: str | None = None, journal: str = "WAL") -> None:
        self.path = Path(os.path.realpath(path.expanduser()))
        self.label = label or str(path)
        self._journal = "DELETE" if is_on_share(self.path) else journal  # a log needs shared memory
        self.read_only = os.access(self.path, os.F_OK) and not all(
            os.access(each, os.W_OK) for each in (self.path, self.path.parent)
        )
        # Somebody else may write what we can only read, so such a file is opened anew for each transaction.
        pool = (
            {"poolclass": sa.NullPool} if self.read_only else {"poolclass": sa.QueuePool, "max_overflow": -1}
        )
        self.engine = sa.create_engine("sqlite://", creator=self._connect, hide_parameters=True, **pool)

    def exists(self) -> bool:
        """Whether there is a file to open. Refuses one that SQLite would misread."""
        if not self.path.exists():
            return False
        if not self.path.is_file():
            example = Path(self.label, "store.db")
            raise BadRequest(f"{self.label}: not a file. A store is one file, such as {example}.")
        # SQLite reads a torn last page as zeros. Only a log that is still to be applied can mend one.
        if self.path.stat().st_size % PAGE_BYTES and not self._beside("wal").exists():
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

    def after_writing(self) -> None:
        """Apply a long log to the file, as far as readers allow. If that fails, the log keeps it all."""
        with suppress(OSError, sa.exc.OperationalError):
            if self._beside("wal").stat().st_size > LOG_BYTES:
                with self.engine.begin() as holder, self.engine.connect() as connection:
                    holder.exec_driver_sql("BEGIN IMMEDIATE")
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self.path}-{suffix}")

    def _mode(self) -> str:
        """None of them creates. A reader of a log needs files beside it, unless told that nothing changes."""
        if not self.read_only:
            return "mode=rw"
        in_use = any(self._beside(suffix).exists() for suffix in ("wal", "journal"))
        return "mode=ro" if in_use else "mode=ro&immutable=1"

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{file_uri(self.path)}?{self._mode()}",
            uri=True,
            timeout=WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.executescript(
                "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; "
                f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {LOG_BYTES}"
            )
        except sqlite3.Error:
            connection.close()  # now, so that no log files are left beside a damaged store
            raise
        return connection


def file_uri(path: PurePath) -> str:
    """SQLite refuses the host in `path.as_uri()` of a network share. It wants that in the path."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


def is_on_share(path: PurePath) -> bool:
    drive = path.drive.replace("\\", "/")
    return drive.startswith("//") and not drive.endswith(":")  # unlike a long path's //?/C:


class Postgres:
    read_only = False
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

    def after_writing(self) -> None:
        """It looks after its own log."""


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
