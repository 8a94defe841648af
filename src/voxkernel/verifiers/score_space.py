"""The likelihood-ratio score-space SVM of Wan & Renals (2005).

An utterance becomes its log likelihood ratio, its gradient under the claimed speaker's GMM and
minus its gradient under the UBM; that is whitened, put on a sphere and given to an SVM. The map
depends on the speaker, so the impostors are mapped again at each enrolment.

It departs from the paper in four ways. Gradients are by the means alone. Frames keep the UBM's
alignment, which makes the map a function of sums. NAP follows the whitening. And the whitening is by
the utterance's own Fisher information, not the background's: a component's gradient is divided by the
frames that it got, so it tells how a sound was said and not how often. The ratio then has a weight of its
own, since as one entry among thousands it would count for nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Pairs, Scores, Vector, Vectors, groups, total
from voxkernel.embedders.projection import inverse_deviation
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.space import SampleSettings
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.kernels.vectors import onto_sphere
from voxkernel.models.gmm import DiagGmm, Stats, accumulate
from voxkernel.models.nap import nuisance_directions, remove
from voxkernel.models.svm import fold, solve
from voxkernel.verifiers.mixtures import MapSettings, fit_ubm, mean_shift
from voxkernel.verifiers.protocol import Batch
from voxkernel.verifiers.svm import ImpostorSettings

_TESTS_AT_ONCE = 64
_DAMPING = 2.0  # frames
_RADIUS = 0.1  # of the sphere, over a typical length. A small one evens out long and short utterances


@stored("score-space-map")
@dataclass(frozen=True, eq=False)
class SpeakerMap:
    shift: Vectors  # (C, D) of the speaker's means, in deviations
    mean: Vector  # (1 + 2CD,) of the impostors in this speaker's space
    scale: Vector
    radius: float  # of the spherical normalisation


@stored("score-space-voiceprint")
@dataclass(frozen=True, eq=False)
class ScoreSpaceVoiceprint:
    stats: Stats
    map: SpeakerMap
    weights: Vector
    bias: float

    # The map and weights are stale after these, until the voiceprint is enrolled again.
    def __add__(self, other: ScoreSpaceVoiceprint) -> ScoreSpaceVoiceprint:
        return replace(self, stats=self.stats + other.stats)

    def __mul__(self, weight: float) -> ScoreSpaceVoiceprint:
        return replace(self, stats=self.stats * weight)


@stored("score-space-verifier")
@dataclass(frozen=True, eq=False)
class ScoreSpaceVerifier:
    frontend: FrontEnd
    ubm: DiagGmm
    relevance: float
    c: float
    impostors: NDArray[np.float16]  # (B, C, 1 + D), as `rates` gives them
    nuisance: Vectors  # (rank, CD)
    damping: float | None = None  # frames added to each count that divides; None whitens by the background
    ratio_weight: float = 0.005  # with `damping`: the ratio's variance, over that of both gradients together

    def observe(self, features: Features) -> Stats:
        return accumulate(self.ubm, features.frames(self.frontend), second=False)

    def enroll(
        self, observations: Sequence[Stats], prior: ScoreSpaceVoiceprint | None = None
    ) -> ScoreSpaceVoiceprint:
        stats = total([prior.stats, *observations] if prior else observations)
        shift = mean_shift(self.ubm, stats, self.relevance).astype(np.float32)
        raw = score_vectors(self._impostors, shift)
        mapping = SpeakerMap(shift, raw.mean(axis=0), self._scale(raw), _RADIUS * raw.shape[1] ** 0.5)
        background = self._place(raw, mapping)
        own = self._place(score_vectors(self.rates(stats)[None], shift), mapping)
        solution = solve(background @ background.T, own @ background.T, own @ own.T, self.c)
        return ScoreSpaceVoiceprint(stats, mapping, fold(solution, own, background), solution.bias)

    def score(
        self, voiceprints: Sequence[ScoreSpaceVoiceprint], observations: Sequence[Stats], pairs: Pairs
    ) -> Scores:
        rates = Batch.of(observations).derive(self, lambda: np.array([self.rates(x) for x in observations]))
        scores = np.empty(len(pairs))
        for model, trials in groups(pairs[:, 0]):
            own = voiceprints[model]
            for at in np.array_split(trials, 1 + len(trials) // _TESTS_AT_ONCE):
                placed = self._place(score_vectors(rates[pairs[at, 1]], own.map.shift), own.map)
                scores[at] = placed @ own.weights + own.bias
        return scores

    def rates(self, stats: Stats) -> Vectors:
        """Each component's count, then the gradient by its standardised mean (C, 1 + D), per frame.

        With `damping`, per frame of that component, and weighted as the KL kernel weights it.
        """
        ubm, count = self.ubm, stats.count[:, None]
        sums = np.hstack([count, (stats.first - count * ubm.means) / np.sqrt(ubm.variances)])
        frames = (
            count.sum() if self.damping is None else (count + self.damping) / np.sqrt(ubm.weights[:, None])
        )
        return np.asarray(sums / frames, np.float32)

    def _scale(self, raw: Vectors) -> Vector:
        """What brings the impostors' entries to a variance of 1: each of them, or else on average."""
        if self.damping is None:
            return inverse_deviation(raw)
        variances = raw.var(axis=0) + 1e-20
        scale = np.full_like(variances, variances[1:].mean() ** -0.5)
        scale[0] = np.sqrt(self.ratio_weight * len(scale) / variances[0])
        return scale

    def _place(self, raw: Vectors, mapping: SpeakerMap) -> Floats:
        """Whiten, remove the nuisance from both gradients, and normalise. Overwrites `raw`."""
        raw -= mapping.mean
        raw *= mapping.scale
        for gradient in np.split(raw[:, 1:], 2, axis=1):
            gradient[:] = remove(gradient, self.nuisance)
        return onto_sphere(raw, mapping.radius)

    @cached_property
    def _impostors(self) -> Vectors:
        return self.impostors.astype(np.float32)


def score_vectors(rates: Vectors, shift: Vectors) -> Vectors:
    """Utterances (N, C, 1 + D) in the space of the speaker with this mean shift (C, D) -> (N, 1 + 2CD)."""
    share, ubm_gradient = rates[:, :, :1], rates[:, :, 1:]
    gradient = ubm_gradient - share * shift
    ratio = np.einsum("ncd,cd->n", gradient, shift) + share[:, :, 0] @ (shift**2).sum(axis=1) / 2
    return np.column_stack([ratio, gradient.reshape(len(rates), -1), -ubm_gradient.reshape(len(rates), -1)])


def _observed_rates(verifier: ScoreSpaceVerifier, features: Features) -> Vectors:
    return verifier.rates(verifier.observe(features))


@stored("score-space")
@dataclass(frozen=True, kw_only=True)
class ScoreSpaceSettings(MapSettings, ImpostorSettings, SampleSettings):
    nap_rank: int = 50
    whitening: Literal["utterance", "background"] = "utterance"  # the second is the paper's

    def __post_init__(self) -> None:
        MapSettings.__post_init__(self)
        ImpostorSettings.__post_init__(self)
        if self.nap_rank < 0:
            raise ValueError("nap_rank cannot be negative")

    def train(self, data: TrainingSet) -> ScoreSpaceVerifier:
        empty = np.zeros(0, np.float16), np.zeros(0, np.float32)
        ubm, damping = fit_ubm(data, self.ubm), _DAMPING if self.whitening == "utterance" else None
        verifier = ScoreSpaceVerifier(data.frontend, ubm, self.relevance, self.c, *empty, damping)
        data = data.sample(self.max_vectors)
        rates = np.array(list(data.each(partial(_observed_rates, verifier), data.examples, "statistics")))
        gradients = rates[:, :, 1:].reshape(len(rates), -1)
        whitened = gradients * inverse_deviation(gradients) if damping is None else gradients
        nuisance = nuisance_directions(whitened, data.speakers, self.nap_rank)
        impostors = rates[data.spread(self.impostors, "impostors")].astype(np.float16)
        return replace(verifier, impostors=impostors, nuisance=nuisance)
