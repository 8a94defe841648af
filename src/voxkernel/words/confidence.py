"""Whether a sound is near enough to a word, by the standard that this person's own takes set.

Each take is held against the rest of its word, which shows how far a right word strays (the spread), and
against the nearest other word, which shows how near an untaught word comes. The line is drawn between them.
"""

from collections.abc import Sequence

import numpy as np

from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.kernels.dtw import DtwKernel

_TAKES_TRIED = 3  # the nearest of a word
_STRETCH_SHARE = 0.28  # of the sound
_STRETCH_WEIGHT = 0.3
_TAKES_HELD = 90  # against the others, at most

# On the scale of `unlikeness`. They were chosen on typical speech and on simulated uneven speech.
_USUAL_SPREAD = -0.72  # the prior, which counts as one take
_LEAST_SPREAD = -0.95  # takes from one sitting can be more alike than those of another day will be
_SHARE_OF_GAP = 0.57  # from the spread towards the other words
_MOST_LEEWAY = 0.25  # beyond the spread, or a phrase could have a wrong word in it
_LEAST_MARGIN = 0.11  # short of the other words: about one untaught word in nine comes nearer
_ODDS_SCALE = 0.05


class Judge:
    """`labels` from `words` up are decoys."""

    def __init__(self, kernel: DtwKernel, takes: Sequence[Frames], labels: Indices, words: int) -> None:
        self.kernel, self._labels = kernel, labels
        taught = np.flatnonzero(labels < words)
        own, others = [], []
        for at in taught[:: -(-len(taught) // _TAKES_HELD)]:
            distances, same = kernel.distances_[at], labels == labels[at]
            fellows = np.flatnonzero(same & (np.arange(len(labels)) != at))
            if len(fellows):
                own.append(self._unlikeness(takes[at], distances, fellows))
            nearest = labels[np.where(same, np.inf, distances).argmin()]
            others.append(self.unlikeness(takes[at], distances, nearest))
        weight = len(own) / (len(own) + 1)
        self._spread = weight * float(np.median(own or [0])) + (1 - weight) * _USUAL_SPREAD
        self._apart = float(np.median(others))

    def threshold(self, *, noisier: bool = False) -> float:
        """A sound that is `noisier` than the takes strays further than they show."""
        spread = max(self._spread, _USUAL_SPREAD if noisier else _LEAST_SPREAD)
        leeway = min(_SHARE_OF_GAP * (self._apart - spread), _MOST_LEEWAY)
        return max(min(spread + leeway, self._apart - _LEAST_MARGIN), _LEAST_SPREAD)

    def __call__(self, frames: Frames, distances: Doubles, word: int, *, noisier: bool) -> float:
        """From 0 to 1, and one half at the threshold."""
        log_odds = (self.threshold(noisier=noisier) - self.unlikeness(frames, distances, word)) / _ODDS_SCALE
        return float(1 + np.tanh(log_odds / 2)) / 2

    def unlikeness(self, frames: Frames, distances: Doubles, word: int) -> float:
        """A logarithm of the distance from a sound to a word, as a whole and where they differ most.

        The second catches an untaught word or phrase that differs from a taught one in a single part.
        """
        return self._unlikeness(frames, distances, np.flatnonzero(self._labels == word))

    def _unlikeness(self, frames: Frames, distances: Doubles, takes: Indices) -> float:
        nearest = takes[np.argsort(distances[takes])[:_TAKES_TRIED]]
        whole = (distances[nearest[0]] + distances[nearest].mean()) / 2
        window = np.ones(round(_STRETCH_SHARE * len(frames)))
        paths = (self.kernel.path_distances(frames, take) for take in nearest)
        worst = min(np.convolve(path, window, "valid").max() for path in paths) / len(window)
        return float((1 - _STRETCH_WEIGHT) * np.log(whole + 1e-3) + _STRETCH_WEIGHT * np.log(worst + 1e-3))
