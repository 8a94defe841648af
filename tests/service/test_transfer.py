import sqlite3
from contextlib import closing

import pytest

from voxkernel import Service, errors
from voxkernel.archive import pack
from voxkernel.service.registry import Registry
from voxkernel.store.vocabularies import Vocabularies
from voxkernel.words.vocabulary import Vocabulary


@pytest.fixture
def backup(service, tmp_path):
    Vocabularies(service.store).update("ana", lambda _: pack(Vocabulary()))
    file = tmp_path / "backups" / "monday.vox"
    service.speakers.export(file)
    return file


def test_an_export_is_one_private_file_that_overwrites_nothing(service, path, backup):
    assert [(file, file.stat().st_mode & 0o777) for file in backup.parent.iterdir()] == [(backup, 0o600)]
    with pytest.raises(errors.BadRequest, match="exists"):
        service.speakers.export(backup)
    with pytest.raises(errors.BadRequest, match="itself"):
        service.speakers.export(path, replace=True)
    service.speakers.delete("john")
    assert service.speakers.export(backup, replace=True).speakers == 1


def test_an_import_is_all_or_nothing(service, backup, clip):
    service.speakers.delete("john")
    service.enroll("ljspeech", clip("ljspeech", 3), append=True)
    before = backup.read_bytes()
    with pytest.raises(errors.NameTaken, match="ljspeech, the words of ana"):
        service.speakers.import_(backup)
    assert [(each.name, each.version) for each in service.speakers.list()] == [("ljspeech", 2)]
    service.speakers.import_(backup, replace=True)
    assert [(each.name, each.version) for each in service.speakers.list()] == [("john", 1), ("ljspeech", 1)]
    assert backup.read_bytes() == before


def test_an_import_changes_a_calibration_only_if_told_to(service, tmp_path, clip, shifted, caplog):
    other = Service(tmp_path / "other.db")
    Registry(other.store, None).adopt(shifted())
    other.speakers.export(tmp_path / "calibrated")
    before = service.verify("john", clip("john", 4), adapt=False).score
    service.speakers.import_(tmp_path / "calibrated")
    assert service.verify("john", clip("john", 4), adapt=False).score == before
    assert "keeps its own calibration" in caplog.text
    service.speakers.import_(tmp_path / "calibrated", replace=True)
    assert service.verify("john", clip("john", 4), adapt=False).score > before


def _flip_a_bit(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        [data] = connection.execute("SELECT voiceprint FROM versions WHERE id = 2").fetchone()
        connection.execute(
            "UPDATE versions SET voiceprint = ? WHERE id = 2", [data[:-1] + bytes([data[-1] ^ 1])]
        )


@pytest.mark.parametrize(
    "spoil",
    [
        _flip_a_bit,
        lambda file: file.write_bytes(file.read_bytes()[:-4096]),
        lambda file: file.write_bytes(b"name,voice\n"),
        lambda file: file.write_bytes(b""),
        lambda file: file.unlink(),
    ],
)
def test_a_bad_export_is_refused_before_a_store_is_made(backup, tmp_path, spoil):
    spoil(backup)
    with pytest.raises(errors.VoxkernelError, match=r"monday\.vox"):
        Service(tmp_path / "new.db").speakers.import_(backup)
    assert not (tmp_path / "new.db").exists()


def test_deleting_is_all_or_nothing_and_leaves_no_trace(service, path, clip):
    service.enroll("Ottoline", clip("cori", 1))
    service.verify("Ottoline", clip("cori", 2))
    with pytest.raises(errors.UnknownName):
        service.speakers.delete("Ottoline", "nobody")
    assert len(service.speakers.list()) == 3
    service.speakers.delete("Ottoline")
    assert [(each.verb, each.name) for each in service.speakers.audit()[2:]] == [("delete", None)]
    assert not any(b"Ottoline" in file.read_bytes() for file in path.parent.iterdir())
