"""Linear calibration and fusion by prior-weighted logistic regression (Brümmer et al., 2007)."""

import math

import numpy as np

from voxkernel.arrays import Doubles, Floats, Mask
from voxkernel.errors import CorpusTooSmall

RIDGE = 1e-5  # on standardised scores; without it, separable classes send the weights to infinity


def fit_logistic(scores: Floats, labels: Mask, *, prior: float) -> tuple[Doubles, float]:
    """Weights (K,) and a bias that make `scores @ weights + bias` a log likelihood ratio.

    `scores` is (N, K). Targets weigh `prior` in all, however many there are, and the prior's log odds are
    not part of the result. Trials with a score that is not finite are left out.
    """
    from sklearn.linear_model import LogisticRegression

    usable = np.isfinite(scores).all(axis=1)
    inputs, truth = scores[usable].astype(np.float64), labels[usable].astype(bool)
    targets, nontargets = int(truth.sum()), int((~truth).sum())
    if not targets or not nontargets:
        raise CorpusTooSmall(
            f"Calibration has {targets} usable target trials and {nontargets} non-target trials. "
            "Give a list with both kinds."
        )
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread[np.ptp(inputs, axis=0) == 0] = 1
    shares = np.where(truth, prior / targets, (1 - prior) / nontargets) / min(prior, 1 - prior)
    solver = LogisticRegression(alpha=RIDGE, solver="newton-cholesky", tol=1e-10)
    solver.fit((inputs - centre) / spread, truth, sample_weight=shares)
    weights = solver.coef_[0] / spread
    return weights, float(solver.intercept_[0] - weights @ centre - math.log(prior / (1 - prior)))
