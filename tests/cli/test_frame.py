import json
import os
import subprocess
import sys

import numpy as np
import pytest
import typer

import voxkernel
from voxkernel import errors
from voxkernel.cli import common
from voxkernel.cli.app import main
from voxkernel.system.system import DEFAULT_FAR


@pytest.mark.parametrize(
    ("error", "status", "code"),
    [
        (errors.Locked("x"), 1, "locked"),
        (errors.NameTaken("x"), 2, "name_taken"),
        (errors.NoSpeech("x"), 3, "no_speech"),
        (errors.StoreError("x"), 4, "store_error"),
        (ZeroDivisionError(), 4, "failed"),
        (MemoryError(), 4, "failed"),
        (SystemExit(0), 4, "failed"),
        (SystemExit(1), 4, "failed"),
        (KeyboardInterrupt(), 4, "interrupted"),
        (typer.Abort(), 4, "interrupted"),
    ],
)
def test_each_failure_has_its_status_and_no_traceback(error, status, code, capsys):
    def fail():
        raise error

    assert common.exit_status(fail, as_json=True) == status
    printed = capsys.readouterr()
    assert json.loads(printed.out)["error"] == code
    assert printed.err.count("\n") == 1


@pytest.mark.parametrize(
    "words",
    ["verfy", "verify ana", "verify ana a.wav --fra 1", "compare a b --far 5", "compare a b --channel 0"],
)
def test_a_wrong_call_is_json_too(words, capsys):
    assert main([*words.split(), "--json"]) == 2
    assert set(json.loads(capsys.readouterr().out)) == {"error", "message"}


@pytest.mark.parametrize("words", [["--version"], ["verfy", "--json"]])
def test_a_broken_pipe_is_not_a_decision(words):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "voxkernel", *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode in (2, 4)
    assert b"Traceback" not in done.stderr


def test_json_is_strict():
    value = {
        "scores": np.array([1.5, -np.inf, np.nan], np.float32),
        "accepted": np.True_,
        "n": (np.int64(2),),
    }
    assert common.to_json(value) == '{"scores": [1.5, null, null], "accepted": true, "n": [2]}'


def test_a_files_name_cannot_steer_the_terminal(capsys):
    common.show(None, "\x1b[2J[bold]é\n", as_json=False)
    assert capsys.readouterr().out == "\\x1b[2J[bold]é\n\n"


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from voxkernel.cli.app import main; main(['--help']); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)


def test_the_command_and_python_have_one_default_rate():
    assert common.DEFAULT_FAR == DEFAULT_FAR


def test_every_public_name_resolves():
    assert all(getattr(voxkernel, name).__name__ == name for name in voxkernel.__all__)
    assert not hasattr(voxkernel, "verfy")
