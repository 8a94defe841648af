"""Edits last through a folder that is taught again, and a step is undone exactly or not at all."""

import shutil

import pytest

from voxkernel.errors import StaleVersion, TaughtAsAnother, UnknownName
from voxkernel.words.actions import Webhook


def takes(entries):
    return {entry.word: [take.take for take in entry.takes] for entry in entries}


@pytest.fixture
def folder(tmp_path, voice, words):
    """Two takes each of music and water, which ana has taught."""
    for word in "music", "water":
        (tmp_path / "takes" / word).mkdir(parents=True)
        for take in 1, 2:
            shutil.copy(voice.path(word, take), tmp_path / "takes" / word)
    words.teach("ana", tmp_path / "takes")
    return tmp_path / "takes"


EDITS = {
    "forget a take": lambda words: words.forget("ana", "water", take=1),
    "forget a word": lambda words: words.forget("ana", "water"),
    "rename": lambda words: words.rename("ana", "water", "agua"),
    "move": lambda words: words.rename("ana", "water", "music", take=2),
    "rename, then forget": lambda words: (words.rename("ana", "water", "agua"), words.forget("ana", "agua")),
    "swap": lambda w: [w.rename("ana", *x) for x in (("water", "x"), ("music", "water"), ("x", "music"))],
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_folder_taught_again_reverses_no_edit(words, folder, edit):
    EDITS[edit](words)
    edited = words.list("ana")
    lesson = words.teach("ana", folder)
    assert (lesson.added, len(lesson.skipped), lesson.step) == ((), 4, None)
    assert words.list("ana") == edited


def test_a_new_file_under_an_old_name_joins_the_renamed_word(words, folder, voice):
    words.rename("ana", "water", "agua")
    words.rename("ana", "agua", "eau")
    shutil.copy(voice.path("water", 3), folder / "water")
    words.teach("ana", folder)
    assert takes(words.list("ana")) == {"eau": [1, 2, 3], "music": [1, 2]}
    words.forget("ana", "eau")
    assert not words.teach("ana", folder).added


def test_a_forgotten_take_returns_when_it_is_named(words, folder):
    words.forget("ana", "water", take=2)
    assert words.teach("ana", {"water": [folder / "water" / "2.opus"]}).added


def test_a_file_moved_in_the_folder_moves_and_one_in_two_places_stays(words, folder):
    shutil.copy(folder / "water" / "1.opus", folder / "music" / "0.opus")
    assert not words.teach("ana", folder).added
    (folder / "water" / "1.opus").unlink()
    assert [(each.word, each.moved_from) for each in words.teach("ana", folder).added] == [("music", "water")]


def test_asked_not_to_move_it_names_the_word_and_changes_nothing(words, folder, voice):
    before = words.list("ana")
    with pytest.raises(TaughtAsAnother, match=r"1\.opus is a take of 'water'"):
        words.teach("ana", {"window": [voice.path("window", 1), voice.path("water", 1)]}, move=False)
    assert words.list("ana") == before


def test_undoing_brings_back_a_word_that_lost_its_takes(words, folder, voice):
    words.set_sentence("ana", "water", "Water, please.")
    before = words.set_action("ana", "water", Webhook("http://127.0.0.1:1/"))
    lesson = words.teach("ana", {"music": [voice.path("water", take) for take in (1, 2, 3)]})
    assert takes(words.list("ana")) == {"music": [1, 2, 3, 4, 5]}
    assert words.undo("ana", lesson.step) == before
    with pytest.raises(StaleVersion):
        words.undo("ana", lesson.step)


def test_an_old_step_leaves_later_ones_alone(words, folder, voice):
    moved = words.move_take("ana", words.list("ana")[1].takes[1].id, "music")
    [later] = words.teach("ana", {"water": [voice.path("water", 3)]}).added
    water = words.undo("ana", moved.step)[1]
    assert [(take.take, take.id) for take in water.takes[1:]] == [(2, later.id), (3, moved.added[0].id)]


@pytest.mark.parametrize("since", ["taught anew", "source forgotten", "source renamed", "moved again"])
def test_a_step_goes_stale(words, folder, voice, since):
    lesson = words.teach("ana", {"window": [voice.path("water", 1)]})
    match since:
        case "taught anew":
            words.forget("ana", "window")
            words.teach("ana", {"window": [voice.path("water", 1)]})
        case "source forgotten":
            words.forget("ana", "water")
        case "source renamed":
            words.rename("ana", "water", "agua")
        case "moved again":
            words.move_take("ana", lesson.added[0].id, "music")
    before = words.list("ana")
    with pytest.raises(StaleVersion):
        words.undo("ana", lesson.step)
    assert words.list("ana") == before


def test_an_id_follows_its_take(words, folder):
    take = words.list("ana")[1].takes[0].id
    words.rename("ana", "water", "agua")
    words.move_take("ana", take, "music")
    assert takes(words.forget_take("ana", take)) == {"agua": [2], "music": [1, 2]}
    with pytest.raises(UnknownName):
        words.forget_take("ana", take)


def test_a_forgotten_word_leaves_no_name_or_sentence_behind(words, voice):
    words.teach("ana", {"secret": [(voice.samples("water", 1), 16000)], "music": [voice.path("music", 1)]})
    words.set_sentence("ana", "secret", "secret too")
    words.rename("ana", "secret", "secret still")
    words.forget("ana", "secret still")
    assert not any(b"secret" in path.read_bytes() for path in words.store.backend.path.parent.iterdir())
