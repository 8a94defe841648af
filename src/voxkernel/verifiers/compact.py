"""The cosine with adaptive S-norm, its cohort kept in a byte an entry.

`Normalized` keeps two voiceprint-sized copies of each member: eight times as much, which for
vectors of thousands of entries is most of a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Pairs, Scores
from voxkernel.embedders.projection import unit_length
from voxkernel.kernels.quantized import paired_products
from voxkernel.models.quantized import Quantized, quantize
from voxkernel.verifiers.normalized import NormalizedVoiceprint, moments, standardize
from voxkernel.verifiers.protocol import Batch, Features, each_with_one
from voxkernel.verifiers.training import TrainingSet
from voxkernel.verifiers.vector import CosineVerifier, VectorSettings, VectorSum

_SMALLEST_TOP = 5


@stored("compact-cosine-verifier")
@dataclass(frozen=True, eq=False)
class CompactCosine:
    inner: CosineVerifier
    cohort: Quantized  # (members, D), of unit length
    top: int

    def observe(self, features: Features) -> VectorSum:
        return self.inner.observe(features)

    def enroll(
        self, observations: Sequence[VectorSum], prior: NormalizedVoiceprint | None = None
    ) -> NormalizedVoiceprint:
        summed = self.inner.enroll(observations, prior.inner if prior else None)
        mean, deviation = self._moments([summed])[0].tolist()
        return NormalizedVoiceprint(summed, (mean, deviation), 0)

    def score(
        self, voiceprints: Sequence[NormalizedVoiceprint], observations: Sequence[VectorSum], pairs: Pairs
    ) -> Scores:
        models, tests = Batch.of(voiceprints), Batch.of(observations)
        inner = models.column("inner")
        raw = (_rough_cosines if isinstance(inner[0], Quantized) else self.inner.score)(inner, tests, pairs)
        of_tests = tests.derive(self, lambda: self._moments(tests))
        z = standardize(raw, models.stack("moments")[pairs[:, 0]])
        return (z + standardize(raw, of_tests[pairs[:, 1]])) / 2

    def sketch(self, voiceprint: NormalizedVoiceprint) -> NormalizedVoiceprint:
        """A quarter of the size, and good to about 0.0001 in the cosine."""
        return replace(voiceprint, inner=quantize(unit_length(voiceprint.inner.sum[None])))

    @cached_property
    def _members(self) -> Doubles:
        """Doubles keep a score the same in any batch."""
        return np.asarray(self.cohort.codes * self.cohort.steps[:, None].astype(np.float64))

    def _moments(self, sums: Sequence[VectorSum]) -> Doubles:
        directions = unit_length(np.array([item.sum for item in sums], np.float64))
        if len(sums) > 1:
            return moments(directions @ self._members.T, self.top)
        products = paired_products(self.cohort.codes, directions, each_with_one(len(self.cohort.codes)))
        return moments((products * self.cohort.steps)[None], self.top)


def _rough_cosines(sketches: Batch[Quantized], tests: Sequence[VectorSum], pairs: Pairs) -> Scores:
    codes = sketches.derive("codes", lambda: np.concatenate(sketches.column("codes")))
    directions = unit_length(np.array([item.sum for item in tests], np.float32))
    return np.asarray(paired_products(codes, directions, pairs) * sketches.stack("steps")[pairs[:, 0], 0])


@stored("compact-cosine")
@dataclass(frozen=True, kw_only=True)
class CompactCosineSettings(VectorSettings):
    cohort: int = 500  # training recordings, spread over the speakers
    top: int = 80
    averaged: bool = False  # each member is then the mean of its speaker, which cancels the channel

    def __post_init__(self) -> None:
        if not _SMALLEST_TOP <= self.top <= self.cohort:
            raise ValueError(f"top must be from {_SMALLEST_TOP} to the cohort's size")

    def train(self, data: TrainingSet) -> CompactCosine:
        space, sample, vectors = self.train_space(data)
        chosen, speakers = sample.spread(self.cohort, "cohort members"), sample.speakers
        if self.averaged:
            members = np.array([vectors[speakers == one].mean(axis=0) for one in np.unique(speakers[chosen])])
        else:
            members = vectors[chosen]
        members = unit_length(space.projection(members))
        top = max(_SMALLEST_TOP, self.top * len(members) // self.cohort)
        return CompactCosine(CosineVerifier(space), quantize(members), top)
