"""`voxkernel features` on WAV files, as a whole process."""

import subprocess
import sys
import tempfile
from pathlib import Path

import kaldiio
import numpy as np
from numpy.testing import assert_allclose

from benchmarks import kaldi, workload
from benchmarks.harness import compare
from tools import voices

SECONDS = 7200
SHORT_FILES, SHORT_SECONDS = 700, 4


def run():
    long = workload.clips() * (SECONDS // workload.SECONDS)
    yield measure("two hours", long, target=1)
    short = np.resize(np.concatenate(workload.clips()), (SHORT_FILES, SHORT_SECONDS * workload.RATE))
    yield measure(f"{SHORT_FILES} files of {SHORT_SECONDS} s", short, target=1.5)


def measure(size, clips, *, target):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, samples in enumerate(clips):
            voices.write(folder / f"{number}.wav", samples)
        (folder / "wav.scp").write_text("".join(f"{n} {n}.wav\n" for n in range(len(clips))))
        command = [
            sys.executable,
            *["-m", "voxkernel", "features", ".", "-o", "ours.ark", "--kind", "plp", "--jobs", "1"],
        ]

        def check(*_):
            ours = dict(kaldiio.load_ark(str(folder / "ours.ark")))
            for key, expected in kaldiio.load_ark(str(folder / "theirs.ark")):
                sound = expected[:, 0] > 0  # Kaldi's PLP of digital silence is not a number
                sound[1:] &= sound[:-1].copy()  # and a frame that just leaves it is all rounding error
                assert_allclose(ours[key][sound], expected[sound], atol=0.02)

        return compare(
            f"`features --kind plp` on {size}, whole process",
            "Kaldi",
            lambda: kaldi.call(folder, "compute-plp-feats", "--dither=0", "scp:wav.scp", "ark:theirs.ark"),
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True),
            check=check,
            target=target,
            repeats=2,
        ).noting(sum(map(len, clips)) / workload.RATE)
