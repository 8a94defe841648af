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


@stored("svm-verifier")
@dataclass(frozen=True, eq=False)
class SvmVerifier:
    space: VectorSpace
    kernel: Kernel
    impostors: NDArray[np.float16]  # (B, D)
    gram: Floats  # (B, B), computed once, so an enrolment needs only one new row
    c: float

    def observe(self, features: Features) -> VectorSum:
        return self.space.observe(features)

    def enroll(self, observations: Sequence[VectorSum], prior: SvmVoiceprint | None = None) -> SvmVoiceprint:
        target = total([prior.target, *observations] if prior else observations)
        own = target.mean[None]
        solution = solve(self.gram, self.kernel(own, self._impostors), self.kernel(own, own), self.c)
        weights = fold(solution, own, self._impostors) if self._folds else solution.background
        return SvmVoiceprint(target, weights.astype(np.float32), float(solution.own[0]), solution.bias)

    def score(
        self, voiceprints: Sequence[SvmVoiceprint], observations: Sequence[VectorSum], pairs: Pairs
    ) -> Scores:
        models, tests, model = Batch.of(voiceprints), Batch.of(observations), pairs[:, 0]
        vectors, bias = tests.stack("mean"), models.stack("bias")[model]
        if self._folds:
            return gather(Linear(), models.stack("weights"), vectors, pairs) + bias
        to_impostors = tests.derive(self, lambda: self.kernel(vectors, self._impostors))
        to_target = gather(self.kernel, models.column("target").stack("mean"), vectors, pairs)
        background = gather(Linear(), models.stack("weights"), to_impostors, pairs)
        return models.stack("own")[model] * to_target + background + bias

    @property
    def _folds(self) -> bool:
        return isinstance(self.kernel, Linear)

    @cached_property
    def _impostors(self) -> Vectors:
        return self.impostors.astype(np.float32)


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

    def train(self, data: TrainingSet) -> SvmVerifier:
        space, sample, vectors = self.train_space(data)
        impostors = space.project(vectors[sample.spread(self.impostors, "impostors")]).astype(np.float16)
        rows = impostors.astype(np.float32)
        kernel = self.kernel.fit(rows)
        gram = np.asarray(kernel(rows, rows), np.float32)
        return SvmVerifier(space, kernel, impostors, gram, self.c / float(gram.diagonal().mean()))
