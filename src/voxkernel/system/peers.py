"""Learning from a deployment: the other people in a store are the best sample of its strangers.

They can only make a decision stricter. So whoever is enrolled or deleted, no profile becomes easier to
enter than the model's own calibration allows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from voxkernel.arrays import Pairs, Scores, Vectors
from voxkernel.embedders.projection import unit_length
from voxkernel.scoring.trials import RawScores
from voxkernel.verifiers.cosine import CosineVerifier, vector_sum_of
from voxkernel.verifiers.fused import Fused, Observation, Side, Voiceprint
from voxkernel.verifiers.normalized import NormalizedObservation, NormalizedVoiceprint

FEWEST_PEERS = 5
_SAME_RECORDINGS = 0.9  # a cosine from which two voiceprints count as one person's
_NORMAL_MAD = 1.4826  # deviations in a median absolute deviation


def can_have_peers(fused: Fused) -> bool:
    """Only a cosine's voiceprint has a direction, and can be scored as if it were a recording."""
    verifiers = (getattr(part.verifier, "inner", part.verifier) for part in fused.parts.values())
    serves_all = any(min(part.weights) > 0 for part in fused.parts.values())  # conditions
    return serves_all and all(isinstance(verifier, CosineVerifier) for verifier in verifiers)


def as_recording(voiceprint: Voiceprint) -> Observation:
    side = voiceprint.sides[0]
    parts = {
        name: NormalizedObservation(part.inner, None) if isinstance(part, NormalizedVoiceprint) else part
        for name, part in side.parts.items()
    }
    return Observation(side.quality, parts)


class Peers:
    """Some of a store's voiceprints under one system. It is false if there are too few different people."""

    def __init__(
        self,
        fused: Fused,
        voiceprints: Sequence[Voiceprint],
        thresholds: Callable[[float, RawScores], Scores],
    ) -> None:
        """`thresholds` gives trials' raw thresholds for a false-accept rate."""
        self._fused, self._thresholds = fused, thresholds
        self._name = max(
            fused.parts, key=lambda name: min(fused.parts[name].weights)
        )  # serves every condition
        units = self._directions(each.sides[0] for each in voiceprints)
        distinct = np.flatnonzero(~np.tril(units @ units.T >= _SAME_RECORDINGS, -1).any(axis=1))
        self._units, self._voiceprints = units[distinct], [voiceprints[at] for at in distinct.tolist()]

    def __bool__(self) -> bool:
        return len(self._units) >= FEWEST_PEERS

    def common_share(
        self,
        voiceprints: Sequence[Voiceprint],
        observations: Sequence[Observation],
        pairs: Pairs,
        trials: RawScores,
    ) -> Scores:
        """What each raw score owes to the mean direction of the people other than its own."""
        sides = [
            voiceprints[at].sides[-1 if narrow else 0]
            for at, narrow in zip(pairs[:, 0], trials.narrowband[:, 1], strict=True)
        ]
        owners, tests = self._directions(sides), self._directions(observations[at] for at in pairs[:, 1])
        others = (
            self._directions(voiceprints[at].sides[0] for at in pairs[:, 0]) @ self._units.T
            < _SAME_RECORDINGS
        )
        shares = self._share(owners, tests, others @ self._units, sides, trials)
        return np.where(others.sum(axis=1) >= FEWEST_PEERS, shares, 0.0)

    def margin(self, far: float) -> float:
        """How far the raw threshold must rise for these people to match each other no more than `far` allows.

        A normal curve through the bulk of their scores serves a small store, and the highest scores a large
        one. One match more than expected is let go, since two names may be one person.
        """
        excess = np.sort(self._cross_scores.raw - self._thresholds(far, self._cross_scores))
        middle = float(np.median(excess))
        by_curve = middle + NormalDist().inv_cdf(1 - min(far, 0.5)) * _NORMAL_MAD * float(
            np.median(abs(excess - middle))
        )
        return max(0.0, by_curve, float(excess[-min(int(far * len(excess)) + 2, len(excess))]))

    @cached_property
    def _cross_scores(self) -> RawScores:
        """Each pair once, less what it owes to the direction of the rest."""
        pairs = np.column_stack(np.triu_indices(len(self._units), 1))
        trials = self._fused.measure(
            self._voiceprints, [as_recording(each) for each in self._voiceprints], pairs
        )
        if len(self._units) <= FEWEST_PEERS:  # nobody has enough others for a direction
            return trials
        owners, tests = self._units[pairs.T]
        sides = [self._voiceprints[at].sides[0] for at in pairs[:, 0]]
        shares = self._share(owners, tests, self._units.sum(axis=0) - owners - tests, sides, trials)
        return replace(trials, raw=trials.raw - shares)

    def _share(
        self, owners: Vectors, tests: Vectors, common: Vectors, sides: Sequence[Side], trials: RawScores
    ) -> Scores:
        """How far each raw score falls when `common` is projected out of both sides of its cosine."""
        common = unit_length(common)
        cosine, a, b = ((x * y).sum(axis=1) for x, y in ((owners, tests), (owners, common), (tests, common)))
        fall = cosine - (cosine - a * b) / np.sqrt(np.maximum((1 - a * a) * (1 - b * b), 1e-6))
        deviations = [getattr(side.parts[self._name], "moments", (0, 1))[1] for side in sides]
        weights = np.array(self._fused.parts[self._name].weights)[trials.conditions]
        return np.asarray(np.maximum(fall * weights / deviations, 0))

    def _directions(self, holders: Iterable[Side | Observation]) -> Vectors:
        sums = [vector_sum_of(holder.parts[self._name]) for holder in holders]
        return unit_length(np.array([each.sum for each in sums if each], np.float64))
