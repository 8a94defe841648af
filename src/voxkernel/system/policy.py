"""What a system asks of an enrolment, and how readily its profiles adapt.

A stranger's voice in a profile lets that stranger in. But an honest owner must very rarely be refused, so
only plain cases are, and a doubtful one gets a warning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from voxkernel.arrays import Scores, total
from voxkernel.errors import BadRequest, MixedSpeakers, RepeatedAudio
from voxkernel.frontend.fingerprint import Fingerprint, likeness
from voxkernel.passphrase.averaging import TAKES
from voxkernel.system.extractors import MIN_STRETCHES, ObservedFile
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import ONE_PAIR, score_all

if TYPE_CHECKING:
    from voxkernel.system.system import System

SAME_RECORDING = 0.45  # likeness of fingerprints

# Free speech: log likelihood ratios.
DIFFERENT_PEOPLE = -4.0  # between files, which may be from different days
DIFFERENT_TALKERS = -2.0  # between the most unlike parts of one file
DOUBTFUL = -1.0
# Takes: raw scores, in deviations of impostors. Calibration knows only whole enrolments.
ODD_TAKE, DOUBTFUL_TAKE = 1.5, 2.5
_MOST_COMPARED = 6  # other takes that each one is scored against


@dataclass(frozen=True, kw_only=True)
class Policy:
    """For free speech."""

    subject: str = "voice"  # what a profile stands for, in messages
    fewest_files: int = 1  # of an enrolment
    advised_seconds: float = 15  # of speech in a profile
    most_seconds: float = 20  # that one recording counts for in an update
    gate_far: float = 1e-5  # the share of strangers whom the current voiceprint would learn from
    enrolment_far: float = 1e-4  # and of whom the enrolment would agree
    keep: float = 0.9  # the weight that old evidence keeps at each update
    enrolment_floor: float = 1.0  # the enrolment's weight fades from 1 to this, and no further
    shift: float = 0.3  # how far learning raises the false-accept rate at most, in powers of ten

    def check_count(self, files: int) -> None:
        if files < self.fewest_files:
            raise BadRequest(
                f"A pass-phrase needs {self.fewest_files} takes or more, not {files}. "
                "Record each one in a file of its own."
            )

    def score_files(self, system: System, voiceprint: Voiceprint, files: Sequence[ObservedFile]) -> float:
        """The one score of new files against a voiceprint."""
        return _score(system, voiceprint, [file.observation for file in files])

    def check_files(
        self, system: System, files: Sequence[ObservedFile], enrolled: Voiceprint | None
    ) -> list[str]:
        """Raise MixedSpeakers if the files hold a second voice, or return warnings if they may."""
        warnings = [warning for file in files for warning in check_one_talker(system, file)]
        warnings += _check_one_person(system, files)
        if enrolled:
            names = ", ".join(file.source for file in files)
            finding = f"{names}: sounds like a different person from the one enrolled"
            warnings += _judge(
                self.score_files(system, enrolled, files), DIFFERENT_PEOPLE, finding, "Check the name"
            )
        return warnings

    def bounded(self, observation: Observation, enrolment: Voiceprint) -> Observation:
        """The observation, weighted so that it cannot swamp the profile that learns from it."""
        most = min(self.most_seconds, enrolment.quality.seconds)
        return (
            observation * (most / observation.quality.seconds)
            if observation.quality.seconds > most
            else observation
        )


class PhrasePolicy(Policy):
    """For pass-phrases, whose takes do not add up, and each count as one."""

    def score_files(self, system: System, voiceprint: Voiceprint, files: Sequence[ObservedFile]) -> float:
        return min(_score(system, voiceprint, [file.observation]) for file in files)

    def check_files(
        self, system: System, files: Sequence[ObservedFile], enrolled: Voiceprint | None
    ) -> list[str]:
        takes, verifier = [file.observation for file in files], system.extractor.verifier
        scores = score_all(verifier, [enrolled], takes)[0] if enrolled else _agreement(system, takes)
        odd = int(scores.argmin())
        message = (
            f"{files[odd].source}: does not match the {'enrolled' if enrolled else 'other'} takes: another "
            "phrase, another voice, or cut short. Record it again."
        )
        if scores[odd] < ODD_TAKE:
            raise MixedSpeakers(f"{message} If it is right, use --force (force=True).")
        return [f"{message} If it is right, all is well."] if scores[odd] < DOUBTFUL_TAKE else []

    def bounded(self, observation: Observation, enrolment: Voiceprint) -> Observation:
        return observation


FREE_SPEECH = Policy()
# The pass-phrase verifier keeps strangers' scores level by itself, so there is no shift.
PASS_PHRASES = PhrasePolicy(
    subject="voice or phrase",
    fewest_files=TAKES,
    advised_seconds=0,
    gate_far=3e-5,
    enrolment_far=1e-2,
    keep=0.7,
    enrolment_floor=0.4,
    shift=0.0,
)


def check_repeats(files: Sequence[ObservedFile], enrolled: Sequence[Fingerprint] = ()) -> None:
    alike = likeness([*enrolled, *(file.fingerprint for file in files)])
    for later, earlier in np.argwhere(np.tril(alike, -1)[len(enrolled) :] > SAME_RECORDING):
        other = files[earlier - len(enrolled)].source if earlier >= len(enrolled) else "one that is enrolled"
        raise RepeatedAudio(
            f"{files[later].source}: the same recording as {other}. "
            "A copy adds nothing, but would count as more speech. Leave it out."
        )


def check_one_talker(system: System, file: ObservedFile) -> list[str]:
    stretches = file.stretches
    if len(stretches) < MIN_STRETCHES:
        return []
    # Stretches near the cut tend to hold a change of turn, and so both voices: leave them out.
    fewer, more = (
        [stretches[at] for at in group[: max(2, (len(group) + 1) // 2)]]
        for group in two_groups(system, stretches, least=2)
    )
    score = _score(system, system.enroll(more), fewer)
    finding = f"{file.source}: two people seem to talk in it, and either could then pass"
    return _judge(score, DIFFERENT_TALKERS, finding, "Cut out one person's turns")


def _check_one_person(system: System, files: Sequence[ObservedFile]) -> list[str]:
    if len(files) < 2:
        return []
    observations = [file.observation for file in files]
    fewer, more = (
        [observations[at] for at in sorted(group)] for group in two_groups(system, observations, least=1)
    )
    score = _score(system, system.enroll(more), fewer)
    odd, rest = (", ".join(each.source for each in group) for group in (fewer, more))
    finding = f"{odd}: sounds like a different person from {rest}"
    return _judge(score, DIFFERENT_PEOPLE, finding, "Enrol one person's files only")


def _judge(score: float, plain: float, finding: str, remedy: str) -> list[str]:
    message = f"{finding} (score {score:.1f}). {remedy}."
    if score < plain:
        raise MixedSpeakers(f"{message} If it is all one person, use --force (force=True).")
    return [f"{message} If it is all one person, all is well."] if score < DOUBTFUL else []


def two_groups(system: System, observations: Sequence[Observation], *, least: int) -> list[list[int]]:
    """The two groups, of `least` or more, that sound most unlike: the smaller first, each from its far end.

    Order the observations along the main axis of their scores, and cut where the mean score across is
    lowest. The scores are raw, since calibration flattens the low ones.
    """
    voiceprints = [system.enroll([observation]) for observation in observations]
    scores = score_all(system.extractor.verifier, voiceprints, observations)
    scores = (scores + scores.T) / 2
    np.fill_diagonal(scores, -np.inf)
    np.fill_diagonal(scores, scores.max(axis=1))
    centred = scores - scores.mean(axis=0) - scores.mean(axis=1)[:, None] + scores.mean()
    order = np.linalg.eigh(centred)[1][:, -1].argsort().tolist()
    cuts = range(least, len(order) - least + 1)
    cut = min(cuts, key=lambda at: scores[np.ix_(order[:at], order[at:])].mean())
    return sorted([order[:cut], order[cut:][::-1]], key=lambda group: (len(group), -min(group)))


def _agreement(system: System, takes: Sequence[Observation]) -> Scores:
    """Each take's raw score against a voiceprint of the others."""
    reach = range(1, min(len(takes), 1 + _MOST_COMPARED))
    others = [
        system.enroll([takes[(own + step) % len(takes)] for step in reach]) for own in range(len(takes))
    ]
    return system.extractor.verifier.score(others, takes, np.arange(len(takes)).repeat(2).reshape(-1, 2))


def _score(system: System, voiceprint: Voiceprint, observations: Sequence[Observation]) -> float:
    return float(system.score([voiceprint], [total(observations)], ONE_PAIR)[0])
