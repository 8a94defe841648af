"""Score normalisation against a cohort of other voices: Z, T, ZT, S, adaptive S and its mean alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Indices, Pairs, Scores, turns
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.verifiers.protocol import Batch, Verifier, score_all

Method = Literal["z", "t", "zt", "s", "as", "mean"]
SEXES = (None, "f", "m")  # a cohort group is an index into this; 0 is everybody

_SMALLEST_GROUP = 5
_TESTS_AT_ONCE = 2000


def moments(cohort_scores: Doubles, top: int | None = None) -> Doubles:
    """Mean and deviation of each row's scores (N, K), or of its `top` highest -> (N, 2). NaN is skipped."""
    if top is not None and top < cohort_scores.shape[1]:
        cohort_scores = np.partition(cohort_scores, -top, axis=1)[:, -top:]
    mean, deviation = (np.nanmean, np.nanstd) if np.isnan(cohort_scores).any() else (np.mean, np.std)
    return np.column_stack([mean(cohort_scores, axis=1), np.maximum(deviation(cohort_scores, axis=1), 1e-6)])


def standardize(scores: Doubles, moments: Doubles) -> Doubles:
    return (scores - moments[..., 0]) / moments[..., 1]


@stored("normalized-observation")
@dataclass(frozen=True, eq=False)
class NormalizedObservation:
    inner: Any
    sex: str | None

    def __add__(self, other: NormalizedObservation) -> NormalizedObservation:
        return NormalizedObservation(self.inner + other.inner, self.sex or other.sex)

    def __mul__(self, weight: float) -> NormalizedObservation:
        return replace(self, inner=self.inner * weight)


@stored("normalized-voiceprint")
@dataclass(frozen=True, eq=False)
class NormalizedVoiceprint:
    inner: Any
    moments: tuple[float, float]  # of its scores against the cohort's recordings
    group: int

    # The moments are stale after these, until the voiceprint is enrolled again.
    def __add__(self, other: NormalizedVoiceprint) -> NormalizedVoiceprint:
        return replace(self, inner=self.inner + other.inner)

    def __mul__(self, weight: float) -> NormalizedVoiceprint:
        return replace(self, inner=self.inner * weight)


@stored("normalized-verifier")
@dataclass(frozen=True, eq=False)
class Normalized:
    """Z scores the voiceprint against cohort recordings, T the recording against cohort voiceprints.

    ZT is T after Z (Auckenthaler, Carey & Lloyd-Thomas 2000); S is their mean; adaptive S uses
    only the `top` closest cohort members on each side (Matejka et al. 2017). "mean" is adaptive S without
    the division: audio unlike all of the cohort has a tiny deviation, which would inflate every score.
    """

    inner: Verifier[Any, Any]
    method: Method
    top: int | None
    voiceprints: Sequence[Any]  # of the cohort
    observations: Sequence[Any]  # the same members; empty for T-norm
    groups: Indices  # each member's sex, or all 0 when the cohort is not divided
    cohort_moments: Doubles | None = None  # (members, 2), for ZT

    def observe(self, features: Features) -> NormalizedObservation:
        return NormalizedObservation(self.inner.observe(features), features.sex)

    def enroll(
        self, observations: Sequence[NormalizedObservation], prior: NormalizedVoiceprint | None = None
    ) -> NormalizedVoiceprint:
        inner = self.inner.enroll([item.inner for item in observations], prior and prior.inner)
        group = prior.group if prior else self._group(observations)
        if self.method == "t":
            return NormalizedVoiceprint(inner, (0.0, 1.0), group)
        scores = score_all(self.inner, [inner], self._observations)
        mean, deviation = self._moments(scores, group)[0].tolist()
        return NormalizedVoiceprint(inner, (mean, deviation), group)

    def score(
        self,
        voiceprints: Sequence[NormalizedVoiceprint],
        observations: Sequence[NormalizedObservation],
        pairs: Pairs,
    ) -> Scores:
        models, tests = Batch.of(voiceprints), Batch.of(observations).column("inner")
        raw = self.inner.score(models.column("inner"), tests, pairs)
        own, groups = models.stack("moments")[pairs[:, 0]], models.stack("group")[pairs[:, 0]]
        return self.normalize(raw, own, groups.astype(np.intp), observations, pairs[:, 1])

    def normalize(
        self,
        raw: Scores,
        moments: Doubles,
        groups: Indices,
        observations: Sequence[NormalizedObservation],
        tests: Indices | int,
    ) -> Scores:
        """The inner scores (N,), given each trial's voiceprint's moments and group, and its observation."""
        z = standardize(raw, moments)
        if self.method == "z":
            return z
        test_moments = self.test_moments(observations)[tests, groups]
        if self.method == "zt":
            return standardize(z, test_moments)
        t = standardize(raw, test_moments)
        return t if self.method == "t" else (z + t) / 2

    def test_moments(self, observations: Sequence[NormalizedObservation]) -> Doubles:
        """Each recording's mean and deviation of scores against each cohort group (N, groups, 2)."""
        tests = Batch.of(observations).column("inner")
        blocks = (tests[at : at + _TESTS_AT_ONCE] for at in range(0, len(tests), _TESTS_AT_ONCE))
        found: Doubles = tests.derive(self, lambda: np.concatenate([self._test_moments(x) for x in blocks]))
        return found

    @cached_property
    def _voiceprints(self) -> Batch[Any]:
        return Batch.of(self.voiceprints)

    @cached_property
    def _observations(self) -> Batch[Any]:
        return Batch.of(self.observations)

    def _moments(self, scores: Doubles, group: int) -> Doubles:
        found = moments(scores[:, self.groups == group] if group else scores, self.top)
        return np.column_stack([found[:, 0], np.ones(len(found))]) if self.method == "mean" else found

    def _test_moments(self, tests: Sequence[Any]) -> Doubles:
        """(tests, groups, 2)"""
        scores = score_all(self.inner, self._voiceprints, tests).T
        if self.cohort_moments is not None:
            scores = standardize(scores, self.cohort_moments)
        groups = range(self.groups.max() + 1)
        return np.stack([self._moments(scores, group) for group in groups], axis=1)

    def _group(self, observations: Sequence[NormalizedObservation]) -> int:
        """The listed sex or, where none was listed, that of the cohort voices that are closest."""
        if not self.groups.any():
            return 0
        if listed := next((item.sex for item in observations if item.sex), None):
            return SEXES.index(listed)
        closeness = self._test_moments([item.inner for item in observations])[:, 1:, 0].mean(axis=0)
        return 1 + int(closeness.argmax())


@stored("normalization")
@dataclass(frozen=True, kw_only=True)
class NormalizationSettings:
    method: Method = "as"
    size: int = 600  # cohort members, each one recording; for each sex with `by_sex`
    top: int = 100  # members that "as" and "mean" keep
    by_sex: bool = False
    one_per_speaker: bool = False

    def __post_init__(self) -> None:
        if min(self.size, self.top) < _SMALLEST_GROUP:
            raise ValueError(f"size and top must be at least {_SMALLEST_GROUP}")

    def train(self, inner: Verifier[Any, Any], cohort: TrainingSet) -> Normalized:
        members, groups = self._choose(cohort)
        observations = list(members.each(inner.observe, members.examples, "cohort"))
        voiceprints = list(members.each(partial(_enroll_one, inner), observations, "cohort models"))
        # A small cohort keeps the same share of its members, so that the norm stays adaptive.
        top = min(self.top, max(_SMALLEST_GROUP, self.top * len(voiceprints) // self.size))
        verifier = Normalized(
            inner,
            self.method,
            top if self.method in ("as", "mean") else None,
            voiceprints,
            () if self.method == "t" else observations,
            groups,
        )
        if self.method != "zt":
            return verifier
        scores = score_all(inner, voiceprints, observations)
        scores[members.speakers[:, None] == members.speakers] = np.nan
        return replace(verifier, cohort_moments=moments(scores))

    def _choose(self, cohort: TrainingSet) -> tuple[TrainingSet, Indices]:
        if self.one_per_speaker:
            order = np.random.default_rng(cohort.seed).permutation(len(cohort.examples))
            cohort = cohort.only(np.sort(order[turns(cohort.speakers[order]) == 0]))
        groups = np.array([SEXES.index(example.sex) for example in cohort.examples])
        if not self.by_sex or np.bincount(groups, minlength=3)[1:].min() < _SMALLEST_GROUP:
            members = cohort.only(cohort.spread(self.size, "cohort members"))
            return members, np.zeros(len(members.examples), np.intp)
        sexes = {SEXES[group]: np.flatnonzero(groups == group) for group in (1, 2)}
        chosen = np.concatenate(
            [
                at[cohort.only(at).spread(self.size, f"cohort members of sex {sex}")]
                for sex, at in sexes.items()
            ]
        )
        return cohort.only(chosen), groups[chosen]


def _enroll_one(verifier: Verifier[Any, Any], observation: Any) -> Any:
    return verifier.enroll([observation])
