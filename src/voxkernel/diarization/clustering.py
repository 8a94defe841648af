"""A talker for each row of a track: cut it where the voice changes, cluster the pieces, and cut again."""

from collections.abc import Callable
from itertools import batched

import numpy as np

from voxkernel.arrays import Floats, Indices, numbered
from voxkernel.diarization.space import TalkerSpace, turn_weights

# Costs and thresholds are log likelihood ratios, chosen on simulated meetings of held-out speakers.
SAME_TALKER = 3.0
_SECOND_TALKER = -9.0  # a monologue has no other voice to set its own changes against, so a split needs more
_CUT, _SWITCH = 2.0, 12.0  # the cost of a change of talker: in the first cutting, and in the later ones
_PAUSE_DISCOUNT, _FULL_PAUSE_FRAMES = 0.7, 25  # a change costs so much less at a pause
_LONGEST_PIECE = 60  # rows
_LEAST_TALK, _ENOUGH_TALK = 6, 20  # rows; a smaller cluster is mostly two people at once,
_UNLIKE = -5.0  # unless it is this unlike every other
_AT_ONCE = 300  # pieces; more are clustered in batches, and then the batches' clusters are
_ROUNDS = 2


def label_rows(
    space: TalkerSpace, rows: Floats, pauses: Indices, *, same: float = SAME_TALKER, count: int | None = None
) -> Indices:
    """Each row's talker, from 0. `pauses` has the quiet frames before each row.

    Clusters join while their likelihood ratio is over `same` or, with a `count`, until so many are left.
    """
    rows = rows - rows.mean(axis=0)
    costs = 1 - _PAUSE_DISCOUNT * np.minimum(pauses / _FULL_PAUSE_FRAMES, 1)
    edges = cut(space, rows, _CUT * costs)
    for _ in range(_ROUNDS):
        lengths = np.diff(edges)
        weights = turn_weights(lengths.astype(float))
        sums: Floats = np.add.reduceat(rows, edges[:-1]) * (weights / lengths)[:, None]
        talkers = _cluster(space, weights, sums, same)
        weights, sums = _people(space, np.bincount(talkers, lengths), *_totals(talkers, weights, sums))
        if count:
            weights, sums = _totals(_join(space, weights, sums, -np.inf, count), weights, sums)
        elif same <= SAME_TALKER and _is_monologue(space, weights, sums):
            return np.zeros(len(rows), np.intp)
        labels = best_talkers(space.row_scores(rows, weights, sums), _SWITCH * costs)
        edges = runs_of(labels)
    return numbered(labels.tolist())


def runs_of(labels: Indices) -> Indices:
    """Where each run of one label starts, and then where the last one stops."""
    return np.concatenate([[0], np.flatnonzero(np.diff(labels)) + 1, [len(labels)]])


def cut(space: TalkerSpace, rows: Floats, costs: Floats) -> Indices:
    """The edges of the likeliest pieces of one voice each (optimal partitioning, Jackson et al. 2005)."""
    sums = np.cumsum(np.pad(rows, ((1, 0), (0, 0))), axis=0, dtype=np.float64)
    spread = space.variances * np.arange(_LONGEST_PIECE, 0, -1)[:, None]
    gains, fixed = space.variances / (1 + spread) / 2, np.log1p(spread).sum(axis=1) / 2  # of `evidence`
    best, starts = np.zeros(len(rows) + 1), np.zeros(len(rows) + 1, np.intp)
    for stop in range(1, len(rows) + 1):
        first = max(stop - _LONGEST_PIECE, 0)
        evidence = np.vecdot((sums[stop] - sums[first:stop]) ** 2, gains[first - stop :])
        totals = best[first:stop] + evidence - fixed[first - stop :] - costs[first:stop]
        best[stop], starts[stop] = totals.max(), first + totals.argmax()
    edges = [len(rows)]
    while edges[-1]:
        edges.append(int(starts[edges[-1]]))
    return np.array(edges[::-1])


def best_talkers(scores: Floats, costs: Floats) -> Indices:
    """Viterbi over (rows, talkers), where a change just before a row has that row's cost."""
    leads, lead = np.empty_like(scores), np.zeros(scores.shape[1])
    for row, cost in enumerate(costs.tolist()):
        lead = np.maximum(lead, -cost) + scores[row]
        leads[row] = lead = lead - lead.max()
    labels = leads.argmax(axis=1)
    for row in range(len(labels) - 2, -1, -1):
        if leads[row, labels[row + 1]] >= -costs[row + 1]:
            labels[row] = labels[row + 1]
    return np.asarray(labels)


def agglomerate(
    size: int,
    likeness: Callable[[int], Floats],
    join: Callable[[int, int], None],
    same: float,
    least: int = 1,
) -> Indices:
    """Each item's cluster, after joining the most alike until none is over `same`, or `least` are left.

    `likeness(i)` is item i's to every item, and `join(i, j)` adds item j to item i.
    """
    table, owners = np.array([likeness(item) for item in range(size)]), np.arange(size)
    np.fill_diagonal(table, -np.inf)
    for _ in range(size - least):
        kept, gone = divmod(int(table.argmax()), size)
        if table[kept, gone] <= same:
            break
        join(kept, gone)
        owners[owners == gone] = kept
        table[kept] = table[:, kept] = np.where(owners == np.arange(size), likeness(kept), -np.inf)
        table[gone] = table[:, gone] = table[kept, kept] = -np.inf
    return numbered(owners.tolist())


def _people(space: TalkerSpace, talk: Floats, weights: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """The clusters that are somebody's. `talk` counts their rows."""
    large = talk >= min(_ENOUGH_TALK, float(talk.max()))
    kept = large.copy()
    for small in np.flatnonzero(~large & (talk >= _LEAST_TALK)).tolist():
        kept[small] = space.joining(weights, sums, small)[large].max() < _UNLIKE
    return weights[kept], sums[kept]


def _is_monologue(space: TalkerSpace, weights: Floats, sums: Floats) -> bool:
    others = (space.joining(weights, sums, one)[:one] for one in range(len(weights)))
    return all((each > _SECOND_TALKER).all() for each in others)


def _cluster(space: TalkerSpace, weights: Floats, sums: Floats, same: float) -> Indices:
    talkers = np.zeros(0, np.intp)
    for batch in map(list, batched(range(len(weights)), _AT_ONCE, strict=False)):
        found = _join(space, weights[batch], sums[batch], same)
        talkers = np.append(talkers, found + talkers.max(initial=-1) + 1)
    return _join(space, *_totals(talkers, weights, sums), same)[talkers]


def _join(space: TalkerSpace, weights: Floats, sums: Floats, same: float, least: int = 1) -> Indices:
    weights, sums = weights.copy(), sums.copy()

    def join(kept: int, gone: int) -> None:
        weights[kept] += weights[gone]
        sums[kept] += sums[gone]

    return agglomerate(len(weights), lambda one: space.joining(weights, sums, one), join, same, least)


def _totals(talkers: Indices, weights: Floats, sums: Floats) -> tuple[Floats, Floats]:
    totals = np.zeros((talkers.max() + 1, sums.shape[1]))
    np.add.at(totals, talkers, sums)
    return np.bincount(talkers, weights), totals
