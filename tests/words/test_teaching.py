import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from voxkernel.errors import BadRequest, NameTaken, NoSpeech, UnknownName
from voxkernel.service.registry import Registry
from voxkernel.service.speakers import Speakers
from voxkernel.service.words import Words
from voxkernel.words import vocabulary


def takes(entries):
    return {entry.word: [take.take for take in entry.takes] for entry in entries}


@pytest.fixture
def ana(words, voice):
    words.teach("ana", {word: [voice.path(word, 1), voice.path(word, 2)] for word in ("music", "water")})
    return words


def test_unusable_takes_are_skipped_and_listed(words, voice):
    silence = np.zeros(8000), 16000
    lesson = words.teach("ana", {"ماء": [voice.path("water", 1), silence, b"junk"], "水": [silence]})
    assert [(skipped.word, skipped.error) for skipped in lesson.skipped] == [
        ("ماء", "no_speech"),
        ("ماء", "unreadable"),
        ("水", "no_speech"),
    ]
    assert words.recognize("ana", voice.path("water", 2)).word == "ماء"
    with pytest.raises(NoSpeech, match="Nothing was taught"):
        words.teach("bo", {"水": [silence]})
    assert words.users() == ["ana"]


def test_teaching_a_folder_again_adds_only_what_is_new(ana, voice):
    lesson = ana.teach("ana", voice.folder)
    assert (len(lesson.added), lesson.words, lesson.takes) == (16, 4, 20)
    assert [skipped.error for skipped in lesson.skipped] == ["repeated_audio"] * 4


def test_teaching_a_misheard_clip_corrects_it_in_every_process(ana, voice):
    clip = voice.path("window", 1)
    ana.teach("ana", {"water": [clip]})
    assert ana.recognize("ana", clip).word == "water"
    with Words(ana.store.backend.path) as other:
        (added,) = other.teach("ana", {"window": [clip]}).added
    assert added.moved_from == "water"
    assert ana.recognize("ana", voice.path("window", 2)).word == "window"
    assert takes(ana.list("ana")) == {"music": [1, 2], "water": [1, 2], "window": [1]}


def test_one_word_in_two_spellings_of_unicode_is_one_word(words, voice):
    forms = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    words.teach("ana", [(form, voice.path("coffee", take)) for take, form in enumerate(forms, 1)])
    assert takes(words.list("ana")) == {"café": [1, 2]}


def test_rename_a_word_or_move_a_take(ana, voice):
    assert takes(ana.rename("ana", "water", "agua")) == {"agua": [1, 2], "music": [1, 2]}
    assert ana.recognize("ana", voice.path("water", 3)).word == "agua"
    with pytest.raises(NameTaken):
        ana.rename("ana", "agua", "music")
    assert takes(ana.rename("ana", "agua", "music", take=1)) == {"agua": [2], "music": [1, 2, 3]}


def test_forget_a_take_a_word_and_everything(ana, voice):
    assert takes(ana.forget("ana", "water", take=1)) == {"music": [1, 2], "water": [2]}
    with pytest.raises(UnknownName, match=r"no take 1\. Its takes are 2"):
        ana.forget("ana", "water", take=1)
    with pytest.raises(UnknownName, match="Did you mean 'water'"):
        ana.forget("ana", "watter")
    ana.forget("ana", "water")
    assert ana.recognize("ana", voice.path("water", 2), forced=True).word == "music"
    assert ana.forget("ana", "music") == []
    with pytest.raises(UnknownName):
        ana.recognize("ana", voice.path("water", 2))


def test_nothing_forgotten_stays_in_the_file(ana):
    ana.forget_everything("ana")
    assert not any(b"water" in path.read_bytes() for path in ana.store.backend.path.parent.iterdir())
    with pytest.raises(UnknownName):
        ana.forget_everything("ana")


def test_past_the_limit_nothing_is_taught(ana, voice, monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_TAKES", 5)
    with pytest.raises(BadRequest, match="at most 5 takes"):
        ana.teach("ana", {"window": [voice.path("window", 1), voice.path("window", 2)]})
    assert "window" not in takes(ana.list("ana"))


def test_lessons_at_the_same_time_lose_nothing(words, voice):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda word: words.teach("ana", {word: [voice.path(word, 1)]}), voice.words))
    assert takes(words.list("ana")) == {word: [1] for word in voice.words}


def test_a_vocabulary_travels_in_an_export(taught, words, voice, tmp_path):
    Speakers(Registry(taught.store, None)).export(tmp_path / "backup")
    Speakers(Registry(words.store, None)).import_(tmp_path / "backup")
    assert words.recognize("ana", voice.path("music", 5)) == taught.recognize("ana", voice.path("music", 5))
