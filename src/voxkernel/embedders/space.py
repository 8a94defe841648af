"""From speech to the vectors that are compared: a front end, an embedder and projections."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from voxkernel.archive import ByKind, stored
from voxkernel.arrays import Vector, Vectors, numbered
from voxkernel.embedders.projection import GroupNapSettings, NapSettings, Projection, ProjectionSettings
from voxkernel.embedders.protocol import Embedder, EmbedderSettings, Features
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.frontend.pipeline import FrontEnd


@dataclass(frozen=True, kw_only=True)
class SampleSettings:
    max_vectors: int = 4000  # held in memory for NAP and the impostors, so it does not grow with the corpus


@stored("vector-sum")
@dataclass(frozen=True, eq=False)
class VectorSum:
    """Vectors added up, each weighted by its seconds of speech."""

    sum: Vector
    seconds: float

    def __add__(self, other: VectorSum) -> VectorSum:
        return VectorSum(self.sum + other.sum, self.seconds + other.seconds)

    def __mul__(self, weight: float) -> VectorSum:
        return VectorSum(self.sum * np.float32(weight), self.seconds * weight)

    @property
    def mean(self) -> Vector:
        return self.sum / np.float32(self.seconds)


@stored("vector-space")
@dataclass(frozen=True, eq=False)
class VectorSpace:
    frontend: FrontEnd
    embedder: Embedder
    projection: Projection  # against the ways in which one speaker varies
    group_projection: Projection | None = None  # against the ways in which whole groups of speakers move

    def project(self, vectors: Vectors) -> Vectors:
        projected = self.projection(vectors)
        return self.group_projection(projected) if self.group_projection else projected

    def observe(self, features: Features) -> VectorSum:
        vector = self.project(features.vector(self.frontend, self.embedder))
        return VectorSum(vector * np.float32(features.quality.seconds), features.quality.seconds)


@dataclass(frozen=True, kw_only=True)
class VectorSettings(SampleSettings):
    embedder: Annotated[EmbedderSettings, ByKind("embedder")]
    projection: Annotated[ProjectionSettings, ByKind("projection")] = field(default_factory=NapSettings)
    group_nap: GroupNapSettings = field(default_factory=GroupNapSettings)  # if the recipe has groups

    def train_space(self, data: TrainingSet) -> tuple[VectorSpace, TrainingSet, Vectors]:
        """The space, the sample that its projection was trained on, and that sample's embeddings."""
        embedder = data.fit(self.embedder, self.embedder.train, "embedder")
        sample = data.sample(self.max_vectors)
        vectors = sample.vectors(embedder)
        projection, group_projection = self.projection.train(vectors, sample.speakers), None
        if (grouped := data.in_groups(self.max_vectors)).examples:
            labels = numbered(example.group for example in grouped.examples)
            group_projection = self.group_nap.train(projection(grouped.vectors(embedder)), labels)
        return VectorSpace(data.frontend, embedder, projection, group_projection), sample, vectors
