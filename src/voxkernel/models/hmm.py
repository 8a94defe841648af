"""Left-to-right hidden Markov models of one word or phrase, whose states are adapted from a mixture.

Staying in a state and moving to the next cost the same, so tempo does not matter. Leaving a state
out costs SKIP_COST, so that a sequence with fewer frames than there are states still has a path.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.compiling import compiled
from voxkernel.models.gmm import DiagGmm, Stats, accumulate, log_likelihoods, map_adapt

SKIP_COST = 20.0  # in nats
_ROUNDS = 3  # of alignment and estimation


@stored("hmm")
@dataclass(frozen=True, eq=False)
class Hmm:
    states: tuple[DiagGmm, ...]


@stored("hmm-stats")
@dataclass(frozen=True, eq=False)
class HmmStats:
    """Each state's sums. All are gathered under the one prior, so they add however the model moves."""

    states: tuple[Stats, ...]

    def __add__(self, other: HmmStats) -> HmmStats:
        return HmmStats(tuple(a + b for a, b in zip(self.states, other.states, strict=True)))

    def __mul__(self, weight: float) -> HmmStats:
        return HmmStats(tuple(state * weight for state in self.states))


@stored("hmm-relevance")
@dataclass(frozen=True)
class Relevance:
    """How many frames the prior is worth. Variances stay the prior's if theirs is None."""

    means: float
    variances: float | None = None


def decode(hmm: Hmm, frames: Frames) -> tuple[float, Indices]:
    """The best path's log likelihood for a frame, and its state at each frame (T,)."""
    total, path = viterbi(np.stack([log_likelihoods(state, frames) for state in hmm.states], axis=1))
    return total / len(frames), path


def viterbi(scores: Doubles) -> tuple[float, Indices]:
    """The best total of log likelihoods (T, S) from the first state to the last, and its states (T,)."""
    if scores.ndim != 2 or not scores.size or not np.isfinite(scores).all():
        raise ValueError(f"scores are a finite, non-empty (frames, states) array; got {scores.shape}")
    return _viterbi(np.ascontiguousarray(scores, np.float64))


def accumulate_states(prior: DiagGmm, frames: Frames, path: Indices, states: int) -> HmmStats:
    """The statistics of frames (T, D), each given to its state on `path` (T,)."""
    return HmmStats(tuple(accumulate(prior, frames[path == state]) for state in range(states)))


def adapt_hmm(prior: DiagGmm, stats: HmmStats, relevance: Relevance) -> Hmm:
    """Each state is the prior, moved towards that state's statistics."""
    return Hmm(tuple(_adapt_state(prior, state, relevance) for state in stats.states))


def train_hmm(
    prior: DiagGmm, takes: Sequence[Frames], *, states: int, relevance: Relevance
) -> tuple[Hmm, HmmStats]:
    """Viterbi training from an even split of each take. Add to the statistics to adapt the model later."""
    frames = np.concatenate(takes)
    paths = [np.arange(len(take)) * states // len(take) for take in takes]
    for left in reversed(range(_ROUNDS)):
        stats = accumulate_states(prior, frames, np.concatenate(paths), states)
        hmm = adapt_hmm(prior, stats, relevance)
        if left:
            paths = [decode(hmm, take)[1] for take in takes]
    return hmm, stats


def _adapt_state(prior: DiagGmm, stats: Stats, relevance: Relevance) -> DiagGmm:
    """Variances: the scatter about the new mean, plus `relevance` frames' worth of the prior's variance."""
    state = map_adapt(prior, stats, relevance=relevance.means)
    if relevance.variances is None:
        return state
    count = stats.count[:, None]
    scatter = np.maximum(stats.second - 2 * state.means * stats.first + count * state.means**2, 0)
    variances = (scatter + relevance.variances * prior.variances) / (count + relevance.variances)
    return replace(state, variances=variances)


@compiled()
def _viterbi(scores: Doubles) -> tuple[float, Indices]:
    length, states = scores.shape
    came_from = np.zeros((length, states), dtype=np.intp)
    totals = np.empty(states)
    for state in range(states):
        totals[state] = scores[0, state] - SKIP_COST * state
    for t in range(1, length):
        entering, source = -np.inf, 0  # the best way in from an earlier state
        for state in range(states):
            staying = totals[state]
            came_from[t, state] = state if staying >= entering else source
            totals[state] = max(staying, entering) + scores[t, state]
            entering -= SKIP_COST
            if staying >= entering:
                entering, source = staying, state
    path = np.zeros(length, dtype=np.intp)
    best = -np.inf
    for state in range(states):
        total = totals[state] - SKIP_COST * (states - 1 - state)
        if total > best:
            best, path[length - 1] = total, state
    for t in range(length - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return best, path
