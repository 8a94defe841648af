"""Three ways to tell words apart from the same frames."""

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
    biases: Doubles  # (W,)

    def __call__(self, frames: Frames, distances: Doubles) -> Doubles:
        return self.kernel.from_distances(distances) @ self.weights + self.biases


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
