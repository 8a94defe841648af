"""Embedders over a UBM: the supervector of adapted means, and the Fisher vector of gradients."""

import math
from dataclasses import dataclass, field

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.models.gmm import DiagGmm, Stats, accumulate, map_adapt
from voxkernel.models.ubm import UbmSettings, train_ubm


@stored("supervector-embedder")
@dataclass(frozen=True, eq=False)
class SupervectorEmbedder:
    ubm: DiagGmm
    relevance: float

    def embed(self, frames: Frames) -> Vector:
        """The stack of sqrt(w_c) (m_c - mu_c) / sigma_c, with m the MAP-adapted means (C * D,)."""
        ubm = self.ubm
        adapted = map_adapt(ubm, accumulate(ubm, frames, second=False), relevance=self.relevance)
        scaled = (adapted.means - ubm.means) * np.sqrt(ubm.weights[:, None] / ubm.variances)
        return np.asarray(scaled.ravel(), np.float32)


@stored("supervector")
@dataclass(frozen=True, kw_only=True)
class SupervectorSettings:
    ubm: UbmSettings = field(default_factory=UbmSettings)
    relevance: float = 16.0  # the count at which a component trusts the utterance as much as the UBM

    def __post_init__(self) -> None:
        if not 0 < self.relevance < math.inf:
            raise ValueError("relevance must be a number above 0")

    def train(self, data: TrainingFrames) -> SupervectorEmbedder:
        return SupervectorEmbedder(train_ubm(data.loaders, self.ubm, data.rng, data.map), self.relevance)


def fisher_vector(gmm: DiagGmm, stats: Stats) -> Vector:
    """The mean frame log-likelihood's gradient in the means, then in the deviations (2 * C * D,).

    Each entry is divided by the root of its Fisher information: w / sigma**2, and twice that.
    """
    count = stats.count[:, None]
    offsets = stats.first - count * gmm.means
    squares = stats.second - gmm.means * (stats.first + offsets)
    gradients = np.stack([offsets / np.sqrt(gmm.variances), (squares / gmm.variances - count) / np.sqrt(2)])
    return np.asarray(gradients / (max(count.sum(), 1) * np.sqrt(gmm.weights[:, None])), np.float32).ravel()


@stored("fisher-embedder")
@dataclass(frozen=True, eq=False)
class FisherEmbedder:
    ubm: DiagGmm

    def embed(self, frames: Frames) -> Vector:
        return fisher_vector(self.ubm, accumulate(self.ubm, frames))


@stored("fisher")
@dataclass(frozen=True, kw_only=True)
class FisherSettings:
    ubm: UbmSettings = field(default_factory=UbmSettings)

    def train(self, data: TrainingFrames) -> FisherEmbedder:
        return FisherEmbedder(train_ubm(data.loaders, self.ubm, data.rng, data.map))
