"""The cosine between two vectors, plain or normalised against a compact cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Pairs, Scores, Vectors, total
from voxkernel.embedders.projection import (
    Quantized,
    quantize,
    unit_length,
)
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.space import VectorSettings, VectorSpace, VectorSum
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.kernels.vectors import Linear
from voxkernel.verifiers.normalized import (
    Normalized,
    NormalizedObservation,
    NormalizedVoiceprint,
)
from voxkernel.verifiers.protocol import Batch, gather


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


_SMALLEST_TOP = 5


@stored("compact-cosine-verifier")
@dataclass(frozen=True, eq=False)
class CompactCosine:
    """`Normalized` around a cosine, saved in an eighth of the space: a byte for each entry of the cohort."""

    inner: CosineVerifier
    cohort: Quantized  # (members, D), of unit length
    top: int
    method: Literal["as", "mean"] = "as"

    @cached_property
    def normalized(self) -> Normalized:
        members = Batch(VectorSum(row, 1.0) for row in self.cohort.rows)
        return Normalized(
            self.inner, self.method, self.top, members, members, np.zeros(len(members), np.intp)
        )

    def observe(self, features: Features) -> NormalizedObservation:
        return self.normalized.observe(features)

    def enroll(
        self, observations: Sequence[NormalizedObservation], prior: NormalizedVoiceprint | None = None
    ) -> NormalizedVoiceprint:
        return self.normalized.enroll(observations, prior)

    def score(
        self,
        voiceprints: Sequence[NormalizedVoiceprint],
        observations: Sequence[NormalizedObservation],
        pairs: Pairs,
    ) -> Scores:
        return self.normalized.score(voiceprints, observations, pairs)


@stored("compact-cosine")
@dataclass(frozen=True, kw_only=True)
class CompactCosineSettings(VectorSettings):
    cohort: int = 500  # training recordings, spread over the speakers
    top: int = 80
    method: Literal["as", "mean"] = "as"
    averaged: bool = False  # each member is then the mean of its speaker, which cancels the channel

    def __post_init__(self) -> None:
        if not _SMALLEST_TOP <= self.top <= self.cohort:
            raise ValueError(f"top must be from {_SMALLEST_TOP} to the cohort's size")

    def train(self, data: TrainingSet) -> CompactCosine:
        space, sample, vectors = self.train_space(data)
        if (grouped := data.in_groups(self.max_vectors)).examples:  # they have every population and condition
            sample, vectors = grouped, grouped.vectors(space.embedder)
        chosen, speakers = sample.spread(self.cohort, "cohort members"), sample.speakers
        if self.averaged:
            members = np.array([vectors[speakers == one].mean(axis=0) for one in np.unique(speakers[chosen])])
        else:
            members = vectors[chosen]
        members = unit_length(space.project(members))
        top = max(_SMALLEST_TOP, self.top * len(members) // self.cohort)
        return CompactCosine(CosineVerifier(space), quantize(members), top, self.method)


def vector_sum_of(part: object) -> VectorSum | None:
    """The sum in a vector verifier's observation or a cosine's voiceprint, under any normalisation."""
    inner = getattr(part, "inner", part)
    return inner if isinstance(inner, VectorSum) else None
