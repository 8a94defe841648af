"""SQLite's file in awkward places, and its log."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
import sqlalchemy as sa

from voxkernel import Service
from voxkernel.errors import StoreError
from voxkernel.service.demo import EXAMPLES
from voxkernel.store import backends, profiles
from voxkernel.store.backends import file_uri, is_on_share
from voxkernel.store.database import Store
from voxkernel.store.vocabularies import Vocabularies


@pytest.fixture
def make_read_only(tmp_path, monkeypatch):
    """Permissions do not bind root, so it is told of them."""

    def make():
        tmp_path.chmod(0o500)
        access = os.access
        monkeypatch.setattr(
            os, "access", lambda path, mode: access(path, mode) and (path, mode) != (tmp_path, os.W_OK)
        )

    yield make
    tmp_path.chmod(0o700)


@pytest.mark.parametrize("migrated", [False, True])
def test_a_store_in_a_read_only_folder_is_read_and_left_alone(tmp_path, make_read_only, migrated):
    path = Path(shutil.copy(Path(__file__).parents[1] / "released/0.2.0/store.db", tmp_path))
    if migrated:
        with Store(path) as store:
            store.open()
    before = path.read_bytes()
    make_read_only()
    service = Service(path)
    for _ in range(2):
        with service:
            assert service.speakers.show("john").files == 3
            assert service.identify(EXAMPLES / "john-4.opus", far=0.5).candidates[0].name == "john"
            with pytest.raises(StoreError, match="read-only"):
                service.verify("john", EXAMPLES / "john-4.opus", far=0.5, adapt=False)
            assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_reader_in_a_read_only_folder_sees_what_the_owner_writes(tmp_path, make_read_only):
    owner = Vocabularies(Store(tmp_path / "store.db"))
    owner.update("ana", lambda _: b"first")
    make_read_only()
    reader = Vocabularies(Store(tmp_path / "store.db"))
    assert reader.get("ana") == b"first"
    with owner.store.writing() as connection:  # this stays in the log
        connection.exec_driver_sql("UPDATE vocabularies SET name = 'bo'")
    assert reader.users() == ["bo"]


def test_the_log_stays_short_and_is_applied_only_under_the_write_lock(tmp_path, add_person, monkeypatch):
    monkeypatch.setattr(backends, "LOG_BYTES", 200_000)
    store, locked = Store(tmp_path / "store.db"), []

    @sa.event.listens_for(store.backend.engine, "before_cursor_execute")
    def try_to_write(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(store.backend.path, timeout=0)) as other:
                with pytest.raises(sqlite3.OperationalError, match="locked"):
                    other.execute("BEGIN IMMEDIATE")
                locked.append(statement)

    for name in range(30):
        with store.writing(create=True) as connection:
            assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
            add_person(connection, str(name), bytes(50_000))
    assert 5 < len(locked) < 30
    assert (tmp_path / "store.db-wal").stat().st_size < 400_000
    with store.reading() as connection:
        assert len(profiles.everyone(connection)) == 30


@pytest.mark.parametrize(
    ("path", "uri", "shared"),
    [
        (r"\\nas\share\my voices#1.db", "file:////nas/share/my%20voices%231.db", True),
        (r"\\?\UNC\nas\share\a.db", "file:////%3F/UNC/nas/share/a.db", True),
        (r"C:\Zoë\50%.db", "file:///C:/Zo%C3%AB/50%25.db", False),
        (r"\\?\C:\a.db", "file:////%3F/C:/a.db", False),
    ],
)
def test_windows_paths(path, uri, shared):
    assert (file_uri(PureWindowsPath(path)), is_on_share(PureWindowsPath(path))) == (uri, shared)


def test_sqlite_opens_a_shares_uri_and_keeps_no_log_there(tmp_path, monkeypatch):
    """Here, //tmp/folder is a local folder."""
    monkeypatch.setattr(os.path, "realpath", lambda path, **_: path)
    monkeypatch.setattr(backends, "is_on_share", lambda path: is_on_share(PureWindowsPath(path)))
    words = Vocabularies(Store(f"/{tmp_path}/store.db"))
    assert file_uri(words.store.backend.path).startswith("file:////")
    words.update("ana", lambda _: b"up")
    assert words.get("ana") == b"up"
    assert [path.name for path in tmp_path.iterdir()] == ["store.db"]
