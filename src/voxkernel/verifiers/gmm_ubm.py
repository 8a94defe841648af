"""GMM-UBM: the likelihood ratio of MAP-adapted means to the UBM (Reynolds, Quatieri & Dunn 2000)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Pairs, Scores
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.models.gmm import DiagGmm, Stats, accumulate, map_adapt, top_components
from voxkernel.models.ubm import UbmSettings, train_ubm
from voxkernel.verifiers.frames import FrameSample
from voxkernel.verifiers.protocol import Batch, Features, groups, total
from voxkernel.verifiers.training import TrainingSet

_FRAMES_AT_ONCE = 2000


@stored("gmm-ubm-observation")
@dataclass(frozen=True, eq=False)
class GmmObservation:
    stats: Stats
    sample: FrameSample

    def __add__(self, other: "GmmObservation") -> "GmmObservation":
        return GmmObservation(self.stats + other.stats, self.sample + other.sample)


@stored("gmm-ubm-verifier")
@dataclass(frozen=True, eq=False)
class GmmUbmVerifier:
    frontend: FrontEnd
    ubm: DiagGmm
    relevance: float
    top: int

    def observe(self, features: Features) -> GmmObservation:
        frames = features.frames(self.frontend)
        return GmmObservation(accumulate(self.ubm, frames, second=False), FrameSample.of(frames))

    def enroll(self, observations: Sequence[GmmObservation], prior: Stats | None = None) -> Stats:
        stats = [observation.stats for observation in observations]
        return total([prior, *stats] if prior else stats)

    def score(
        self, voiceprints: Sequence[Stats], observations: Sequence[GmmObservation], pairs: Pairs
    ) -> Scores:
        """The mean over frames of log p(x | speaker) - log p(x | UBM)."""
        shifts, halves = Batch.of(voiceprints).derive("shifts", lambda: self._shifts(voiceprints))
        scores = np.empty(len(pairs))
        for test, at in groups(pairs[:, 1]):
            frames, models = observations[test].sample.frames, pairs[at, 0]
            tried = slice(None) if np.array_equal(models, np.arange(len(voiceprints))) else models
            blocks = np.array_split(frames, 1 + len(frames) // _FRAMES_AT_ONCE)
            sums = (self._summed_ratios(block, shifts[:, tried], halves[:, tried]) for block in blocks)
            scores[at] = total(sums) / len(frames)
        return scores

    def _shifts(self, voiceprints: Sequence[Stats]) -> tuple[Doubles, Doubles]:
        shifts = np.stack([mean_shift(self.ubm, stats, self.relevance) for stats in voiceprints], axis=1)
        return shifts, np.einsum("cmd,cmd->cm", shifts, shifts) / 2

    def _summed_ratios(self, frames: Frames, shifts: Doubles, halves: Doubles) -> Doubles:
        """For M models with mean shifts d (C, M, D) and |d|^2 / 2 (C, M) -> (M,).

        With r a frame's standardised residual and g its UBM posterior in each of its best components,
        the frame's ratio is the sum of g exp(r.d - |d|^2 / 2): one product serves all models.
        """
        ubm = self.ubm
        top = top_components(ubm, frames, self.top).T
        residuals = (frames - ubm.means[top]) * (ubm.variances**-0.5)[top]
        peaks = np.log(ubm.weights) - np.log(ubm.variances).sum(axis=1) / 2
        joint = peaks[top] - np.einsum("ktd,ktd->kt", residuals, residuals) / 2
        residuals, terms = residuals.reshape(top.size, -1), np.empty((top.size, shifts.shape[1]), np.float32)
        log_posteriors = (joint - np.logaddexp.reduce(joint)).reshape(-1, 1)
        for component, rows in groups(top.ravel()):
            terms[rows] = residuals[rows] @ shifts[component].T - halves[component] + log_posteriors[rows]
        ratios = np.exp(terms.clip(-80, 80, out=terms), out=terms).reshape(*top.shape, -1).sum(axis=0)
        return np.asarray(np.log(ratios).sum(axis=0, dtype=np.float64))


def mean_shift(ubm: DiagGmm, stats: Stats, relevance: float) -> Doubles:
    """How far MAP adaptation moves each mean, in deviations (C, D)."""
    return (map_adapt(ubm, stats, relevance=relevance).means - ubm.means) / np.sqrt(ubm.variances)


def fit_ubm(data: TrainingSet, settings: UbmSettings) -> DiagGmm:
    def train(frames: TrainingFrames) -> DiagGmm:
        return train_ubm(frames.loaders, settings, frames.rng, frames.map)

    return data.fit(settings, train, "UBM")


@dataclass(frozen=True, kw_only=True)
class MapSettings:
    ubm: UbmSettings = field(default_factory=UbmSettings)
    relevance: float = 16.0

    def __post_init__(self) -> None:
        if self.relevance <= 0:
            raise ValueError("relevance must be above 0")


@stored("gmm-ubm")
@dataclass(frozen=True, kw_only=True)
class GmmUbmSettings(MapSettings):
    top: int = 5  # components scored in each frame

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.top < 1:
            raise ValueError("top must be at least 1")

    def train(self, data: TrainingSet) -> GmmUbmVerifier:
        return GmmUbmVerifier(data.frontend, fit_ubm(data, self.ubm), self.relevance, self.top)
