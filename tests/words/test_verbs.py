import io
import json
import sys

import pytest

from voxkernel.cli.app import main


@pytest.fixture
def run(tmp_path, capsys, voice):
    """`voxkernel words ...` on a store in which ana has taught the example words: status and output."""

    def run(*arguments):
        status = main(["words", *map(str, arguments), "--store", str(tmp_path / "store.db")])
        output = capsys.readouterr()
        return status, json.loads(output.out) if "--json" in arguments else output.out + output.err

    table = tmp_path / "takes.csv"
    rows = [f"{voice.path(word, take)},{word}" for word in voice.words for take in (1, 2)]
    table.write_text("\n".join(["path,word", *rows]))
    assert run("teach", "ana", table) == (0, "Added 8 takes. ana now has 4 words and 8 takes.\n")
    return run


def test_recognize_goes_on_after_a_bad_file(run, voice, tmp_path):
    bad = tmp_path / "bad.wav"
    bad.write_text("junk")
    status, results = run("recognize", "ana", bad, voice.path("water", 4), "--json")
    assert status == 0
    assert [(result["file"], result["word"]) for result in results] == [
        (str(bad), None),
        (str(voice.path("water", 4)), "water"),
    ]
    assert results[0]["error"] == "unreadable"
    assert run("recognize", "ana", bad)[0] == 3
    assert run("recognize", "ana", tmp_path / "missing.wav")[0] == 2
    assert "not one of mine" in run("recognize", "ana", voice.folder.parents[1] / "john-1.opus")[1]


def test_one_clip_is_taught_with_its_word(run, voice):
    status, text = run("teach", "ana", voice.path("water", 3))
    assert status == 2 and "--word" in text
    status, lesson = run("teach", "ana", voice.path("water", 3), "--word", "water", "--json")
    assert (status, lesson["added"][0]["take"]) == (0, 3)


def test_check_reports_and_draws(run, tmp_path):
    status, text = run("check", "ana", "--plot", tmp_path / "plot.png")
    assert status == 0 and "about 100%" in text
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert run("check", "ana", "--json")[1]["confusion"][0] == [2, 0, 0, 0]


def test_listen_prints_a_json_line_for_each_command(run, voice):
    status, text = run("listen", "ana", voice.path("music", 5))
    assert status == 0 and [json.loads(line)["word"] for line in text.splitlines()] == ["music"]


@pytest.mark.parametrize(
    ("answer", "status", "users"), [("", 2, ["ana"]), ("no\n", 2, ["ana"]), ("y\n", 0, [])]
)
def test_forgetting_everything_asks_first(run, monkeypatch, answer, status, users):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert run("forget", "ana")[0] == status
    assert run("list", "--json")[1] == users


def test_rename_forget_and_list(run):
    assert run("rename", "ana", "water", "вода")[0] == run("forget", "ana", "music", "--take", 1)[0] == 0
    assert run("forget", "ana", "--take", 1, "--yes")[0] == 2
    listed = {entry["word"]: len(entry["takes"]) for entry in run("list", "ana", "--json")[1]}
    assert listed == {"coffee": 2, "music": 1, "window": 2, "вода": 2}


def test_a_word_is_given_its_meaning_and_a_failure_is_reported(run, voice):
    program = f'"{sys.executable}" -c "raise SystemExit(3)"'
    assert run("set", "ana", "water", "--say", "Thirsty", "--run", program)[0] == 0
    assert run("set", "ana", "water", "--say", "Changed", "--run", "no-such-program-here")[0] == 2
    assert 'water: say "Thirsty"; run ' in run("list", "ana")[1]
    status, text = run("listen", "ana", voice.path("water", 5), "--no-speak")
    command, failure = text.splitlines()
    assert (status, json.loads(command)["sentence"]) == (0, "Thirsty") and "status 3" in failure


def test_what_was_just_heard_is_corrected_in_one_step_and_undone_in_one(run, voice):
    assert run("correct", "ana", "water")[0] == 2
    run("listen", "ana", voice.path("water", 5))
    assert run("correct", "ana", "watter")[0] == 2
    assert run("correct", "ana", "water", "--json")[1]["added"][0]["take"] == 3
    assert run("undo", "ana") == (0, "Removed 1 take of water.\n")


def test_export_and_import(run, tmp_path):
    run("set", "ana", "water", "--webhook", "http://127.0.0.1:1/")
    assert run("export", "ana", tmp_path / "ana.words")[0] == 0
    assert "Left out the actions of: water" in run("import", "bo", tmp_path / "ana.words")[1]
    assert "water will call" in run("import", "cy", tmp_path / "ana.words", "--with-actions")[1]


def test_listening_is_not_announced_without_a_microphone(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    status, text = run("listen", "ana")
    assert status == 2 and "Listening" not in text
