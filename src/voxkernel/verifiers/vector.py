"""Verifiers that reduce a recording to one vector, and the simplest of them: the cosine."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Pairs, Scores, Vector, Vectors
from voxkernel.embedders.projection import NapSettings, Projection, ProjectionSettings, unit_length
from voxkernel.embedders.protocol import Embedder, EmbedderSettings
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.kernels.vectors import Linear
from voxkernel.verifiers.protocol import Batch, Features, gather, total
from voxkernel.verifiers.training import SampleSettings, TrainingSet


@stored("vector-sum")
@dataclass(frozen=True, eq=False)
class VectorSum:
    """Vectors added up, each weighted by its seconds of speech."""

    sum: Vector
    seconds: float

    def __add__(self, other: "VectorSum") -> "VectorSum":
        return VectorSum(self.sum + other.sum, self.seconds + other.seconds)

    @property
    def mean(self) -> Vector:
        return self.sum / np.float32(self.seconds)


@stored("vector-space")
@dataclass(frozen=True, eq=False)
class VectorSpace:
    """The way from speech to the vectors that are compared."""

    frontend: FrontEnd
    embedder: Embedder
    projection: Projection

    def observe(self, features: Features) -> VectorSum:
        vector = self.projection(features.vector(self.frontend, self.embedder))
        return VectorSum(vector * np.float32(features.quality.seconds), features.quality.seconds)


@dataclass(frozen=True, kw_only=True)
class VectorSettings(SampleSettings):
    embedder: EmbedderSettings
    projection: ProjectionSettings = field(default_factory=NapSettings)

    def train_space(self, data: TrainingSet) -> tuple[VectorSpace, TrainingSet, Vectors]:
        """The space, the sample that its projection was trained on, and that sample's embeddings."""
        embedder = data.fit(self.embedder, self.embedder.train, "embedder")
        sample = data.sample(self.max_vectors)
        vectors = sample.vectors(embedder)
        projection = self.projection.train(vectors, sample.speakers)
        return VectorSpace(data.frontend, embedder, projection), sample, vectors


@stored("cosine-verifier")
@dataclass(frozen=True, eq=False)
class CosineVerifier:
    space: VectorSpace

    def observe(self, features: Features) -> VectorSum:
        return self.space.observe(features)

    def enroll(self, observations: Sequence[VectorSum], prior: VectorSum | None = None) -> VectorSum:
        return total([prior, *observations] if prior else observations)

    def score(
        self, voiceprints: Sequence[VectorSum], observations: Sequence[VectorSum], pairs: Pairs
    ) -> Scores:
        return gather(Linear(), _directions(voiceprints), _directions(observations), pairs)


def _directions(sums: Sequence[VectorSum]) -> Vectors:
    directions: Vectors = Batch.of(sums).derive(
        "directions",
        lambda: unit_length(np.array([item.sum for item in sums], np.float64)),
    )
    return directions


@stored("cosine")
@dataclass(frozen=True, kw_only=True)
class CosineSettings(VectorSettings):
    def train(self, data: TrainingSet) -> CosineVerifier:
        return CosineVerifier(self.train_space(data)[0])
