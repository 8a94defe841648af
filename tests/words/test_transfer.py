import sys
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient

import voxkernel
from voxkernel.errors import BadArchive, BadRequest, NameTaken
from voxkernel.web.app import create_app
from voxkernel.web.keys import Keys
from voxkernel.web.settings import Settings
from voxkernel.words import transfer
from voxkernel.words.actions import Program, Webhook


@pytest.fixture
def file(ana, tmp_path):
    """An export in which water runs a program."""
    ana.set_sentence("ana", "water", "Water, please.")
    ana.set_action("ana", "water", Program([sys.executable, "-c", "'secret'"]))
    ana.export("ana", tmp_path / "ana.words")
    return tmp_path / "ana.words"


def test_one_person_moves_whole_and_alone(ana, voice, tmp_path):
    ana.teach("bo", {"private": [voice.path("water", 4)]})
    ana.export("ana", tmp_path / "ana.words")
    assert b"private" not in (tmp_path / "ana.words").read_bytes()
    with voxkernel.Words(tmp_path / "other.db") as other:
        other.import_("anna", tmp_path / "ana.words")
        assert other.list("anna") == ana.list("ana")
        assert other.recognize("anna", voice.path("music", 5)) == ana.recognize("ana", voice.path("music", 5))


def test_nothing_is_overwritten_unasked(ana, file):
    with pytest.raises(BadRequest, match="exists already"):
        ana.export("ana", file)
    with pytest.raises(BadRequest, match="store"):
        ana.export("ana", ana.store.backend.path, replace=True)
    with pytest.raises(NameTaken):
        ana.import_("ana", file)


def test_an_action_comes_in_only_when_asked_for(ana, file):
    assert ana.import_("bo", file).actions_left_out == ("water",)
    assert ana.actions("bo") == {} and ana.list("bo")[2].sentence == "Water, please."
    ana.import_("bo", file, replace=True, actions=True)
    assert ana.actions("bo") == ana.actions("ana") != {}


def test_a_backup_of_the_store_brings_no_action_even_by_undoing(ana, file, voice, tmp_path):
    ana.set_action("ana", "music", Webhook("http://127.0.0.1:1/"))
    ana.teach("ana", {"coffee": [voice.path("music", take) for take in (1, 2, 3)]})
    with voxkernel.Service(ana.store.backend.path) as old, voxkernel.Service(tmp_path / "new.db") as new:
        old.speakers.export(tmp_path / "backup")
        new.speakers.import_(tmp_path / "backup")
        words = voxkernel.Words(new.store)
        with pytest.raises(BadRequest):
            words.undo("ana")
        assert words.actions("ana") == {}


def test_a_damaged_or_made_up_file_changes_nothing(ana, file):
    good = transfer.imported(file.read_bytes(), source="file")
    take = good.takes[0]
    sounds = [
        replace(take.sound, power=x) for x in (take.sound.power * np.nan, take.sound.power[:, :3], "text")
    ]
    takes = [
        replace(take, word="a\x1b"),
        replace(take, digest="../x"),
        7,
        *(replace(take, sound=x) for x in sounds),
    ]
    made = [transfer.exported(replace(good, takes=(each,))) for each in takes]
    for data in b"", file.read_bytes()[:-9], transfer.exported(replace(good, meanings={"water": 1})), *made:
        with pytest.raises((BadArchive, BadRequest)):
            ana.from_bytes("bo", data)
    assert ana.users() == ["ana"]


@pytest.fixture
def client(ana):
    with voxkernel.Service(ana.store.backend.path) as service:
        app = create_app(service, Keys("k" * 32, None), Settings())
        with TestClient(app, headers={"Authorization": f"Bearer {'k' * 32}"}) as client:
            yield client


def test_http_neither_shows_nor_takes_an_action(ana, file, client):
    listed = client.get("/v1/words/ana")
    assert listed.json()[2]["action"] == "program"
    assert b"secret" not in listed.content + client.get("/v1/words/ana/export").content
    upload = {"file": file.read_bytes()}
    assert client.post("/v1/words/bo/import?actions=true", files=upload).status_code == 400
    assert client.post("/v1/words/bo/import", files=upload).json()["actions_left_out"] == ["water"]
    assert ana.actions("bo") == {}
    assert client.post("/v1/words/bo/import", files=upload).status_code == 409
    assert client.post("/v1/words/cy/import", files={"file": b"junk"}).status_code == 400


def test_http_asks_moves_and_undoes(client, voice):
    before, audio = client.get("/v1/words/ana").json(), {"audio": voice.path("water", 1).read_bytes()}
    asked = client.post("/v1/words/ana/teach?word=music&move=false", files=audio)
    assert (asked.status_code, asked.json()["error"]) == (409, "taught_as_another")
    take = before[2]["takes"][0]["id"]
    step = client.post(f"/v1/words/ana/takes/{take}/move?word=music").json()["step"]
    assert client.post(f"/v1/words/ana/undo?step={step}").json() == before
    assert client.post(f"/v1/words/ana/undo?step={step}").status_code == 409
    assert len(client.delete(f"/v1/words/ana/takes/{take}").json()[2]["takes"]) == 2
    client.post("/v1/words/ana/sentence?word=water&sentence=Thirsty")
    assert client.post("/v1/words/ana/recognize", files=audio).json()[0]["sentence"] == "Thirsty"
