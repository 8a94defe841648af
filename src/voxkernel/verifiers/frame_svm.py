"""An SVM on vector-quantised frames, its outputs averaged over the test (Wan & Campbell 2000)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, ClassVar

import numpy as np

from voxkernel.archive import ByKind, stored
from voxkernel.arrays import Doubles, Floats, Frames, Pairs, Scores, groups, total
from voxkernel.embedders.protocol import Features, TrainingFrames
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.kernels.vectors import Kernel, Linear, Rbf
from voxkernel.models.svm import solve
from voxkernel.models.ubm import kmeans, thinned
from voxkernel.verifiers.mixtures import FrameSample
from voxkernel.verifiers.protocol import Batch, gather

_FRAMES_PER_CODE = 100  # in the sample from which the background's codebook is made
_TEST_FRAMES = 3000


@stored("frame-svm-voiceprint")
@dataclass(frozen=True, eq=False)
class FrameSvmVoiceprint:
    codebook: Frames  # (P, D)
    frames: int  # that it stands for
    own: Doubles  # (P,) coefficients
    background: Doubles  # (B,)
    bias: float

    def __add__(self, other: FrameSvmVoiceprint) -> FrameSvmVoiceprint:
        """Codebooks do not add: this one stands for the other's frames too."""
        return replace(self, frames=self.frames + other.frames)

    def __mul__(self, weight: float) -> FrameSvmVoiceprint:
        return replace(self, frames=round(self.frames * weight))


@stored("frame-svm-verifier")
@dataclass(frozen=True, eq=False)
class FrameSvmVerifier:
    frontend: FrontEnd
    kernel: Kernel
    impostors: Frames  # the background's codebook (B, D)
    codes: int
    c: float

    def observe(self, features: Features) -> FrameSample:
        return FrameSample.of(features.frames(self.frontend))

    def enroll(
        self, observations: Sequence[FrameSample], prior: FrameSvmVoiceprint | None = None
    ) -> FrameSvmVoiceprint:
        sample = total(observations)
        if prior:  # each old code stands for its share of the old frames
            repeats = max(1, min(prior.frames, _TEST_FRAMES) // len(prior.codebook))
            sample += FrameSample(prior.codebook.repeat(repeats, axis=0), prior.frames)
        codebook = kmeans(sample.frames, self.codes, np.random.default_rng(0))
        cross, own = self.kernel(codebook, self.impostors), self.kernel(codebook, codebook)
        solution = solve(self._gram, cross, own, self.c / float(self._gram.diagonal().mean()))
        return FrameSvmVoiceprint(codebook, sample.count, *solution)

    def score(
        self, voiceprints: Sequence[FrameSvmVoiceprint], observations: Sequence[FrameSample], pairs: Pairs
    ) -> Scores:
        models, tests = Batch.of(voiceprints), Batch.of(observations)
        to_impostors = tests.derive(self, lambda: np.array([self._mean(self.impostors, x) for x in tests]))
        scores = gather(Linear(), models.stack("background"), to_impostors, pairs)
        for test, at in groups(pairs[:, 1]):
            tried = [models[model] for model in pairs[at, 0]]
            scores[at] += [one.own @ self._mean(one.codebook, tests[test]) + one.bias for one in tried]
        return scores

    def _mean(self, codebook: Frames, test: FrameSample) -> Floats:
        """Each code's kernel with the test's frames, averaged."""
        return np.asarray(self.kernel(codebook, thinned(test.frames, _TEST_FRAMES)).mean(axis=1))

    @cached_property
    def _gram(self) -> Floats:
        return self.kernel(self.impostors, self.impostors)


@stored("frame-svm")
@dataclass(frozen=True, kw_only=True)
class FrameSvmSettings:
    keeps_impostors: ClassVar[bool] = True
    kernel: Annotated[Kernel, ByKind("kernel")] = field(default_factory=Rbf)
    codes: int = 64  # for a speaker
    impostor_codes: int = 512
    c: float = 1.0

    def __post_init__(self) -> None:
        if min(self.codes, self.impostor_codes) < 2 or self.c <= 0:
            raise ValueError("codes and impostor_codes must be at least 2, and c above 0")

    def train(self, data: TrainingSet) -> FrameSvmVerifier:
        impostors = data.fit(self, self._codebook, "codebook")
        return FrameSvmVerifier(data.frontend, self.kernel.fit(impostors), impostors, self.codes, self.c)

    def _codebook(self, data: TrainingFrames) -> Frames:
        share = 1 + _FRAMES_PER_CODE * self.impostor_codes // len(data.loaders)
        sample = np.concatenate(list(data.each(partial(thinned, limit=share))))
        return kmeans(sample, self.impostor_codes, data.rng)
