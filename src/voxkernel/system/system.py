"""A system: an extractor and its calibration, which turn raw scores into decisions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Indices, Mask, Pairs, Scores, groups
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, MissingSystem, UnsupportedRate
from voxkernel.frontend.speech import ConditionRule, Quality
from voxkernel.scoring.calibration import Calibration
from voxkernel.scoring.metrics import Cost
from voxkernel.scoring.trials import RawScores
from voxkernel.system.extractors import Extractor, PhraseExtractor
from voxkernel.system.legacy import least_far, stricter_rate
from voxkernel.system.peers import FEWEST_PEERS, Peers, can_have_peers
from voxkernel.system.policy import FREE_SPEECH, PASS_PHRASES, Policy
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch

DEFAULT_FAR = 0.01
_DECIMALS = 6  # far below what matters, far above what the order of a sum changes
_CONDITION_NAMES: dict[ConditionRule, tuple[str, str, str]] = {
    "bandwidth": ("microphone", "crossed", "telephone"),
    "labels": ("interview-interview", "interview-phone", "phone-phone"),
}


@dataclass(frozen=True, eq=False)
class Decisions:
    """One row for each trial."""

    scores: Scores  # natural-log likelihood ratios
    thresholds: Scores
    accepted: Mask
    reasons: NDArray[np.str_]  # for a rejection; empty if accepted
    far: Doubles  # the false-accept rate that the threshold means
    expected_frr: Doubles
    conditions: NDArray[np.str_]


def check_rate(far: float) -> None:
    if not 0 < far < 1:
        raise BadRequest(f"far is a fraction between 0 and 1 (0.01 means 1%), not {far}.")


def typical_trial(enrolled: Quality, tested: Quality) -> RawScores:
    """A trial of this quality, to ask the calibration about."""
    seconds, narrowband, snr_db = (
        np.array([both]) for both in zip(astuple(enrolled), astuple(tested), strict=True)
    )
    return RawScores(np.zeros(1), seconds, snr_db, narrowband, np.zeros(1))


@stored("system")
@dataclass(frozen=True, eq=False)
class System:
    """A decision is `extractor.observe`, then `measure`, then `judge`."""

    extractor: Extractor
    calibrations: tuple[Calibration | None, ...]  # by condition; None where there was no data

    @property
    def policy(self) -> Policy:
        """How its profiles are enrolled and adapted."""
        return PASS_PHRASES if isinstance(self.extractor, PhraseExtractor) else FREE_SPEECH

    @property
    def outdated(self) -> bool:
        """Whether 0.1.0 made it, against strangers who never shared the owner's condition."""
        return not all(calibration.shared_conditions for calibration in self.calibrations if calibration)

    @property
    def can_compare_voiceprints(self) -> bool:
        return can_have_peers(self.extractor.verifier) and all(self.calibrations)

    @property
    def smallest_far(self) -> float:
        """The smallest false-accept rate that every calibrated condition supports."""
        return max(calibration.smallest_far for calibration in self.calibrations if calibration)

    @property
    def condition_names(self) -> tuple[str, ...]:
        return _CONDITION_NAMES[self.extractor.rule]

    def observe(self, audio: Audio, *, against: Iterable[Voiceprint] | None = None) -> Observation:
        """With `against`, it leaves out what only other voiceprints would need, and serves only to score."""
        return self.observer(against)(audio)

    def observer(self, against: Iterable[Voiceprint] | None = None) -> Callable[[Audio], Observation]:
        """`observe`, for many recordings."""
        wideband = against is not None and not any(each.sides[0].quality.narrowband for each in against)
        return partial(self.extractor.observe, wideband_voiceprints=wideband and not self.outdated)

    def enroll(self, observations: Sequence[Observation], prior: Voiceprint | None = None) -> Voiceprint:
        return self.extractor.verifier.enroll(observations, prior)

    def peers(self, voiceprints: Sequence[Voiceprint]) -> Peers | None:
        """What these people of a store add to its decisions; None if they are too few."""
        if len(voiceprints) < FEWEST_PEERS or not self.can_compare_voiceprints:
            return None
        return Peers(self.extractor.verifier, voiceprints, self.raw_at_far) or None

    def measure(
        self,
        voiceprints: Sequence[Voiceprint],
        observations: Sequence[Observation],
        pairs: Pairs,
        *,
        peers: Peers | None = None,
    ) -> RawScores:
        """Raw scores, less what they owe to a direction that the `peers` in a store have in common."""
        observations = Batch.of(observations)
        trials = self.extractor.verifier.measure(voiceprints, observations, pairs)
        if peers:
            trials = replace(
                trials, raw=trials.raw - peers.common_share(voiceprints, observations, pairs, trials)
            )
        if self.outdated:
            trials = replace(trials, least_far=least_far(self, voiceprints, observations, pairs, trials))
        return trials

    def score(
        self, voiceprints: Sequence[Voiceprint], observations: Sequence[Observation], pairs: Pairs
    ) -> Scores:
        """Calibrated natural-log likelihood ratios."""
        return self.llr(self.extractor.verifier.measure(voiceprints, observations, pairs))

    def judge(
        self,
        trials: RawScores,
        *,
        far: float = DEFAULT_FAR,
        cost: Cost | None = None,
        searched: float = 1,
        peers: Peers | None = None,
    ) -> Decisions:
        """Decide at a false-accept rate or, if given, at a cost's Bayes threshold.

        With `searched` candidates, the rate holds for the search as a whole (Bonferroni), and a cost's
        target prior is shared among them. `peers` who match each other too often raise the threshold.
        """
        rates, frr = np.full(len(trials), far), np.empty(len(trials))
        if cost:
            usual = np.empty(len(trials))
            for calibration, at in self.by_condition(trials):
                usual[at] = calibration.raw_at_llr(cost.threshold + np.log(searched), trials[at])
                meant = calibration.far(usual[at], trials[at]) * searched
                rates[at] = np.clip(meant, calibration.smallest_far, 1)  # no less than the data can show
        else:
            self.check_far(far, trials)
            usual = self.raw_at_far(far / searched, trials)
        cuts = usual + (peers.margin(float(rates.min()) / searched) if peers else 0)
        if self.outdated:
            cuts = np.maximum(cuts, self.raw_at_far(stricter_rate(rates / searched, trials), trials))
        for calibration, at in self.by_condition(trials):
            frr[at] = calibration.frr(cuts[at], trials[at])
        scores, thresholds = self.llr(trials), self.llr(trials, cuts)
        if cost:  # exactly, where nothing raised it
            thresholds[cuts == usual] = round(cost.threshold + np.log(searched), _DECIMALS)
        accepted = (scores >= thresholds) & (rates / searched >= trials.least_far)
        reasons = np.where(self.outdated & (trials.raw >= usual), "enrol_again", "other_voice")
        names = np.array(self.condition_names)[trials.conditions]
        return Decisions(scores, thresholds, accepted, np.where(accepted, "", reasons), rates, frr, names)

    def expected_frr(self, voiceprint: Voiceprint, far: float) -> float | None:
        """For an ordinary attempt that sounds like the enrolment; None if that cannot be judged."""
        quality = voiceprint.sides[0].quality
        seconds = self.policy.attempt_seconds or quality.seconds / voiceprint.sides[0].files
        trial = typical_trial(quality, replace(quality, seconds=seconds))
        return (
            float(self.judge(trial, far=far).expected_frr[0])
            if self.calibrations[trial.conditions[0]]
            else None
        )

    def raw_at_far(self, far: float | Doubles, trials: RawScores) -> Scores:
        """Each trial's raw threshold. A rate past the calibration data is extrapolated."""
        cuts, rates = np.empty(len(trials)), np.broadcast_to(far, len(trials))
        for calibration, at in self.by_condition(trials):
            cuts[at] = calibration.raw_at_far(rates[at], trials[at])
        return cuts

    def check_far(self, far: float, trials: RawScores | None = None) -> None:
        """Refuse a rate that these trials' conditions cannot support or, before any trials, that none can."""
        check_rate(far)
        if trials is None:
            smallest = min(calibration.smallest_far for calibration in self.calibrations if calibration)
        else:
            smallest = max((each.smallest_far for each, _ in self.by_condition(trials)), default=0.0)
        if far < smallest:
            raise UnsupportedRate(
                f"A false-accept rate of {far:g} is too small for this model's calibration data to show. "
                f"The smallest that it supports is {smallest:g}; for less, calibrate on more speakers."
            )

    def llr(self, trials: RawScores, raw: Scores | None = None) -> Scores:
        """The calibrated form of the trials' scores, or of `raw` at their quality."""
        llr = np.empty(len(trials))
        for calibration, at in self.by_condition(trials):
            llr[at] = calibration.llr(trials[at], None if raw is None else raw[at])
        return llr.round(_DECIMALS)

    def calibration_for(self, condition: int) -> Calibration:
        if calibration := self.calibrations[condition]:
            return calibration
        raise MissingSystem(
            f"This model has no system for {self.condition_names[condition]} trials. "
            "Train it on such recordings, or with such channels in its recipe."
        )

    def by_condition(self, trials: RawScores) -> Iterator[tuple[Calibration, Indices]]:
        return ((self.calibration_for(condition), at) for condition, at in groups(trials.conditions))
