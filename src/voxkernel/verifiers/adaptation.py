"""How a voiceprint follows a changing voice: one pure function, for the service and for trial lists.

An impostor who is learnt once gets in for good. So without a caller's word for the identity, a recording
must pass a gate far stricter than acceptance, and the enrolment, which nobody can move, must agree.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from voxkernel.arrays import Doubles, Mask, Scores
from voxkernel.frontend.quality import Quality
from voxkernel.verifiers.fused import MICROPHONE, Observation, Side, Voiceprint, conditions
from voxkernel.verifiers.passphrase import is_passphrase
from voxkernel.verifiers.sums import has_sums, mix, scaled
from voxkernel.verifiers.system import System

HOURS_APART = 6  # between unsupervised updates
LEAST_CALIBRATED_FAR = 0.001  # a calibration that cannot vouch for this cannot place the gate
PLAINLY_OTHER = -4.0  # a log likelihood ratio
_MOST_SECONDS = 20.0  # that one recording counts for
_BOTH = np.array([[0, 0], [1, 0]])


class Mode(StrEnum):
    NONE = "none"
    UNSUPERVISED = "unsupervised"
    SUPERVISED = "supervised"


@dataclass(frozen=True, kw_only=True)
class Policy:
    gate_far: float  # the share of strangers that would pass the gate of the current voiceprint
    enrolment_far: float  # and that of the enrolment
    keep: float  # the weight that old evidence keeps at each update
    enrolment_floor: float  # the enrolment's weight fades from 1 to this, and no further
    shift: float  # how far learning raises the false-accept rate at most, in powers of ten


FREE_SPEECH = Policy(gate_far=1e-5, enrolment_far=1e-4, keep=0.9, enrolment_floor=1.0, shift=0.3)
# The pass-phrase verifier keeps strangers' scores level by itself.
PASSPHRASE = Policy(gate_far=3e-5, enrolment_far=1e-2, keep=0.7, enrolment_floor=0.4, shift=0.0)


@dataclass(frozen=True, eq=False)
class Lineage:
    enrolment: Voiceprint
    current: Voiceprint
    adapted_at: float | None = None  # the time of the last unsupervised update, in seconds


def policy_for(system: System) -> Policy:
    return PASSPHRASE if is_passphrase(system) else FREE_SPEECH


def update(
    system: System,
    lineage: Lineage,
    observation: Observation,
    now: float,
    *,
    supervised: bool,
    policy: Policy,
) -> Lineage | None:
    """The lineage after learning from one recording, or None if it must not be learnt."""
    if supervised:
        return replace(lineage, current=_learn(system, lineage, observation, policy))
    if not is_due(lineage, now):
        return None
    raw, measures = system.extractor.verifier.measure(
        [lineage.current, lineage.enrolment], [observation], _BOTH
    )
    gates = (
        passes(system, raw, measures, policy.gate_far),
        passes(system, raw, measures, policy.enrolment_far),
    )
    if not (gates[0][0] and gates[1][1] and can_adapt_alone(system, lineage, observation)):
        return None
    return Lineage(lineage.enrolment, _learn(system, lineage, observation, policy), now)


def is_plainly_other(system: System, lineage: Lineage, observation: Observation) -> bool:
    """Whether it scores like an ordinary stranger, as the voice is now and as it was enrolled."""
    scores = system.score([lineage.current, lineage.enrolment], [observation], _BOTH)
    return bool(scores.max() < PLAINLY_OTHER)


def is_due(lineage: Lineage, now: float) -> bool:
    return lineage.adapted_at is None or now - lineage.adapted_at >= HOURS_APART * 3600


def can_adapt_alone(system: System, lineage: Lineage, observation: Observation) -> bool:
    """Only where the gate can be trusted.

    Not on calls: strangers who share a line pass any gate that the owner passes. And not if a part keeps
    something other than sums, for then one long recording could swamp the rest.
    """
    if observation.quality.narrowband or lineage.current.sides[0].quality.narrowband:
        return False
    weighable = is_passphrase(system) or all(map(has_sums, observation.parts.values()))
    return weighable and system.calibration_for(MICROPHONE).smallest_far <= LEAST_CALIBRATED_FAR


def passes(system: System, raw: Scores, measures: Doubles, far: float) -> Mask:
    """Which trials clear a gate. Its rate may lie past the calibration data, on the tail's continuation."""
    passed = np.zeros(len(raw), bool)
    for calibration, at in system.by_condition(measures):
        passed[at] = raw[at] >= calibration.raw_at_far(far, measures[at])
    return passed


def _learn(system: System, lineage: Lineage, observation: Observation, policy: Policy) -> Voiceprint:
    """Fade the sums, and enrol on top of them: that solves an SVM again, and renews the Z-norm."""
    enrolment, (first, last) = lineage.enrolment, (lineage.current.sides[at] for at in (0, -1))
    if first.quality.narrowband:  # or a wideband side would be born that owes nothing to the enrolment
        observation = replace(observation, quality=replace(observation.quality, narrowband=True))

    def origin(side: Side) -> Side:
        return enrolment.sides[-1 if side.quality.narrowband else 0]

    def faded(side: Side) -> Side:
        return mix(side, origin(side), policy.keep, (1 - policy.keep) * policy.enrolment_floor)

    def compensated(side: Side) -> Side:
        """A truer voiceprint is nearer to sound-alikes too, and a cohort shows only part of that."""
        learnt = max(0.0, 1 - origin(side).quality.seconds / side.quality.seconds)
        return replace(side, shift=policy.shift * learnt * _decade(system, origin(side).quality))

    most_seconds = min(_MOST_SECONDS, enrolment.quality.seconds)
    if observation.quality.seconds > most_seconds:
        observation = scaled(observation, most_seconds / observation.quality.seconds)
    prior = Voiceprint((first if observation.quality.narrowband else faded(first), faded(last)))
    return Voiceprint(tuple(map(compensated, system.enroll([observation], prior).sides)))


def _decade(system: System, quality: Quality) -> float:
    """How far apart the raw thresholds of 1% and 0.1% lie, for speech like this on both sides."""
    measures = np.tile([quality.seconds, quality.snr_db, quality.narrowband], (1, 2))
    calibration = system.calibrations[conditions(measures)[0]]
    if calibration is None:
        return 0.0
    return float((calibration.raw_at_far(0.001, measures) - calibration.raw_at_far(0.01, measures))[0])
