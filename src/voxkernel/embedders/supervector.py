"""The GMM supervector, whose dot product is the KL kernel. Campbell, Sturim & Reynolds (2006)."""

import math
from dataclasses import dataclass, field

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.models.gmm import DiagGmm, accumulate, map_adapt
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
