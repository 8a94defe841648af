"""EER, minDCF and minCllr of ten million trials."""

import math
from functools import partial

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.harness import compare
from voxkernel.scoring.metrics import Cost, Detection

TRIALS = 10_000_000
PRIOR = 0.01


def ours(scores, labels):
    hull = Detection.of(scores, labels).roc().hull()
    return hull.eer(), hull.min_dcf(Cost(PRIOR)), hull.cllr()


def theirs(scores, labels):
    from llreval.cllr import min_cllr
    from llreval.pav_rocch import PAV, ROCCH

    pav = PAV(scores, labels)
    hull = ROCCH(pav)
    return hull.EER(), hull.Bayes_error_rate(math.log(PRIOR / (1 - PRIOR))) / PRIOR, min_cllr(pav)


def run():
    rng = np.random.default_rng(0)
    for share in 0.01, 0.5:  # as in NIST's lists, and as in VoxCeleb's
        labels = rng.random(TRIALS) < share
        scores = rng.normal(size=TRIALS) + 3 * labels
        yield compare(
            f"metrics, 10 million trials, {share:.0%} targets",
            "llreval",
            partial(theirs, scores, labels.astype(np.int64)),
            partial(ours, scores, labels),
            check=partial(assert_allclose, rtol=1e-4),
            target=2,
            repeats=2,
        )
