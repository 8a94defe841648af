"""Confidence intervals that resample speakers, because trials that share a speaker are not independent.

Both sides of a trial are resampled: a trial between two speakers counts as often as the product of the
times that each was drawn (the pigeonhole bootstrap; Owen, 2007).
"""

from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Doubles, Mask, Pairs, Scores
from voxkernel.scoring.metrics import Cost, Detection, Errors, Roc, actual_cost, log_loss

LEVEL = 0.95
SEED = 0
MIN_SPEAKERS = 5
METRICS = ("eer", "min_dcf", "act_dcf", "cllr", "min_cllr")


def link_speakers(sides: Pairs, same: Pairs) -> Pairs:
    """Number the speakers of `sides` (N, 2), given pairs of items that are known to be the `same` one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = max(sides.max(), same.max(initial=0)) + 1
    links = coo_array((np.ones(len(same)), tuple(same.T)), shape=(size, size))
    speakers: Pairs = connected_components(links, directed=False)[1].astype(np.intp)[sides]
    return speakers


def intervals(scores: Scores, labels: Mask, speakers: Pairs, cost: Cost) -> dict[str, tuple[float, float]]:
    """Each metric's 95% interval; none if too few speakers have target trials. `speakers` is (N, 2)."""
    if len(np.unique(speakers[labels, 0])) < MIN_SPEAKERS:
        return {}
    tally = Tally.of(scores, labels, speakers, cost)
    count, rng = tally.meetings.max() + 1, np.random.default_rng(SEED)
    rounds = int(np.clip(30_000_000 // len(scores), 200, 1000))
    drawn = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(rounds))
    figures = [result for times in drawn if (result := tally.metrics(times.astype(np.float64)))]
    low, high = np.quantile(figures, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).tolist()
    return {name: (low[n], high[n]) for n, name in enumerate(METRICS)}


@dataclass(frozen=True, eq=False)
class Tally:
    """Trials counted by score bin for each pair of speakers, so that a resample needs no sort."""

    meetings: Pairs  # (P, 2): the pairs of speakers that meet in trials
    counts: Doubles  # sparse (2 (B + 1), P): non-targets, then targets; bin 0 is for unusable trials
    losses: Doubles  # (2, P): the summed log loss of non-targets, and of targets
    passing: list[int]  # for each of the cost's priors, the first of the B bins that is accepted
    cost: Cost

    @classmethod
    def of(cls, scores: Scores, labels: Mask, speakers: Pairs, cost: Cost) -> Tally:
        from scipy.sparse import csc_array

        numbered = np.unique(speakers, return_inverse=True)[1].reshape(-1, 2)
        size = numbered.max() + 1
        met, meeting = np.unique(numbered[:, 0] * size + numbered[:, 1], return_inverse=True)
        thresholds = np.log(cost.ratios)
        edges = np.union1d(Detection.of(scores, labels).edges(), thresholds)
        usable = np.isfinite(scores)
        rows = labels * (len(edges) + 2) + usable * (np.searchsorted(edges, scores, side="right") + 1)
        counts = csc_array((np.ones(len(rows)), (rows, meeting)), shape=(2 * len(edges) + 4, len(met)))
        lost = np.where(usable, log_loss(np.where(labels, scores, -scores)), 0)
        losses = np.bincount(labels * len(met) + meeting, lost, 2 * len(met)).reshape(2, -1)
        passing = (np.searchsorted(edges, thresholds) + 1).tolist()
        return cls(np.column_stack(np.divmod(met, size)), counts, losses.astype(np.float64), passing, cost)

    def metrics(self, times: Doubles) -> tuple[float, ...] | None:
        """METRICS if each speaker were there so many times; None if that leaves one class."""
        left, right = self.meetings.T
        weights = times[left] * np.where(left == right, 1, times[right])
        counts = (self.counts @ weights).reshape(2, -1)
        usable = counts[:, 1:].sum(axis=1)
        if not usable.all():
            return None
        roc = Roc(counts[1, 1:], counts[0, 1:], counts[1, 0], counts[0, 0])
        hull, at_thresholds = roc.hull(), Errors(*(rates[self.passing] for rates in roc.errors()))
        cllr = float(np.mean(self.losses @ weights / usable))
        return hull.eer(), hull.min_dcf(self.cost), actual_cost(at_thresholds, self.cost), cllr, hull.cllr()
