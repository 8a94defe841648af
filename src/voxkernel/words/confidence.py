"""Is a sound really this word, or only nearer to it than to the others?

Two things speak for it: the support that the word's SVM finds, and that no part of the sound is far from
a take. The second catches an untaught word that differs from a taught one in a single syllable.
"""

import numpy as np

from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.words.classifiers import WordSvms

# Log odds, from the support and the logarithm of the worst stretch's distance.
_SUPPORT_WEIGHT, _STRETCH_WEIGHT, _OFFSET = 14.0, -5.0, -6.55
_FELLOW_KERNEL = 0.4  # the usual kernel value between two takes of one word
_STRETCH_SHARE = 0.28  # of the sound
_TAKES_TRIED = 3


def confidence(
    svms: WordSvms, labels: Indices, frames: Frames, distances: Doubles, words: Indices
) -> Doubles:
    """From 0 to 1 for each of `words`, which are in order of rank; never more than for the one before."""
    takes = np.bincount(labels)[words]
    support = svms.support(distances)[words] * (1 + (takes - 1) * _FELLOW_KERNEL) / takes  # as from one take
    nearest_first = np.argsort(distances)
    tried = [nearest_first[labels[nearest_first] == word][:_TAKES_TRIED] for word in words]
    worst = np.array([min(_worst_stretch(svms, frames, take) for take in own) for own in tried])
    log_odds = _SUPPORT_WEIGHT * support + _STRETCH_WEIGHT * np.log(worst + 1e-3) + _OFFSET
    return np.minimum.accumulate((1 + np.tanh(log_odds / 2)) / 2)


def _worst_stretch(svms: WordSvms, frames: Frames, take: int) -> float:
    steps = round(_STRETCH_SHARE * len(frames))
    return float(np.convolve(svms.kernel.path_distances(frames, take), np.ones(steps), "valid").max() / steps)
