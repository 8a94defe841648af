"""`voxkernel features` on two hours of WAV, as a whole process."""

import subprocess
import sys
import tempfile
from pathlib import Path

import kaldiio
from numpy.testing import assert_allclose
from scipy.io import wavfile

from benchmarks import kaldi, workload
from benchmarks.harness import compare

SECONDS = 7200


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, clips = Path(name), workload.clips() * (SECONDS // workload.SECONDS)
        for number, samples in enumerate(clips):
            wavfile.write(folder / f"{number}.wav", workload.RATE, workload.as_int16(samples))
        (folder / "wav.scp").write_text("".join(f"{n} {n}.wav\n" for n in range(len(clips))))
        command = [
            sys.executable,
            *["-m", "voxkernel", "features", ".", "-o", "ours.ark", "--kind", "plp", "--jobs", "1"],
        ]

        def check(*_):
            ours = dict(kaldiio.load_ark(str(folder / "ours.ark")))
            for key, expected in kaldiio.load_ark(str(folder / "theirs.ark")):
                sound = expected[:, 0] > 0  # Kaldi's PLP of digital silence is not a number
                assert_allclose(ours[key][sound], expected[sound], atol=0.02)

        yield compare(
            "`features --kind plp`, whole process",
            "Kaldi",
            lambda: kaldi.call(folder, "compute-plp-feats", "--dither=0", "scp:wav.scp", "ark:theirs.ark"),
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True),
            check=check,
            target=1,
            repeats=2,
        ).noting(SECONDS)
