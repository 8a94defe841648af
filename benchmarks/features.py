"""PLP and MFCC from WAV files to a Kaldi archive, and warping against the PLP that it follows."""

import tempfile
from dataclasses import replace
from pathlib import Path

import kaldiio
import numpy as np
from numpy.testing import assert_allclose
from scipy.io import wavfile
from scipy.special import ndtri

from benchmarks import kaldi, workload
from benchmarks.harness import compare
from tools import voices
from voxkernel.frontend.cepstra import append_deltas
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.warping import warp


def run():
    yield warping()
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{i}.wav") for i in range(len(workload.clips()))]
        for path, samples in zip(paths, workload.clips(), strict=True):
            voices.write(path, samples)
        Path(name, "wav.scp").write_text("".join(f"{path.stem} {path.name}\n" for path in paths))
        for kind in "plp", "mfcc":
            yield cepstra(kind, Path(name), paths)


def cepstra(kind, folder, paths):
    frontend, program = FrontEnd(kind=kind), f"compute-{kind}-feats"

    def theirs():
        kaldi.call(folder, program, "--dither=0", "scp:wav.scp", "ark:theirs.ark")
        return folder / "theirs.ark"

    def ours():
        rows = {path.stem: frontend.static(wavfile.read(path)[1] * np.float32(2**-15)) for path in paths}
        kaldiio.save_ark(str(folder / "ours.ark"), rows)
        return folder / "ours.ark"

    def check(*archives):
        found, expected = (np.vstack([rows for _, rows in kaldiio.load_ark(str(path))]) for path in archives)
        sound = expected[:, 0] > 0  # Kaldi's PLP of digital silence is not a number
        assert_allclose(found[sound], np.roll(expected[sound], -1, axis=1), atol=0.02)

    result = compare(f"{kind.upper()}, WAV to archive", "Kaldi", theirs, ours, check=check, target=3)
    working = result.peer_seconds - kaldi.start_up_seconds(program)
    return replace(result, peer_seconds=working).noting(workload.SECONDS)


def warping():
    frontend = FrontEnd(kind="plp", cepstra=15)
    features = [append_deltas(frontend.static(samples), 2) for samples in workload.clips()]

    def check(warped, _):
        for frames, found in zip(features, warped, strict=True):
            window = frames[:301]
            middle = len(window) // 2
            rank = (window < window[middle]).sum(axis=0)
            assert_allclose(found[middle], ndtri((rank + 0.5) / len(window)), atol=1e-6)

    return compare(
        "warping, 48 features",
        "voxkernel's PLP",
        lambda: [frontend.static(samples) for samples in workload.clips()],
        lambda: [warp(frames) for frames in features],
        check=check,
        target=1,
    ).noting(workload.seconds(features))
