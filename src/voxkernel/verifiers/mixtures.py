"""Verifiers that score frames under a speaker's GMM.

GMM-UBM adapts its means from a background model (Reynolds, Quatieri & Dunn 2000). The older GMM-ML fits it
by maximum likelihood (Reynolds & Rose 1995).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Pairs, Scores, groups, total
from voxkernel.embedders.protocol import Features, TrainingFrames
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.models.gmm import DiagGmm, Stats, accumulate, log_likelihoods, map_adapt, top_components
from voxkernel.models.ubm import UbmSettings, fit_gmm, maximize, thinned, train_ubm
from voxkernel.verifiers.protocol import Batch

MAX_FRAMES = 30_000  # five minutes of speech


@stored("frame-sample")
@dataclass(frozen=True, eq=False)
class FrameSample:
    """Frames spread evenly over all that was added, however long."""

    frames: Frames
    count: int  # of the frames that they stand for

    @classmethod
    def of(cls, frames: Frames) -> FrameSample:
        return cls(thinned(frames, MAX_FRAMES), len(frames))

    def __add__(self, other: FrameSample) -> FrameSample:
        count = self.count + other.count
        shares = [thinned(one.frames, max(1, MAX_FRAMES * one.count // count)) for one in (self, other)]
        return FrameSample(np.concatenate(shares), count)

    def __mul__(self, weight: float) -> FrameSample:
        count = max(1, round(self.count * weight))
        return FrameSample(thinned(self.frames, count), count)


_FRAMES_AT_ONCE = 2000


@stored("gmm-ubm-observation")
@dataclass(frozen=True, eq=False)
class GmmObservation:
    stats: Stats
    sample: FrameSample

    def __add__(self, other: GmmObservation) -> GmmObservation:
        return GmmObservation(self.stats + other.stats, self.sample + other.sample)

    def __mul__(self, weight: float) -> GmmObservation:
        return GmmObservation(self.stats * weight, self.sample * weight)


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


_FRAMES_PER_COMPONENT = 40  # a short enrolment gets a smaller mixture


@stored("gmm-ml-verifier")
@dataclass(frozen=True, eq=False)
class GmmMlVerifier:
    """A voiceprint is EM's statistics, so more speech is one more step of incremental EM."""

    frontend: FrontEnd
    components: int
    ubm: DiagGmm | None

    def observe(self, features: Features) -> FrameSample:
        return FrameSample.of(features.frames(self.frontend))

    def enroll(self, observations: Sequence[FrameSample], prior: Stats | None = None) -> Stats:
        frames = total(observations).frames
        if prior:
            return prior + accumulate(maximize(prior), frames)
        components = min(self.components, 1 + len(frames) // _FRAMES_PER_COMPONENT)
        return accumulate(fit_gmm(frames, components, np.random.default_rng(0)), frames)

    def score(
        self, voiceprints: Sequence[Stats], observations: Sequence[FrameSample], pairs: Pairs
    ) -> Scores:
        """The mean log-likelihood of a frame, less the UBM's if there is one."""
        gmms = Batch.of(voiceprints).derive("gmms", lambda: [maximize(stats) for stats in voiceprints])
        scores = np.empty(len(pairs))
        for test, at in groups(pairs[:, 1]):
            frames = observations[test].frames
            scores[at] = [_mean_log_likelihood(gmms[model], frames) for model in pairs[at, 0]]
            if self.ubm:
                scores[at] -= _mean_log_likelihood(self.ubm, frames)
        return scores


def _mean_log_likelihood(gmm: DiagGmm, frames: Frames) -> float:
    return float(log_likelihoods(gmm, frames).mean())


@stored("gmm-ml")
@dataclass(frozen=True, kw_only=True)
class GmmMlSettings:
    components: int = 32
    ubm: UbmSettings | None = None  # with one, the score is the ratio to it

    def __post_init__(self) -> None:
        if self.components < 1:
            raise ValueError("components must be at least 1")

    def train(self, data: TrainingSet) -> GmmMlVerifier:
        return GmmMlVerifier(data.frontend, self.components, fit_ubm(data, self.ubm) if self.ubm else None)
