import json
import os
import subprocess
import sys
import wave

import numpy as np
import pytest

from voxkernel.audio.decode import read_audio
from voxkernel.cli.app import main
from voxkernel.service.demo import EXAMPLES


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command among the examples: its status, and its JSON or text."""
    monkeypatch.chdir(EXAMPLES)
    monkeypatch.setenv("VOXKERNEL_STORE", str(tmp_path / "store.db"))

    def command(line, *more):
        status = main([*line.split(), *map(str, more)])
        printed = capsys.readouterr().out
        return status, json.loads(printed) if "--json" in line else printed

    return command


def test_the_demo_tells_its_voices_apart_and_touches_no_store(run, tmp_path):
    status, demo = run("demo --json")
    assert status == 0
    for file, decision in demo["verified"]:
        assert decision["accepted"] == file.startswith(decision["name"])
    assert [found["name"] for _, found in demo["identified"]] == ["john", None]
    assert "Accepted as john" in run("demo")[1]
    assert list(tmp_path.iterdir()) == []


def test_from_enrolment_to_erasure(run, tmp_path):
    assert run("enroll 007 john-1.opus john-2.opus --json")[1]["name"] == "007"
    assert run("enroll 007 john-3.opus --json")[1]["error"] == "name_taken"
    assert "in 3 files" in run("enroll 007 john-3.opus --append")[1]
    status, decision = run("verify 007 john-4.opus --json --far 0.02 --no-adapt")
    assert (status, decision["accepted"], decision["far"]) == (0, True, 0.02)
    assert {"score", "threshold", "expected_frr", "condition", "speech_seconds"} <= set(decision)
    assert [run("identify", file)[0] for file in ("john-4.opus", "cori-4.opus")] == [0, 1]
    assert [run("verify 007 cori-4.opus")[0] for _ in range(5)] == [1] * 5
    status, refusal = run("verify 007 john-4.opus --json")
    assert (status, refusal["error"]) == (1, "locked")
    assert "locked until" in run("speakers show 007")[1]
    assert run("speakers audit --json")[1][-1]["outcome"] == "locked"
    assert run("speakers unlock 007 --json")[1]["locked_until"] is None
    assert run("speakers rollback 007 --json")[1]["files"] == 2
    assert run("speakers export --json", tmp_path / "backup")[1]["speakers"] == 1
    assert run("speakers delete 007")[0] == 0
    assert run("verify 007 john-4.opus")[0] == 2
    assert run("speakers import", tmp_path / "backup")[0] == 0
    assert "007" in run("speakers list")[1]


def test_a_mistyped_store_is_not_created(run, tmp_path, caplog):
    for line in ("verify a john-1.opus", "identify john-1.opus", "speakers show a", "speakers delete a"):
        status, refusal = run(f"{line} --json")
        assert (status, "no store" in refusal["message"]) == (2, True)
    assert run("speakers list --json") == (0, [])
    assert "no store" in caplog.text
    assert list(tmp_path.iterdir()) == []


def test_compare_takes_a_side_of_a_call(run, tmp_path):
    for number in (1, 2):
        voices = ("john", "cori") if number == 1 else ("john", "ljspeech")
        sides = [read_audio(EXAMPLES / f"{voice}-{number}.opus").samples[:64_000] for voice in voices]
        with wave.open(str(tmp_path / f"{number}.wav"), "wb") as file:
            file.setparams((2, 2, 16_000, 0, "NONE", ""))
            file.writeframes((np.column_stack(sides) * 20_000).astype("<i2").tobytes())
    calls = tmp_path / "1.wav", tmp_path / "2.wav"
    assert [run(f"compare {option}", *calls)[0] for option in ("--channel a", "--channel 2", "")] == [0, 1, 3]


def test_compiling_is_announced_once_and_needs_no_place_for_a_cache():
    code = (
        "from voxkernel.compiling import compiled; print(compiled()(lambda: 1)() + compiled()(lambda: 2)())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr.count("compiling")) == ("3\n", 1)


def test_a_decision_imports_nothing_heavy(tmp_path):
    code = (
        "import sys, voxkernel; voxkernel.enroll('a', sys.argv[1]); voxkernel.verify('a', sys.argv[2]);"
        "print({'numba', 'scipy', 'sklearn', 'pydantic', 'torch', 'voxkernel.training'} & sys.modules.keys())"
    )
    files = EXAMPLES / "john-1.opus", EXAMPLES / "john-2.opus"
    environment = os.environ | {"VOXKERNEL_STORE": str(tmp_path / "store.db")}
    assert (
        subprocess.check_output([sys.executable, "-c", code, *files], env=environment, text=True) == "set()\n"
    )
