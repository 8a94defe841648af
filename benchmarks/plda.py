"""PLDA scores of a million trials, between vectors of 200 numbers."""

import tempfile
from dataclasses import replace
from pathlib import Path

import kaldiio
import numpy as np

from benchmarks import kaldi, kaldi_files
from benchmarks.harness import compare, cpu_seconds
from voxkernel.embedders.space import VectorSum
from voxkernel.models.plda import Plda
from voxkernel.verifiers.plda import PldaVerifier, PldaVoiceprint

SIDE, DIMENSIONS = 1000, 200


def run():
    """Kaldi's time to read and write the lists, which it needs for vectors of one number, is not counted."""
    rng = np.random.default_rng(0)
    between = np.sort(rng.gamma(2, 1, DIMENSIONS))[::-1]
    plda = Plda(np.zeros(DIMENSIONS), np.linalg.qr(rng.normal(size=(DIMENSIONS, DIMENSIONS)))[0], between)
    means, tests = rng.normal(size=(2, SIDE, DIMENSIONS)).astype(np.float32)
    counts, pairs = rng.integers(1, 5, SIDE), np.indices((SIDE, SIDE)).reshape(2, -1).T
    voiceprints = [PldaVoiceprint(mean * count, count) for mean, count in zip(means, counts, strict=True)]
    observations = [VectorSum(test, 1.0) for test in tests]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "trials").write_text("".join(f"{model} {test}\n" for model, test in pairs.tolist()))
        (folder / "counts").write_text("".join(f"{model} {count}\n" for model, count in enumerate(counts)))

        def prepare(size):
            cut = Plda(plda.mean[:size], plda.transform[:size, :size], between[:size])
            (folder / "plda").write_text(kaldi_files.plda_text(cut))
            for side, rows in ("models", means), ("tests", tests):
                kaldiio.save_ark(str(folder / side), {str(at): row[:size] for at, row in enumerate(rows)})

        def theirs():
            options = "--normalize-length=false", "--num-utts=ark:counts"
            kaldi.call(
                folder, "ivector-plda-scoring", *options, "plda", "ark:models", "ark:tests", "trials", "out"
            )

        def ours():
            return PldaVerifier(None, plda).score(voiceprints, observations, pairs)

        def check(found, _):
            np.testing.assert_allclose(found, np.loadtxt(folder / "out", usecols=2), atol=1e-3)

        prepare(DIMENSIONS)
        result = compare("PLDA, a million trials", "Kaldi", theirs, ours, check=check, target=10, repeats=1)
        prepare(1)
        yield replace(result, peer_seconds=result.peer_seconds - cpu_seconds(theirs))
