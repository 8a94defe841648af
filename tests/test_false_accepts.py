"""The promise of `far`, on real speech in which owners and strangers share a condition.

It is a quick version of the table in docs/accuracy.md.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools import software_conditions
from tools.measure_accuracy import measure
from voxkernel.system.model import embedded_model, load_model

SIMULATED = ["clean", "interpolated-8k", "mp3-16k", "room", "melody"]
SOFTWARE = ["afftdn"]
OLD_MODEL = Path(__file__).parent / "released/0.1.0-embedded/model.vox"


@pytest.fixture(scope="module")
def lists(shared, unavailable, tmp_path_factory):
    if not shutil.which("ffmpeg"):
        unavailable("ffmpeg is not installed")
    out = tmp_path_factory.mktemp("conditions")
    command = [sys.executable, shared / "tools/conditions.py", shared / "speech/eval-mic", out, *SIMULATED]
    subprocess.run(command, check=True)
    software_conditions.main(str(command[1]), command[2], out, *SOFTWARE)
    return lambda name: out / name if name in SIMULATED + SOFTWARE else shared / "speech" / name


@pytest.mark.parametrize("name", [*SIMULATED, *SOFTWARE, "eval-booth", "eval-children"])
def test_the_embedded_model_holds_the_rate_and_still_lets_owners_in(lists, name):
    row = measure(embedded_model().system(), lists(name))
    assert row.far <= 0.02
    assert row.strict_far <= 0.004
    assert row.frr <= (0.8 if name == "eval-booth" else 0.68)


@pytest.mark.parametrize("name", ["clean", "interpolated-8k", "melody"])
def test_the_model_of_0_1_0_is_held_to_the_rate(lists, name):
    row = measure(load_model(OLD_MODEL).system(), lists(name))
    assert row.far <= 0.02
    assert row.frr <= 0.6 or name == "melody"
