"""A complete system: audio in, calibrated scores and decisions out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Indices, Mask, Pairs, Scores, Vector
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, MissingSystem, UnsupportedRate
from voxkernel.frontend.speech import speech_pieces
from voxkernel.scoring.calibration import Calibration
from voxkernel.scoring.metrics import Cost
from voxkernel.verifiers.fused import Fused, Observation, Voiceprint, conditions
from voxkernel.verifiers.hearing import CONDITION_NAMES, ConditionRule, Heard, hear
from voxkernel.verifiers.protocol import groups, total
from voxkernel.verifiers.vector import VectorSum

DEFAULT_FAR = 0.01
_DECIMALS = 6  # far below what matters, far above what the order of a sum changes


@dataclass(frozen=True, eq=False)
class Decisions:
    """One row for each trial."""

    scores: Scores  # natural-log likelihood ratios
    thresholds: Scores
    accepted: Mask
    far: Doubles  # the false-accept rate that the threshold means
    expected_frr: Doubles
    conditions: NDArray[np.str_]


@stored("extractor")
@dataclass(frozen=True, eq=False)
class Extractor:
    """Everything that voiceprints depend on."""

    verifier: Fused
    rule: ConditionRule
    min_seconds: float

    def hear(self, audio: Audio) -> Iterator[Heard]:
        """A long recording comes in pieces, so memory does not grow with its length."""
        return (hear(speech, self.rule) for speech in speech_pieces(audio, min_seconds=self.min_seconds))


@stored("system")
@dataclass(frozen=True, eq=False)
class System:
    extractor: Extractor
    calibrations: tuple[Calibration | None, ...]  # by condition; None where there was no data

    @property
    def smallest_far(self) -> float:
        """The smallest false-accept rate that every calibrated condition supports."""
        return max(calibration.smallest_far for calibration in self.calibrations if calibration)

    @property
    def condition_names(self) -> tuple[str, ...]:
        return CONDITION_NAMES[self.extractor.rule]

    def observe(self, audio: Audio, *, lazily: bool = False) -> Observation:
        """Raises UnusableAudio, with the cause, for whatever must not be scored."""
        return total(
            replace(
                self.extractor.verifier.observe(heard, lazily=lazily), source=heard.speech.recording.source
            )
            for heard in self.extractor.hear(audio)
        )

    def frames(self, audio: Audio) -> Frames:
        """The speech as the first part that scores audio of its bandwidth sees it (T, D)."""
        pieces = list(self.extractor.hear(audio))
        parts = self.extractor.verifier.parts
        name = next(iter(self.extractor.verifier.weights_for(total(piece.quality for piece in pieces))))
        return np.concatenate([piece.frames(parts[name].frontend) for piece in pieces])

    def vector(self, audio: Audio) -> Vector:
        """The projected embeddings of the parts that score audio of its bandwidth, weighted and joined."""
        observation, vectors = self.observe(audio, lazily=True), []
        for name, weight in self.extractor.verifier.weights_for(observation.quality).items():
            part = observation.parts[name]
            if isinstance(inner := getattr(part, "inner", part), VectorSum):
                vectors.append(inner.mean * np.float32(weight**0.5))
        if not vectors:
            raise MissingSystem("This model has no embedder, so no vectors. Take its frames instead.")
        return np.concatenate(vectors)

    def enroll(self, observations: Sequence[Observation], prior: Voiceprint | None = None) -> Voiceprint:
        return self.extractor.verifier.enroll(observations, prior)

    def score(
        self, voiceprints: Sequence[Voiceprint], observations: Sequence[Observation], pairs: Pairs
    ) -> Scores:
        """Calibrated natural-log likelihood ratios."""
        raw, measures = self.extractor.verifier.measure(voiceprints, observations, pairs)
        return self.llr(raw, measures)

    def decide(
        self,
        voiceprints: Sequence[Voiceprint],
        observations: Sequence[Observation],
        pairs: Pairs,
        *,
        far: float = DEFAULT_FAR,
        cost: Cost | None = None,
        searched: int = 1,
    ) -> Decisions:
        """Decide at a false-accept rate or, if given, at a cost's Bayes threshold.

        With `searched` candidates, the rate holds for the search as a whole (Bonferroni), and a
        cost's target prior is shared among them.
        """
        raw, measures = self.extractor.verifier.measure(voiceprints, observations, pairs)
        return self.judge(raw, measures, far=far, cost=cost, searched=searched)

    def judge(
        self, raw: Scores, measures: Doubles, *, far: float, cost: Cost | None = None, searched: int = 1
    ) -> Decisions:
        """`decide`, for trials that are measured already."""
        if not cost:
            self.check_far(far, measures)
        cuts, rates, frr = np.empty(len(raw)), np.full(len(raw), far), np.empty(len(raw))
        for calibration, at in self.by_condition(measures):
            if cost:
                cuts[at] = calibration.raw_at_llr(cost.threshold + np.log(searched), measures[at])
                meant = calibration.far(cuts[at], measures[at]) * searched
                rates[at] = np.clip(meant, calibration.smallest_far, 1)  # no less than the data can show
            else:
                cuts[at] = calibration.raw_at_far(far / searched, measures[at])
            frr[at] = calibration.frr(cuts[at], measures[at])
        scores = self.llr(raw, measures)
        thresholds = (
            np.full(len(raw), round(cost.threshold + np.log(searched), _DECIMALS))
            if cost
            else self.llr(cuts, measures)
        )
        names = np.array(self.condition_names)[conditions(measures)]
        return Decisions(scores, thresholds, scores >= thresholds, rates, frr, names)

    def check_far(self, far: float, measures: Doubles | None = None) -> None:
        """Refuse a rate that these trials' conditions cannot support or, before any trials, that none can."""
        if not 0 < far < 1:
            raise BadRequest(f"far is a fraction between 0 and 1 (0.01 means 1%), not {far}.")
        if measures is None:
            smallest = min(calibration.smallest_far for calibration in self.calibrations if calibration)
        else:
            smallest = max((each.smallest_far for each, _ in self.by_condition(measures)), default=0.0)
        if far < smallest:
            raise UnsupportedRate(
                f"A false-accept rate of {far:g} is too small for this model's calibration data to show. "
                f"The smallest that it supports is {smallest:g}; for less, calibrate on more "
                "speakers."
            )

    def llr(self, raw: Scores, measures: Doubles) -> Scores:
        """`score`, for trials that are measured already."""
        llr = np.empty(len(raw))
        for calibration, at in self.by_condition(measures):
            llr[at] = calibration.llr(raw[at], measures[at])
        return llr.round(_DECIMALS)

    def calibration_for(self, condition: int) -> Calibration:
        if calibration := self.calibrations[condition]:
            return calibration
        raise MissingSystem(
            f"This model has no system for {self.condition_names[condition]} trials. "
            "Train it on such recordings, or with such channels in its recipe."
        )

    def by_condition(self, measures: Doubles) -> Iterator[tuple[Calibration, Indices]]:
        return ((self.calibration_for(condition), at) for condition, at in groups(conditions(measures)))
