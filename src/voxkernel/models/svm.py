"""One target class against a fixed background: a C-SVM on Gram matrices, solved by LIBSVM."""

from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Doubles, Floats, Indices, Mask, Vector, Vectors
from voxkernel.errors import CorpusTooSmall

TOLERANCE = 1e-4  # on the optimality conditions, in units of the margin
GROWTH = 256  # background vectors that join the working set at a time


class Solution(NamedTuple):
    """The decision value of x is own . K(own vectors, x) + background . K(background, x) + bias."""

    own: Doubles  # (P,), none negative
    background: Doubles  # (B,), none positive and most 0
    bias: float


def solve(
    background_gram: Floats, cross: Floats, own: Floats, c: float, *, leave_out: Indices | Mask | None = None
) -> Solution:
    """Train on the kernel of B background vectors (B, B), of P targets with them (P, B), and (P, P).

    `leave_out` picks background vectors to ignore, such as a cohort speaker's own. Few of the rest
    end as support vectors, so LIBSVM sees only a working set, which grows until every vector outside
    it is beyond the margin. That is the whole problem's optimum, and the big matrix is never copied.
    """
    waiting = np.ones(len(background_gram), bool)
    if leave_out is not None:
        waiting[leave_out] = False
    if not waiting.any():
        raise CorpusTooSmall("An SVM needs recordings of other speakers as its background. Add speakers.")
    working, values = np.empty(0, np.intp), cross.mean(axis=0)
    while True:
        candidates = np.flatnonzero(waiting)
        joining = candidates[np.argsort(-values[candidates], kind="stable")[: max(GROWTH, len(working) // 2)]]
        working, waiting[joining] = np.sort(np.concatenate([working, joining])), False
        solution = _solve_on(working, background_gram, cross, own, c)
        values = solution.own @ cross + _combine(solution.background, background_gram) + solution.bias
        if not (values[waiting] > TOLERANCE - 1).any():
            return solution


def fold(solution: Solution, own: Vectors, background: Vectors) -> Vector:
    """The w (D,) of a linear kernel's solution, whose decision value is then w . x + bias."""
    return np.asarray(solution.own @ own + _combine(solution.background, background), np.float32)


def _solve_on(working: Indices, background_gram: Floats, cross: Floats, own: Floats, c: float) -> Solution:
    from sklearn.svm import SVC

    targets = len(own)
    gram = np.empty((targets + len(working),) * 2)
    gram[:targets, :targets] = own
    gram[:targets, targets:] = cross[:, working]
    gram[targets:, :targets] = cross[:, working].T
    gram[targets:, targets:] = background_gram[np.ix_(working, working)]
    # A seed, though unused, keeps scikit-learn from drawing on numpy's global generator.
    svc = SVC(C=c, kernel="precomputed", tol=TOLERANCE, random_state=0)
    svc.fit(gram, np.arange(len(gram)) < targets)
    coefficients, background = np.zeros(len(gram)), np.zeros(len(background_gram))
    coefficients[svc.support_] = svc.dual_coef_[0]
    background[working] = coefficients[targets:]
    return Solution(coefficients[:targets], background, float(svc.intercept_[0]))


def _combine(coefficients: Doubles, rows: Floats) -> Doubles:
    """`coefficients @ rows`, reading only the rows that count, a cache's worth at a time."""
    used, total = np.flatnonzero(coefficients), np.zeros(rows.shape[1])
    step = max(4, 2**16 // rows.shape[1])
    for start in range(0, len(used), step):
        chunk = used[start : start + step]
        total += coefficients[chunk].astype(rows.dtype) @ rows[chunk]
    return total
