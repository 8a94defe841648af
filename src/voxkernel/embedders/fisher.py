"""The Fisher kernel of a UBM. Jaakkola & Haussler (1999), scaled as in Perronnin & Dance (2007)."""

from dataclasses import dataclass, field

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.models.gmm import DiagGmm, Stats, accumulate
from voxkernel.models.ubm import UbmSettings, train_ubm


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
