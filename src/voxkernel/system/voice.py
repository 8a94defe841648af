"""A person's voice over time: enrolling it, and following it as it changes. Every function here is pure.

An impostor who is learnt once gets in for good. So without a caller's word for the identity, a recording
must pass a gate far stricter than acceptance, and the enrolment, which nobody can move, must agree.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from voxkernel.archive import stored
from voxkernel.frontend.fingerprint import Fingerprint
from voxkernel.frontend.speech import Quality
from voxkernel.scoring.trials import MICROPHONE
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.peers import Peers
from voxkernel.system.policy import Policy
from voxkernel.system.system import System, typical_trial
from voxkernel.verifiers.fused import Observation, Side, Voiceprint
from voxkernel.verifiers.protocol import each_with_one

HOURS_APART = 6  # between unsupervised updates
LEAST_CALIBRATED_FAR = 0.001  # a calibration that cannot vouch for this cannot place the gate
PLAINLY_OTHER = -2.5  # a log likelihood ratio
FINGERPRINTS_KEPT = 20
# By the time that a recording is forgotten, a thousandth of its weight is left: it never counts double.
UPDATES_REMEMBERED = 64


class Adaptation(StrEnum):
    NONE = "none"
    UNSUPERVISED = "unsupervised"
    SUPERVISED = "supervised"


@stored("upgrade")
@dataclass(frozen=True)
class Upgrade:
    """A voiceprint that is being built under a better model."""

    model: str  # its name
    progress: float  # at 1 it takes over


@stored("voice")
@dataclass(frozen=True, eq=False)
class Voice:
    """What a profile holds."""

    voiceprint: Voiceprint
    fingerprints: tuple[Fingerprint, ...]  # of the latest files enrolled
    enrolment: Voiceprint | None = None  # what was enrolled, once `voiceprint` has adapted away from it
    learnt: tuple[Fingerprint, ...] = ()  # of the latest recordings that it adapted to
    adapted_at: float | None = None  # the time of the last unsupervised update, in seconds
    # Vouched recordings as a newer model observed them, by its digest, until there are enough to enrol.
    waiting: Mapping[str, tuple[Observation, ...]] = field(default_factory=dict)
    # A pass-phrase's takes as a system for free speech observed them, by its digest: whatever else the
    # name enrols is compared with that.
    as_speech: Mapping[str, Observation] = field(default_factory=dict)
    # Like `waiting`, but logins that passed the gate.
    logins: Mapping[str, tuple[Observation, ...]] = field(default_factory=dict)
    upgrade: Upgrade | None = None  # how far those two have come

    @property
    def enrolled(self) -> Voiceprint:
        """The voiceprint before any adaptation."""
        return self.enrolment or self.voiceprint


def enrolled(system: System, files: Sequence[ObservedFile], prior: Voice | None = None) -> Voice:
    """A new voice, or `prior` with more files in its enrolment."""
    observations, fingerprints = (
        [file.observation for file in files],
        tuple(file.fingerprint.opening for file in files),
    )
    if prior is None:
        return Voice(system.enroll(observations), fingerprints[-FINGERPRINTS_KEPT:])
    return replace(
        prior,
        voiceprint=system.enroll(observations, prior.voiceprint),
        enrolment=prior.enrolment and system.enroll(observations, prior.enrolment),
        fingerprints=(*prior.fingerprints, *fingerprints)[-FINGERPRINTS_KEPT:],
    )


def update(
    system: System,
    voice: Voice,
    file: ObservedFile,
    now: float,
    *,
    supervised: bool,
    peers: Peers | None = None,
    policy: Policy | None = None,
) -> Voice | None:
    """The voice after learning from one recording; None if that is a repeat, or does not pass the gate."""
    policy = policy or system.policy
    if not supervised and not (
        may_adapt_alone(system, voice, now) and _passes_gate(system, voice, file, policy, peers)
    ):
        return None
    if file.repeats([*voice.fingerprints, *voice.learnt]):
        return None
    return replace(
        voice,
        voiceprint=_learn(system, voice, file.observation, policy),
        enrolment=voice.enrolled,
        adapted_at=voice.adapted_at if supervised else now,
        learnt=(*voice.learnt, file.fingerprint.opening)[-UPDATES_REMEMBERED:],
    )


def may_adapt_alone(system: System, voice: Voice, now: float) -> bool:
    """Whether an update is due, and the gate can be trusted: it cannot for a voice known only from calls."""
    calibration = system.calibrations[MICROPHONE]
    return (
        (voice.adapted_at is None or now - voice.adapted_at >= HOURS_APART * 3600)
        and not (system.outdated or voice.voiceprint.sides[0].quality.narrowband)
        and calibration is not None
        and calibration.smallest_far <= LEAST_CALIBRATED_FAR
    )


def is_plainly_other(system: System, voice: Voice, observation: Observation) -> bool:
    """Whether it scores like an ordinary stranger, as the voice is now and as it was enrolled."""
    scores = system.score([voice.voiceprint, voice.enrolled], [observation], each_with_one(2))
    return bool(scores.max() < PLAINLY_OTHER)


def _passes_gate(
    system: System, voice: Voice, file: ObservedFile, policy: Policy, peers: Peers | None
) -> bool:
    """The gates are points on the tail of the calibration trials, where strangers share the condition."""
    if file.observation.quality.narrowband:
        return False
    trials = system.measure(
        [voice.voiceprint, voice.enrolled], [file.observation], each_with_one(2), peers=peers
    )
    gates = system.raw_at_far(np.array([policy.gate_far, policy.enrolment_far]), trials)
    gates += peers.margin(policy.gate_far) if peers else 0
    return bool((trials.raw >= gates).all()) and _is_all_owner(system, voice, file, policy)


def _is_all_owner(system: System, voice: Voice, file: ObservedFile, policy: Policy) -> bool:
    """A guest's few words would hardly lower the score of the whole, but they would be learnt."""
    stretches = file.stretches or [file.observation]
    scores = system.score([voice.voiceprint], stretches, each_with_one(len(stretches))[:, ::-1])
    return not file.several_talkers and bool(scores.min() >= policy.stretch_score)


def _learn(system: System, voice: Voice, observation: Observation, policy: Policy) -> Voiceprint:
    """Fade the sums, and enrol on top of them: that solves an SVM again, and renews the Z-norm."""
    first, last = voice.voiceprint.sides[0], voice.voiceprint.sides[-1]
    if first.quality.narrowband:  # or a wideband side would be born that owes nothing to the enrolment
        observation = replace(observation, quality=replace(observation.quality, narrowband=True))

    def origin(side: Side) -> Side:
        return voice.enrolled.sides[-1 if side.quality.narrowband else 0]

    def faded(side: Side) -> Side:
        return side.blended(policy.keep, origin(side), (1 - policy.keep) * policy.enrolment_floor)

    def compensated(side: Side) -> Side:
        """A truer voiceprint is nearer to sound-alikes too, which calibration shows only in part."""
        learnt = max(0.0, 1 - origin(side).quality.seconds / side.quality.seconds)
        return replace(side, shift=policy.shift * learnt * _decade(system, origin(side).quality))

    prior = Voiceprint((first if observation.quality.narrowband else faded(first), faded(last)))
    voiceprint = system.enroll([policy.bounded(observation, voice.enrolled)], prior)
    return Voiceprint(tuple(map(compensated, voiceprint.sides)))


def _decade(system: System, quality: Quality) -> float:
    """How far apart the raw thresholds of 1% and 0.1% lie, for speech like this on both sides."""
    trial = typical_trial(quality, quality)
    if system.calibrations[trial.conditions[0]] is None:
        return 0.0
    return float(system.raw_at_far(0.001, trial)[0] - system.raw_at_far(0.01, trial)[0])
