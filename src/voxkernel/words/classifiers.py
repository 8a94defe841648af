"""Three ways to tell words apart from the same frames, and the confidence that a sound is its word."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress

import numpy as np

from voxkernel import archive
from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.cache import Cache
from voxkernel.errors import BadRequest
from voxkernel.kernels.dtw import DtwKernel
from voxkernel.models.dtw import TemplateBank
from voxkernel.models.gmm import DiagGmm
from voxkernel.models.hmm import Relevance, decode, train_hmm
from voxkernel.models.svm import solve
from voxkernel.models.templates import nearest_by_label

# From a sound's frames and the kernel's distances to the takes (N,), to a score for each word (W,).
type Classifier = Callable[[Frames, Doubles], Doubles]

SVM_C = 10.0
_CACHE_BYTES = 20 * 2**20
HMM_STATES = 12
HMM_RELEVANCE = Relevance(means=0.5, variances=20.0)


@dataclass(frozen=True, eq=False)
class WordSvms:
    """One SVM for each word against all other takes."""

    kernel: DtwKernel
    weights: Doubles  # (N, W)
    biases: Doubles  # (W,), the score of a sound that is far from every take

    def __call__(self, frames: Frames, distances: Doubles) -> Doubles:
        return self.support(distances) + self.biases

    def support(self, distances: Doubles) -> Doubles:
        """What the takes add to each word's bias (W,): about 2 for a take itself, and 0 far from all."""
        return self.kernel.from_distances(distances) @ self.weights


def kernel_svms(kernel: DtwKernel, labels: Indices, words: int, cache: Cache | None = None) -> WordSvms:
    """With a `cache`, a later process finds the weights there, and need not load the solver."""
    gram = kernel.from_distances(kernel.distances_)

    def solved() -> tuple[Doubles, Doubles]:
        weights, biases = np.zeros((len(labels), words)), np.zeros(words)
        for word in range(words):
            own = labels == word
            solution = solve(gram, gram[own], gram[np.ix_(own, own)], SVM_C, leave_out=own)
            weights[:, word], biases[word] = solution.background, solution.bias
            weights[own, word] = solution.own
        if cache:
            cache.prune(_CACHE_BYTES)
        return weights, biases

    if cache:
        with suppress(OSError, BadRequest):  # a cache that cannot be written only costs time
            return WordSvms(kernel, *cache.remember(archive.digest((gram, labels, words, SVM_C)), solved))
    return WordSvms(kernel, *solved())


def nearest_template(takes: Sequence[Frames], labels: Indices, words: int) -> Classifier:
    """Plain DTW, by the Euclidean distance between frames."""
    bank = TemplateBank(takes)
    return lambda frames, distances: -nearest_by_label(bank.distances(frames), labels)[:words]


def whole_word_hmms(takes: Sequence[Frames], labels: Indices, words: int) -> Classifier:
    """One Gaussian in each state, adapted from the Gaussian of all frames."""
    pooled = np.concatenate(takes, dtype=np.float64)
    prior = DiagGmm(np.ones(1), pooled.mean(axis=0)[None], pooled.var(axis=0)[None] + 1e-9)
    examples = [list(compress(takes, labels == word)) for word in range(words)]
    hmms = [train_hmm(prior, own, states=HMM_STATES, relevance=HMM_RELEVANCE)[0] for own in examples]
    return lambda frames, distances: np.array([decode(hmm, frames)[0] for hmm in hmms])


# Log odds, from the support and the logarithm of the worst stretch's distance.
_SUPPORT_WEIGHT, _STRETCH_WEIGHT, _OFFSET = 14.0, -5.0, -6.55
_FELLOW_KERNEL = 0.4  # the usual kernel value between two takes of one word
_STRETCH_SHARE = 0.28  # of the sound
_TAKES_TRIED = 3


def confidence(
    svms: WordSvms, labels: Indices, frames: Frames, distances: Doubles, words: Indices
) -> Doubles:
    """From 0 to 1 for each of `words`, which are in order of rank; never more than for the one before.

    Two things speak for a word: the support that its SVM finds, and that no part of the sound is far from a
    take. The second catches an untaught word that differs from a taught one in a single syllable.
    """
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
