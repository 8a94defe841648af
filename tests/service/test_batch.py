import json
import shutil

import pytest

from voxkernel.cli.app import main
from voxkernel.errors import BadList


@pytest.fixture
def tree(tmp_path, clip):
    for name, voice in ("Zoë", "cori"), ("john", "john"):
        (tmp_path / "tree" / name).mkdir(parents=True)
        shutil.copy(clip(voice, 3), tmp_path / "tree" / name)
    return tmp_path / "tree"


def test_a_refused_person_stops_nobody_else(service, tree, write_wav):
    write_wav(tree / "Ada" / "silence.wav", [0.0] * 16000)
    done = service.enroll_all(tree, group=iter(["home"]))
    assert not done
    assert [(each.name, each.groups) for each in done.enrolled] == [("Zoë", ("home",))]
    assert {each.name: each.error for each in done.refused} == {"Ada": "no_speech", "john": "name_taken"}
    assert service.speakers.show("john").files == 2


def test_a_faulty_table_enrols_nobody(service, tree):
    (tree / "people.csv").write_text("path,speaker\nZoë/cori-3.opus,Zoë\nmissing.wav,Ada\n")
    with pytest.raises(BadList, match="missing"):
        service.enroll_all(tree / "people.csv")
    assert len(service.speakers.list()) == 2


def test_the_command_takes_a_spreadsheets_table(path, tree, capsys):
    table = tree / "people.csv"
    table.write_text("Speaker;Path\r\nZoë;Zoë/cori-3.opus\r\njohn;john/john-3.opus\r\n", "cp1252")
    words = ["enroll", "--from", str(table), "--encoding", "cp1252", "--store", str(path)]
    assert main(words) == 2
    assert capsys.readouterr().out.startswith("Enrolled 1 of 2.")
    assert main([*words, "--replace", "--json"]) == 0
    assert [(x["name"], x["files"]) for x in json.loads(capsys.readouterr().out)["enrolled"]] == [
        ("Zoë", 1),
        ("john", 1),
    ]
    assert main([*words, "john"]) == main(["enroll"]) == 2
