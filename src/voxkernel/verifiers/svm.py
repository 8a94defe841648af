"""An SVM for each speaker, against a fixed background of impostors (Campbell et al. 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import ByKind, stored
from voxkernel.arrays import Floats, Pairs, Scores, Vector, Vectors, total
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.space import VectorSettings, VectorSpace, VectorSum
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.kernels.vectors import Kernel, Linear
from voxkernel.models.rounding import Rounded, rounded
from voxkernel.models.svm import fold, solve
from voxkernel.verifiers.protocol import Batch, gather


@stored("svm-voiceprint")
@dataclass(frozen=True, eq=False)
class SvmVoiceprint:
    target: VectorSum
    weights: Vector  # linear: the folded w (D,); otherwise the background's coefficients (B,)
    own: float  # the target's coefficient
    bias: float

    # The weights are stale after these, until the voiceprint is enrolled again.
    def __add__(self, other: SvmVoiceprint) -> SvmVoiceprint:
        return replace(self, target=self.target + other.target)

    def __mul__(self, weight: float) -> SvmVoiceprint:
        return replace(self, target=self.target * weight)


@stored("svm-verifier", retired=["gram"])
@dataclass(frozen=True, eq=False)
class SvmVerifier:
    space: VectorSpace
    kernel: Kernel
    impostors: Rounded | NDArray[np.float16]  # (B, D); older models have the array
    c: float

    def observe(self, features: Features) -> VectorSum:
        return self.space.observe(features)

    def enroll(self, observations: Sequence[VectorSum], prior: SvmVoiceprint | None = None) -> SvmVoiceprint:
        target = total([prior.target, *observations] if prior else observations)
        own = target.mean[None]
        solution = solve(self.gram, self.kernel(own, self._impostors), self.kernel(own, own), self.c)
        weights = fold(solution, own, self._impostors) if self.folds else solution.background
        return SvmVoiceprint(target, weights.astype(np.float32), float(solution.own[0]), solution.bias)

    def score(
        self, voiceprints: Sequence[SvmVoiceprint], observations: Sequence[VectorSum], pairs: Pairs
    ) -> Scores:
        models, tests, model = Batch.of(voiceprints), Batch.of(observations), pairs[:, 0]
        vectors, bias = tests.stack("mean"), models.stack("bias")[model]
        if self.folds:
            return gather(Linear(), models.stack("weights"), vectors, pairs) + bias
        to_impostors = tests.derive(self, lambda: self.kernel(vectors, self._impostors))
        to_target = gather(self.kernel, models.column("target").stack("mean"), vectors, pairs)
        background = gather(Linear(), models.stack("weights"), to_impostors, pairs)
        return models.stack("own")[model] * to_target + background + bias

    @property
    def folds(self) -> bool:
        """Whether a person's SVM becomes one vector, so that scoring needs no impostors."""
        return isinstance(self.kernel, Linear)

    @cached_property
    def gram(self) -> Floats:
        """The impostors' kernel (B, B). With it, an enrolment needs only one new row."""
        return np.asarray(self.kernel(self._impostors, self._impostors), np.float32)

    @cached_property
    def _impostors(self) -> Vectors:
        impostors = self.impostors
        return impostors.rows if isinstance(impostors, Rounded) else impostors.astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class ImpostorSettings:
    keeps_impostors: ClassVar[bool] = True  # so a cohort must be other people
    impostors: int = 1500
    c: float = 1.0  # the cost of a margin error, over the background's mean K(x, x)

    def __post_init__(self) -> None:
        if self.impostors < 2 or self.c <= 0:
            raise ValueError("impostors must be at least 2, and c above 0")


@stored("svm")
@dataclass(frozen=True, kw_only=True)
class SvmSettings(VectorSettings, ImpostorSettings):
    kernel: Annotated[Kernel, ByKind("kernel")] = field(default_factory=Linear)
    bits: int = 8  # for each entry of the impostors, who make up most of the model

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.bits <= 8:
            raise ValueError("bits must be from 1 to 8")

    def train(self, data: TrainingSet) -> SvmVerifier:
        space, sample, vectors = self.train_space(data)
        rows = space.project(vectors[sample.spread(self.impostors, "impostors")])
        kernel = self.kernel.fit(rows)
        typical = np.mean([kernel(row[None], row[None]) for row in rows])
        return SvmVerifier(space, kernel, rounded(rows, self.bits), self.c / float(typical))
