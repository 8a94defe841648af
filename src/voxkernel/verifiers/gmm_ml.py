"""A maximum-likelihood GMM for each speaker (Reynolds & Rose 1995), with the UBM ratio as an option."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Pairs, Scores
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.models.gmm import DiagGmm, Stats, accumulate, log_likelihoods
from voxkernel.models.ubm import UbmSettings, fit_gmm, maximize
from voxkernel.verifiers.frames import FrameSample
from voxkernel.verifiers.gmm_ubm import fit_ubm
from voxkernel.verifiers.protocol import Batch, Features, groups, total
from voxkernel.verifiers.training import TrainingSet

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
