"""What a system asks of an enrolment, and how readily its profiles adapt.

A stranger's voice in a profile lets that stranger in, so a doubtful case is refused before anything is saved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from voxkernel.arrays import Scores, total
from voxkernel.errors import BadRequest, MixedSpeakers, RepeatedAudio
from voxkernel.frontend.copies import copy_margin, has_copy
from voxkernel.frontend.fingerprint import Fingerprint
from voxkernel.passphrase.averaging import TAKES
from voxkernel.system.extractors import ObservedFile
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import ONE_PAIR, score_all

if TYPE_CHECKING:
    from voxkernel.system.system import System

# Free speech: log likelihood ratios.
SAME_PERSON = -0.5  # what new recordings need against the name that they are to join
DIFFERENT_PEOPLE = -3.0  # between the most unlike files of one call
_MOST_COMPARED = 6  # other takes that each one is scored against


@dataclass(frozen=True, kw_only=True)
class Policy:
    """For free speech."""

    subject: str = "voice"  # what a profile stands for, in messages
    fewest_files: int = 1  # of an enrolment
    advised_seconds: float = 15  # of speech in a profile
    attempt_seconds: float | None = 5  # of speech in an ordinary login; None if as long as a take
    most_seconds: float = 20  # that one recording counts for in an update
    gate_far: float = 1e-5  # the share of strangers whom the current voiceprint would learn from
    enrolment_far: float = 1e-4  # and of whom the enrolment would agree
    stretch_score: float = 0.0  # the log likelihood ratio that each second of a learnt recording needs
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

    def check_files(self, system: System, files: Sequence[ObservedFile], enrolled: Voiceprint | None) -> None:
        """Raise MixedSpeakers if the files may hold a second voice."""
        for file in files:
            check_one_talker(file)
        check_one_person(system, [file.observation for file in files])
        if enrolled and (score := self.score_files(system, enrolled, files)) < SAME_PERSON:
            raise _mixed(
                [file.observation for file in files],
                "does not sound enough like the person who is enrolled",
                score,
                "Check the name",
            )

    def bounded(self, observation: Observation, enrolment: Voiceprint) -> Observation:
        """The observation, weighted so that it cannot swamp the profile that learns from it."""
        most = min(self.most_seconds, enrolment.quality.seconds)
        return (
            observation * (most / observation.quality.seconds)
            if observation.quality.seconds > most
            else observation
        )


@dataclass(frozen=True, kw_only=True)
class PhrasePolicy(Policy):
    """For pass-phrases, whose takes do not add up, and each count as one."""

    odd_take: float = 1.6  # a raw score, in deviations of impostors: calibration knows only whole enrolments

    def score_files(self, system: System, voiceprint: Voiceprint, files: Sequence[ObservedFile]) -> float:
        return min(_score(system, voiceprint, [file.observation]) for file in files)

    def check_files(self, system: System, files: Sequence[ObservedFile], enrolled: Voiceprint | None) -> None:
        takes, verifier = [file.observation for file in files], system.extractor.verifier
        scores = score_all(verifier, [enrolled], takes)[0] if enrolled else _agreement(system, takes)
        if scores.min() < self.odd_take:
            odd = files[int(scores.argmin())]
            raise MixedSpeakers(
                f"{odd.source}: does not match the {'enrolled' if enrolled else 'other'} takes: "
                "another phrase, another voice, or cut short. Record it again. If it is right, use --force "
                "(force=True)."
            )

    def bounded(self, observation: Observation, enrolment: Voiceprint) -> Observation:
        return observation


FREE_SPEECH = Policy()
# The pass-phrase verifier keeps strangers' scores level by itself, so there is no shift.
PASS_PHRASES = PhrasePolicy(
    subject="voice or phrase",
    fewest_files=TAKES,
    advised_seconds=0,
    attempt_seconds=None,
    gate_far=3e-5,
    enrolment_far=1e-2,
    keep=0.7,
    enrolment_floor=0.4,
    shift=0.0,
)
PROMPT_WORDS = replace(PASS_PHRASES, odd_take=0.7)  # dozens of takes must pass, and each matters less


def check_repeats(files: Sequence[ObservedFile], enrolled: Sequence[Fingerprint] = ()) -> None:
    for count, file in enumerate(files):
        earlier = files[:count]
        if has_copy(file.probes, [each.fingerprint for each in earlier]):
            other = max(earlier, key=lambda each: copy_margin(file.probes, [each.fingerprint])).source
        elif file.repeats(enrolled):
            other = "one that is enrolled"
        else:
            continue
        raise RepeatedAudio(
            f"{file.source}: the same recording as {other}. "
            "A copy adds nothing, but would count as more speech. Leave it out."
        )


def check_one_talker(file: ObservedFile) -> None:
    if file.several_talkers:
        raise MixedSpeakers(
            f"{file.source}: two people seem to talk in it, and either could then pass. Cut out one person's "
            "turns. If it is all one person, use --force (force=True)."
        )


def check_same_person(
    system: System, voiceprint: Voiceprint, new: Observation, files: Sequence[ObservedFile], what: str
) -> None:
    """Between two kinds of speech under one name, such as a pass-phrase and free speech."""
    if (score := _score(system, voiceprint, [new])) < SAME_PERSON:
        raise _mixed(
            [file.observation for file in files[:3]],
            f"does not sound enough like the {what}",
            score,
            "Check the name",
        )


def check_one_person(system: System, observations: Sequence[Observation]) -> None:
    if len(observations) < 2:
        return
    fewer, more = ([observations[at] for at in sorted(group)] for group in _two_groups(system, observations))
    if (score := _score(system, system.enroll(more), fewer)) < DIFFERENT_PEOPLE:
        finding = f"sounds like a different person from {', '.join(each.source for each in more)}"
        raise _mixed(fewer, finding, score, "Enrol one person's files only")


def _two_groups(system: System, observations: Sequence[Observation]) -> list[list[int]]:
    """The two groups that sound most unlike: the smaller first.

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
    cuts = range(1, len(order))
    cut = min(cuts, key=lambda at: scores[np.ix_(order[:at], order[at:])].mean())
    return sorted([order[:cut], order[cut:]], key=lambda group: (len(group), -min(group)))


def _mixed(files: Sequence[Observation], finding: str, score: float, remedy: str) -> MixedSpeakers:
    return MixedSpeakers(
        f"{', '.join(file.source for file in files)}: {finding} (score {score:.1f}). {remedy}. "
        "If it is all one person, use --force (force=True)."
    )


def _agreement(system: System, takes: Sequence[Observation]) -> Scores:
    """Each take's raw score against a voiceprint of the others."""
    reach = range(1, min(len(takes), 1 + _MOST_COMPARED))
    others = [
        system.enroll([takes[(own + step) % len(takes)] for step in reach]) for own in range(len(takes))
    ]
    return system.extractor.verifier.score(others, takes, np.arange(len(takes)).repeat(2).reshape(-1, 2))


def _score(system: System, voiceprint: Voiceprint, observations: Sequence[Observation]) -> float:
    return float(system.score([voiceprint], [total(observations)], ONE_PAIR)[0])
