"""Sliding windows over a value or a flag for each frame."""

import numpy as np

from voxkernel.arrays import Floats, Indices, Mask


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 1e-30))


def smooth(values: Floats) -> Floats:
    """The mean of each frame and its two neighbours, along the first axis."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return np.asarray((padded[:-2] + padded[1:-1] + padded[2:]) / 3)


def window_ranges(values: Floats, length: int) -> Floats:
    """Largest less smallest in each whole window: (T,) -> (T - length + 1,)."""
    high = low = values
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        high, low = np.maximum(high[:-step], high[step:]), np.minimum(low[:-step], low[step:])
        covered += step
    return high - low


def find_runs(mask: Mask) -> Indices:
    """Where each run of set frames starts and stops: (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def widen(mask: Mask, before: int, after: int) -> Mask:
    """Extend each run of set frames."""
    counts = np.cumsum(np.concatenate([np.zeros(after + 1, bool), mask, np.zeros(before, bool)]))
    return counts[before + after + 1 :] > counts[: len(mask)]


def bridge(mask: Mask, gap: int) -> Mask:
    """Fill the gaps of at most `gap` frames between runs."""
    widened = widen(np.concatenate([mask, np.zeros(gap, bool)]), 0, gap)
    return ~widen(~widened, gap, 0)[: len(mask)]


def drop_short(mask: Mask, length: int) -> Mask:
    """Clear the runs of fewer than `length` frames."""
    return ~bridge(np.concatenate([[True], ~mask, [True]]), length - 1)[1:-1]


def best_path(evidence: Floats, switch: float, handicap: float = 0.0) -> Mask:
    """Viterbi with two states: where the second holds, given each step's log odds for it.

    A change of state costs `switch`, and starting or ending in the second state costs `handicap`.
    """
    leads, lead = [], -handicap
    for each in evidence.tolist():
        leads.append(lead := min(max(lead, -switch), switch) + each)
    path = [lead > handicap]
    for lead in reversed(leads[:-1]):
        path.append(lead > switch or (path[-1] and lead >= -switch))
    return np.array(path[::-1])
