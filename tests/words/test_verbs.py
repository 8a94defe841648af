import io
import json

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
