import shutil
import subprocess

import pytest


@pytest.fixture
def kaldi(tmp_path, unavailable):
    """Runs one of Kaldi's programs in `tmp_path`."""

    def run(program, *arguments):
        if not shutil.which(program):
            unavailable(f"Kaldi's {program} is not on PATH")
        done = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run
