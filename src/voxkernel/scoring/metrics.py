"""Detection metrics, each with one exact definition.

A trial is accepted when its score is at least the threshold, and tied scores are never split. Labels are
true for targets. A score of -inf marks unusable audio: it is rejected at every threshold and left out of
Cllr. The hull, its EER and minimum Cllr follow Brümmer & de Villiers (2013), "The BOSARIS toolkit".
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxkernel.arrays import Doubles, Scores
from voxkernel.errors import BadList, BadRequest


@dataclass(frozen=True)
class Cost:
    """A NIST detection cost. With several target priors it is the mean of their normalised costs."""

    p_target: float | tuple[float, ...] = 0.01
    c_miss: float = 1.0
    c_fa: float = 1.0

    def __post_init__(self) -> None:
        valid = self.priors and all(0 < p < 1 for p in self.priors) and self.c_miss > 0
        if not (valid and all(1e-100 < ratio < 1e100 for ratio in self.ratios)):
            raise BadRequest(f"{self}: give target priors between 0 and 1, and finite costs above 0.")

    @cached_property
    def priors(self) -> tuple[float, ...]:
        return tuple(np.atleast_1d(self.p_target).tolist())

    @cached_property
    def ratios(self) -> tuple[float, ...]:
        """How many times more Pfa weighs than Pmiss, for each prior."""
        return tuple(self.c_fa / self.c_miss * (1 - p) / p for p in self.priors)

    @property
    def threshold(self) -> float:
        """The natural-log likelihood ratio at which one decision has the least expected cost."""
        miss, false_accept = np.mean([_weights(ratio) for ratio in self.ratios], axis=0)
        return math.log(false_accept / miss)


COSTS = {
    "sre08": Cost(0.01, c_miss=10.0),
    "sre10": Cost(0.001),
    "sre16": Cost((0.01, 0.005)),
    "sre21": Cost((0.01, 0.05)),
    "voxceleb": Cost(0.01),
    "voxsrc": Cost(0.05),
}
DEFAULT_COST = COSTS["voxceleb"]


def as_cost(cost: Cost | str) -> Cost:
    """A cost from a preset's name, or from the text "PTAR" or "PTAR,CMISS,CFA"."""
    if isinstance(cost, Cost):
        return cost
    if preset := COSTS.get(cost.strip().lower()):
        return preset
    try:
        numbers = [float(part) for part in cost.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3):
        raise BadRequest(
            f"{cost!r} is not a cost. Give one of {', '.join(COSTS)}, "
            "or your own as PTAR or PTAR,CMISS,CFA (such as 0.01,10,1)."
        )
    return Cost(*numbers)


def _weights(ratio: float) -> tuple[float, float]:
    """The weights of Pmiss and Pfa, scaled so that the better of accept-all and reject-all costs 1."""
    return max(1.0, 1 / ratio), max(1.0, ratio)


class Errors(NamedTuple):
    """Error rates at a series of thresholds, from the lowest."""

    miss: Doubles
    false_accept: Doubles


@dataclass(frozen=True, eq=False)
class Roc:
    """Trials counted in B bins of rising score. No threshold inside a bin beats those at its edges."""

    targets: Doubles  # (B,)
    nontargets: Doubles  # (B,)
    unusable_targets: float = 0
    unusable_nontargets: float = 0

    def errors(self) -> Errors:
        """Rates (B + 1,) at each bin's lower edge, then for reject-all."""
        missed = self.unusable_targets + np.append(0, np.cumsum(self.targets))
        passed = np.append(np.cumsum(self.nontargets[::-1])[::-1], 0)
        return Errors(missed / missed[-1], passed / (passed[0] + self.unusable_nontargets))

    def hull(self) -> Roc:
        """The convex hull: bins pooled by PAV until the share of targets rises with the score."""
        from scipy.optimize import isotonic_regression

        sizes = self.targets + self.nontargets
        used = np.flatnonzero(sizes)
        starts = used[isotonic_regression(self.targets[used] / sizes[used], weights=sizes[used]).blocks[:-1]]
        targets, nontargets = np.add.reduceat(self.targets, starts), np.add.reduceat(self.nontargets, starts)
        return Roc(targets, nontargets, self.unusable_targets, self.unusable_nontargets)

    def eer(self) -> float:
        """Where the line through the operating points meets Pmiss = Pfa."""
        miss, false_accept = self.errors()
        return float(np.interp(0, miss - false_accept, miss))

    def min_dcf(self, cost: Cost) -> float:
        """The normalised cost at the best threshold for each prior."""
        rates = np.stack(self.errors())
        return float(np.mean([(_weights(ratio) @ rates).min() for ratio in cost.ratios]))

    def cllr(self) -> float:
        """Cllr if each bin scored its own likelihood ratio: on the hull, this is minimum Cllr."""
        shares = np.stack([self.targets / self.targets.sum(), self.nontargets / self.nontargets.sum()])
        odds = np.divide(shares.sum(axis=0), shares, out=np.ones_like(shares), where=shares > 0)
        return float((shares * np.log2(odds)).sum() / 2)


@dataclass(frozen=True, eq=False)
class Detection:
    """The usable scores of each class, sorted once for every metric."""

    targets: Scores
    nontargets: Scores
    unusable_targets: int
    unusable_nontargets: int

    @classmethod
    def of(cls, scores: ArrayLike, labels: ArrayLike) -> Detection:
        values, truth = np.asarray(scores, dtype=np.float64), np.asarray(labels)
        if values.ndim != 1 or values.shape != truth.shape:
            raise BadList(f"Scores {values.shape} and labels {truth.shape} must have one entry a trial.")
        if truth.dtype != bool and not np.isin(truth, (0, 1)).all():
            raise BadList("Labels must be True or 1 for targets, and False or 0 for non-targets.")
        truth = truth.astype(bool, copy=False)
        targets, unusable_targets = _sort_usable(values[truth], "target")
        nontargets, unusable_nontargets = _sort_usable(values[~truth], "non-target")
        return cls(targets, nontargets, unusable_targets, unusable_nontargets)

    def edges(self) -> Scores:
        """The thresholds that matter: a new bin starts at each distinct target score."""
        distinct: Scores = self.targets[np.append(True, self.targets[1:] > self.targets[:-1])]
        return distinct

    def roc(self) -> Roc:
        edges = self.edges()
        targets, nontargets = (
            np.diff(np.searchsorted(scores, edges), prepend=0, append=len(scores)).astype(np.float64)
            for scores in (self.targets, self.nontargets)
        )
        return Roc(targets, nontargets, self.unusable_targets, self.unusable_nontargets)

    def errors(self, thresholds: ArrayLike) -> Errors:
        at = np.asarray(thresholds, dtype=np.float64)
        missed = self.unusable_targets + np.searchsorted(self.targets, at)
        passed = len(self.nontargets) - np.searchsorted(self.nontargets, at)
        return Errors(
            missed / (len(self.targets) + self.unusable_targets),
            passed / (len(self.nontargets) + self.unusable_nontargets),
        )

    def act_dcf(self, cost: Cost) -> float:
        """The normalised cost at each prior's Bayes threshold."""
        return actual_cost(self.errors(np.log(cost.ratios)), cost)

    def cllr(self) -> float:
        return float((log_loss(self.targets).mean() + log_loss(-self.nontargets).mean()) / 2)


def actual_cost(errors: Errors, cost: Cost) -> float:
    """The mean normalised cost, given the error rates at each prior's Bayes threshold."""
    miss, false_accept = np.transpose([_weights(ratio) for ratio in cost.ratios])
    return float(np.mean(miss * errors.miss + false_accept * errors.false_accept))


def log_loss(scores: Scores) -> Doubles:
    """Bits lost on targets that get these log likelihood ratios; negate them for non-targets."""
    bits: Doubles = np.logaddexp(0, -scores) / math.log(2)
    return bits


def _sort_usable(scores: Scores, kind: str) -> tuple[Scores, int]:
    scores.sort()  # the caller's own copy; NaN goes last
    unusable = int(np.searchsorted(scores, -np.inf, side="right"))
    if unusable == len(scores):
        raise BadList(f"There are no usable {kind} trials. Error rates need both targets and non-targets.")
    if not np.isfinite(scores[-1]):
        raise BadList(f"A {kind} score is {scores[-1]}. Give a number, or -inf for unusable audio.")
    return scores[unusable:], unusable


def eer(scores: ArrayLike, labels: ArrayLike) -> float:
    """The equal error rate on the ROC convex hull, as a fraction."""
    return Detection.of(scores, labels).roc().hull().eer()


def min_dcf(scores: ArrayLike, labels: ArrayLike, cost: Cost = DEFAULT_COST) -> float:
    """The normalised detection cost at the best threshold."""
    return Detection.of(scores, labels).roc().min_dcf(cost)


def act_dcf(scores: ArrayLike, labels: ArrayLike, cost: Cost = DEFAULT_COST) -> float:
    """The normalised detection cost of log likelihood ratios at the Bayes threshold; may exceed 1."""
    return Detection.of(scores, labels).act_dcf(cost)


def cllr(scores: ArrayLike, labels: ArrayLike) -> float:
    """The cost of natural-log likelihood ratios, in bits; all-zero scores give 1."""
    return Detection.of(scores, labels).cllr()


def min_cllr(scores: ArrayLike, labels: ArrayLike) -> float:
    """Cllr after the best monotonic calibration, with tied scores pooled."""
    return Detection.of(scores, labels).roc().hull().cllr()
