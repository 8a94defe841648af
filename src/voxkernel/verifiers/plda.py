"""PLDA behind any embedder: the likelihood ratio that a test and a person's recordings have one speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

import numpy as np

from voxkernel.archive import ByKind, stored
from voxkernel.arrays import Indices, Pairs, Scores, Vector, Vectors, total
from voxkernel.embedders.lda import LdaSettings, principal_basis
from voxkernel.embedders.projection import Projection, ProjectionSettings
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.space import VectorSettings, VectorSpace, VectorSum
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.kernels.vectors import Linear
from voxkernel.models.plda import Plda, Scatter, train_plda
from voxkernel.verifiers.protocol import Batch, gather


@stored("plda-voiceprint")
@dataclass(frozen=True, eq=False)
class PldaVoiceprint:
    """Recordings' vectors added up. Each counts once, however long: it is one draw of the speaker."""

    sum: Vector
    count: float

    def __add__(self, other: PldaVoiceprint) -> PldaVoiceprint:
        return PldaVoiceprint(self.sum + other.sum, self.count + other.count)

    def __mul__(self, weight: float) -> PldaVoiceprint:
        return PldaVoiceprint(self.sum * np.float32(weight), self.count * weight)


@stored("plda-verifier")
@dataclass(frozen=True, eq=False)
class PldaVerifier:
    space: VectorSpace
    plda: Plda

    def observe(self, features: Features) -> VectorSum:
        return self.space.observe(features)

    def enroll(
        self, observations: Sequence[VectorSum], prior: PldaVoiceprint | None = None
    ) -> PldaVoiceprint:
        recordings = [PldaVoiceprint(observation.mean, 1.0) for observation in observations]
        return total([prior, *recordings] if prior else recordings)

    def score(
        self, voiceprints: Sequence[PldaVoiceprint], observations: Sequence[VectorSum], pairs: Pairs
    ) -> Scores:
        models, tests = Batch.of(voiceprints), Batch.of(observations)
        counts = models.stack("count")
        left = models.derive(
            self, lambda: self.plda.speaker_terms(models.stack("sum") / counts[:, None], counts)
        )
        right = tests.derive(self, lambda: self.plda.test_terms(tests.stack("mean")))
        return gather(Linear(), left, right, pairs)


@stored("shifted-projection")
@dataclass(frozen=True, eq=False)
class Shifted:
    """A projection for vectors that lie `shift` away from those that it was trained on."""

    inner: Projection
    shift: Vector

    def __call__(self, vectors: Vectors) -> Vectors:
        return self.inner(vectors - self.shift)


@stored("plda")
@dataclass(frozen=True, kw_only=True)
class PldaSettings(VectorSettings):
    adapts_to_domain: ClassVar[bool] = True
    projection: Annotated[ProjectionSettings, ByKind("projection")] = field(default_factory=LdaSettings)
    iterations: int = 10
    shrinkage: float = 0.3  # of both covariances, toward round ones
    within_share: float = 0.75  # of a new domain's excess variance that is laid to recordings, not speakers

    def __post_init__(self) -> None:
        if self.iterations < 1 or not (0 <= self.shrinkage <= 1 and 0 <= self.within_share <= 1):
            raise ValueError("iterations must be at least 1, and shrinkage and within_share from 0 to 1")

    def train(self, data: TrainingSet) -> PldaVerifier:
        space, sample, vectors = self.train_space(data)
        plda = self.fit(space.project(vectors), sample.speakers)
        if data.domain:
            unlabelled = replace(data, examples=data.domain).sample(self.max_vectors).vectors(space.embedder)
            shift = unlabelled.mean(axis=0) - vectors.mean(axis=0)
            space = replace(space, projection=Shifted(space.projection, shift))
            plda = plda.adapted(space.project(unlabelled), within_share=self.within_share)
        return PldaVerifier(space, plda)

    def fit(self, vectors: Vectors, speakers: Indices) -> Plda:
        """A model of projected vectors (N, D). Of very long ones, it sees the principal directions."""
        basis = principal_basis(vectors)
        scatter = Scatter.of(vectors @ basis.T, speakers)
        plda = train_plda(scatter, iterations=self.iterations, shrinkage=self.shrinkage)
        return Plda(plda.mean @ basis, plda.transform @ basis, plda.between)
