"""The upper tail of a score distribution whose place and width depend on each trial's covariates."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Scores

_MOST_FITTED = 200_000
_FEWEST_BEYOND = 5  # scores that must lie past a quantile for it to be believed
_RATES = np.concatenate([[0.9999, 0.999, 0.99, 0.95], np.arange(0.9, 0.15, -0.1), np.logspace(-1, -12, 56)])
_PRIOR_TRIALS = 2.0  # pulls covariate weights toward zero when trials are few


@stored("tail")
@dataclass(frozen=True, eq=False)
class Tail:
    """P(score > location + scale * level) = rate, for a table of levels shared by all trials.

    Location and scale are a pair of quantile regressions (Koenker & Bassett 1978), so they follow
    the part of the distribution that decides errors, not its bulk.
    """

    anchors: tuple[float, float]  # the rates at which the regressions were fitted
    location: Doubles  # (F,) weights of the covariates
    log_scale: Doubles  # (F,)
    rates: Doubles  # falling
    levels: Doubles  # rising

    def score_at(self, rate: float | Doubles, covariates: Doubles) -> Scores:
        """For each row of covariates (N, F), the score that is exceeded at `rate`."""
        level = np.interp(-np.log(rate), -np.log(self.rates), self.levels)
        return np.asarray(covariates @ self.location + level * np.exp(covariates @ self.log_scale))

    def rate_above(self, scores: Scores, covariates: Doubles) -> Doubles:
        return np.exp(np.interp(self.standardize(scores, covariates), self.levels, np.log(self.rates)))

    def tabulated(self, scores: Scores, covariates: Doubles) -> Tail:
        """The same dependence on the covariates, with the levels of these scores.

        Past the outer anchor few speakers decide the shape, so it is never taken as lighter than
        a Gaussian's; past the data it is continued as an exponential, which is heavier still.
        """
        standard = self.standardize(scores, covariates)
        rates = _RATES[min(self.anchors[1], _FEWEST_BEYOND / len(scores)) <= _RATES * 1.001]
        inner, outer = np.quantile(standard, 1 - np.array(self.anchors))
        deviates = np.array([NormalDist().inv_cdf(1 - rate) for rate in (*self.anchors, *rates)])
        spread = max(outer - inner, 1e-6) / (deviates[1] - deviates[0])
        gaussian = np.where(rates < self.anchors[1], outer + spread * (deviates[2:] - deviates[1]), -np.inf)
        levels = np.maximum(np.quantile(standard, 1 - rates), gaussian)
        beyond = levels[-1] + spread / deviates[-1] * np.log(rates[-1] / _RATES[len(rates) :])
        strictly = 1e-9 * np.arange(len(_RATES))
        return replace(self, rates=_RATES, levels=np.concatenate([levels, beyond]) + strictly)

    def standardize(self, scores: Scores, covariates: Doubles) -> Doubles:
        return np.asarray((scores - covariates @ self.location) * np.exp(-(covariates @ self.log_scale)))


def fit_tail(scores: Scores, covariates: Doubles, anchors: tuple[float, float]) -> Tail:
    """Fit to scores (N,) with covariates (N, F), of which the first is the constant 1."""
    from scipy.optimize import minimize

    unit = max(float(scores.std()), 1e-9)
    step = 1 + len(scores) // _MOST_FITTED
    sample, design = scores[::step] / unit, covariates[::step]
    inner, outer = np.quantile(sample, 1 - np.array(anchors))
    start = np.zeros((2, design.shape[1]))
    start[:, 0] = inner, np.log(max(outer - inner, 1e-3))
    fitted = minimize(_pinball, start.ravel(), (sample, design, anchors), method="L-BFGS-B", jac=True)
    location, log_scale = fitted.x.reshape(2, -1)
    log_scale[0] += np.log(unit)
    return Tail(anchors, location * unit, log_scale, _RATES, _RATES).tabulated(scores, covariates)


def _pinball(
    flat: Doubles, scores: Scores, design: Doubles, anchors: tuple[float, float]
) -> tuple[float, Doubles]:
    """The quantile loss at both anchors with a small ridge, and its gradient."""
    weights = flat.reshape(2, -1)
    location, scale = design @ weights[0], np.exp(np.clip(design @ weights[1], -20, 20))
    residuals = np.stack([scores - location, scores - location - scale])
    rates = np.array(anchors)[:, None]
    slopes = ((residuals > 0) - rates) / np.sqrt(rates) / len(scores)
    ridge = _PRIOR_TRIALS / len(scores) * weights * (np.arange(design.shape[1]) > 0)
    gradient = 2 * ridge - np.stack([slopes.sum(axis=0), slopes[1] * scale]) @ design
    return float((slopes * residuals).sum() + (ridge * weights).sum()), gradient.ravel()
