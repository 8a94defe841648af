"""The 20,824 summed monomials of 48 features."""

from functools import partial

import numpy as np
from numpy.testing import assert_allclose

from benchmarks import workload
from benchmarks.harness import compare
from voxkernel.embedders.glds import sum_monomials

PEER_BLOCK_FRAMES = 256


def run():
    from sklearn.preprocessing import PolynomialFeatures

    utterances = workload.utterances()[:12]
    expand = PolynomialFeatures(3).fit(utterances[0]).transform

    def expanded(frames):
        blocks = np.split(frames, range(PEER_BLOCK_FRAMES, len(frames), PEER_BLOCK_FRAMES))
        return sum(expand(block).sum(axis=0) for block in blocks)

    seconds = workload.seconds(utterances)
    yield compare(
        "GLDS, order 3",
        "scikit-learn",
        lambda: [expanded(frames) for frames in utterances],
        lambda: [sum_monomials(frames, 3) for frames in utterances],
        check=partial(assert_allclose, rtol=1e-4, atol=0.01),
        target=12,
        repeats=3,
    ).noting(seconds, flops=100 * seconds * 2 * 20825)
