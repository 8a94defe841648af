import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from voxkernel.errors import BadRequest, StoreError
from voxkernel.store import database, profiles, schema
from voxkernel.store.database import NoStore, Store
from voxkernel.store.vocabularies import Vocabularies


def test_migrations_build_the_schema_that_the_code_uses(store):
    store.open(create=True)
    with store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": database.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == database.REVISION


def test_opening_a_current_store_does_not_import_alembic(store, location):
    store.open(create=True)
    code = "import sys; from voxkernel.store.database import Store; Store(sys.argv[1]).open(); "
    subprocess.run([sys.executable, "-c", code + "assert 'alembic' not in sys.modules", location], check=True)


def test_reading_creates_nothing(store, tmp_path):
    for _ in range(2):
        with pytest.raises(NoStore), store.reading():
            pass
    assert list(tmp_path.iterdir()) == []


def test_a_failed_write_leaves_nothing(store, add_person):
    with pytest.raises(ZeroDivisionError), store.writing(create=True) as connection:
        add_person(connection, "ana")
        raise ZeroDivisionError
    with store.reading() as connection:
        assert profiles.everyone(connection) == []


def test_a_reader_keeps_its_snapshot_and_holds_up_no_writer(store, add_person):
    store.open(create=True)
    with store.reading() as reader:
        assert profiles.everyone(reader) == []
        with store.writing() as writer:
            add_person(writer, "ana")
        assert profiles.everyone(reader) == []


def test_concurrent_updates_lose_nothing(store, location, add_person, version):
    with store.writing(create=True) as connection:
        profile_id = add_person(connection, "ana", b"")

    def append(_):
        own = Store(location)
        with own.writing() as connection:
            key, last = profiles.history(connection, profile_id).popitem()
            [(_, voiceprint)] = profiles.voiceprints(connection, [key])
            profiles.add_version(
                connection, profile_id, version(last.number + 1, "append"), voiceprint + b"x"
            )
        own.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(append, range(18)))
    with store.reading() as connection:
        [(_, voiceprint)] = profiles.voiceprints(
            connection, [profiles.find(connection, "ana")["speaker"].version_id]
        )
    assert voiceprint == b"x" * 18


RACER = """
import sys, alembic.command
from voxkernel.store.database import Store
from voxkernel.store.vocabularies import Vocabularies
words = Vocabularies(Store(sys.argv[1]))
print(flush=True)
sys.stdin.read()
for _ in range(10):
    words.update("ana", lambda old: (old or b"") + b"x")
"""


def test_processes_may_race_to_create_a_store(store, location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, location], **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert Vocabularies(store).get("ana") == b"x" * 30


def test_a_newer_store_is_refused(store, location):
    with store.writing(create=True) as connection:
        connection.exec_driver_sql(f"UPDATE {database.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer voxkernel"):
        Store(location).open(create=True)


def test_another_programs_postgres_database_is_refused(postgres_location):
    store = Store(postgres_location)
    with store.backend.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE invoices (id integer)")
    with pytest.raises(StoreError, match="another program"):
        store.open(create=True)
    assert sa.inspect(store.backend.engine).get_table_names() == ["invoices"]


def test_a_store_outlives_its_postgres_connections(postgres_location):
    words = Vocabularies(Store(postgres_location))
    words.update("ana", lambda _: b"up")
    with Store(postgres_location).reading() as connection:
        ended = connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
        )
        assert ended.scalars().all() == [True]
    assert words.get("ana") == b"up"


def test_an_unreachable_server_is_reported_without_the_password(tmp_path):
    pytest.importorskip("psycopg")
    with pytest.raises(StoreError, match="reachable") as refusal:
        Store(f"postgresql://ana:hunter2@/voices?host={tmp_path}").open()
    assert "hunter2" not in str(refusal.value)


def _foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE invoices (id)")


def _newer(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"UPDATE {database.VERSION_TABLE} SET version_num = '9999'")


SPOILERS = {
    "foreign": _foreign,
    "newer": _newer,
    "text": lambda path: path.write_bytes(b"name,voice\n"),
    "one byte": lambda path: path.write_bytes(b"S"),
    "whole pages of junk": lambda path: path.write_bytes(b"junk" * 2048),
    "cut at a page": lambda path: path.write_bytes(path.read_bytes()[:-8192]),
    "cut inside the last page": lambda path: path.write_bytes(path.read_bytes()[:-100]),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_a_bad_file_is_refused_and_left_untouched(tmp_path, spoil):
    path = tmp_path / "store.db"
    store = Store(path)
    Vocabularies(store).update("ana", lambda _: bytes(50_000))
    store.close()
    spoil(path)
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(StoreError, match=r"store\.db"):
        Store(path).open(create=True)
    assert (path.read_bytes(), path.stat().st_mode) == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_a_refusal_that_loses_nothing(tmp_path, add_person):
    store = Store(tmp_path / "store.db")
    with store.writing(create=True) as connection:
        add_person(connection, "ana")
    with pytest.raises(StoreError, match="full"), store.writing() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 100")
        add_person(connection, "bo", bytes(1_000_000))
    with store.reading() as connection:
        assert [profile.name for profile in profiles.everyone(connection)] == ["ana"]


@pytest.mark.parametrize("premade", [False, True])
def test_only_the_owner_can_read_the_files(tmp_path, premade):
    path = tmp_path / "50% of a?#é.db"
    if premade:
        path.touch(mode=0o644)
    words = Vocabularies(Store(path))
    words.update("ana", lambda _: b"up")
    assert path.stat().st_size > 0
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 3


def test_the_default_store_is_in_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("VOXKERNEL_STORE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    Store().open(create=True)
    assert [path.parent.name for path in tmp_path.rglob("store.db")] == ["voxkernel"]


@pytest.mark.parametrize("location", ["", "mysql://ana:hunter2@/voices", "sqlite://", "://:hunter2@", "."])
def test_a_wrong_location_is_a_wrong_call(location):
    with pytest.raises(BadRequest) as refusal:
        Store(location).open(create=True)
    assert "hunter2" not in str(refusal.value)
