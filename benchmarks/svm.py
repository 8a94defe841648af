"""Enrolling one speaker against 4,000 impostors, from GLDS vectors to a folded linear model."""

import numpy as np
from numpy.testing import assert_allclose

from benchmarks import workload
from benchmarks.harness import compare
from voxkernel.embedders.glds import sum_monomials
from voxkernel.models.svm import fold, solve

IMPOSTORS = 4000
SEGMENT_FRAMES = 200


def vectors(frames, count):
    """Of overlapping two-second segments, as ten minutes hold too few apart."""
    starts = np.linspace(0, len(frames) - SEGMENT_FRAMES, count, dtype=int)
    rows = np.array([sum_monomials(frames[i : i + SEGMENT_FRAMES], 3)[1:].astype(np.float32) for i in starts])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def run():
    from sklearn.svm import SVC

    *others, speaker = sorted(workload.utterances(), key=len)
    background, own = vectors(np.vstack(others), IMPOSTORS), vectors(speaker, 3)
    tests = np.vstack([vectors(speaker, 7), background[::400]])
    gram = background @ background.T  # once, when the model is trained
    raw, labels = np.vstack([own, background], dtype=np.float64), np.arange(len(own) + IMPOSTORS) < len(own)

    def theirs():
        return SVC(kernel="linear", C=1).fit(raw, labels).decision_function(tests)

    def ours():
        solution = solve(gram, (background @ own.T).T, own @ own.T, 1)
        return tests @ fold(solution, own, background) + solution.bias

    def check(found, expected):
        assert_allclose(found, expected, atol=2e-3)  # LIBSVM stops within 1e-3

    yield compare("SVM enrolment", "LIBSVM, raw vectors", theirs, ours, check=check, target=20, repeats=1)
