"""Refuse an enrolment that repeats a recording or holds a second voice.

A stranger's voice in a profile lets that stranger in. But an honest owner must very rarely be
refused, so only plain cases are: `tools/measure_enrolment_checks.py` measures both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.errors import MixedSpeakers, RepeatedAudio
from voxkernel.service.comparison import ONE_PAIR
from voxkernel.service.fingerprint import Fingerprint, likeness
from voxkernel.service.listening import EnrolmentFile
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import total
from voxkernel.verifiers.system import System

SAME_RECORDING = 0.45  # likeness of fingerprints
DIFFERENT_PEOPLE = -4.0  # log likelihood ratio between files, which may be from different days
DIFFERENT_TALKERS = -2.0  # between parts of one file, where one voice has no such excuse

_OVERRIDE = "If it is all one person, use --force (force=True)."


@dataclass(frozen=True)
class Split:
    score: float  # of one group, enrolled, against the other
    fewer: list[int]
    more: list[int]


def check_repeats(files: Sequence[EnrolmentFile], enrolled: Sequence[Fingerprint] = ()) -> None:
    alike = likeness([*enrolled, *(file.fingerprint for file in files)])
    for later, earlier in np.argwhere(np.tril(alike, -1)[len(enrolled) :] > SAME_RECORDING):
        other = files[earlier - len(enrolled)].source if earlier >= len(enrolled) else "one that is enrolled"
        raise RepeatedAudio(
            f"{files[later].source}: the same recording as {other}. "
            "A copy adds nothing, but would count as more speech. Leave it out."
        )


def check_one_talker(system: System, file: EnrolmentFile, stretches: Sequence[Observation]) -> None:
    split = best_split(system, stretches, least=2)
    if split and split.score < DIFFERENT_TALKERS:
        raise MixedSpeakers(
            f"{file.source}: two people seem to talk in it (its parts score {split.score:.1f} against "
            f"each other), and either could then pass. Cut out one person's turns. {_OVERRIDE}"
        )


def check_one_person(system: System, files: Sequence[EnrolmentFile]) -> None:
    split = best_split(system, [file.observation for file in files], least=1)
    if split and split.score < DIFFERENT_PEOPLE:
        odd, rest = (", ".join(files[at].source for at in group) for group in (split.fewer, split.more))
        raise MixedSpeakers(
            f"{odd}: sounds like a different person from {rest} (score {split.score:.1f}). "
            f"Enrol one person's files only. {_OVERRIDE}"
        )


def check_owner(score: float, files: Sequence[EnrolmentFile]) -> None:
    """`score` is that of the new files against the voiceprint that they are to join."""
    if score < DIFFERENT_PEOPLE:
        raise MixedSpeakers(
            f"{', '.join(file.source for file in files)}: sounds like a different person from the one "
            f"enrolled (score {score:.1f}). Check the name. {_OVERRIDE}"
        )


def best_split(system: System, observations: Sequence[Observation], *, least: int) -> Split | None:
    """The two groups, of `least` or more, that sound most unlike each other; None if there are too few.

    Order the observations along the main axis of their scores, and cut where the mean score across is lowest.
    """
    count = len(observations)
    if count < 2 * least:
        return None
    voiceprints = [system.enroll([observation]) for observation in observations]
    scores = system.score(voiceprints, observations, np.indices((count, count)).reshape(2, -1).T)
    scores = (scores.reshape(count, count) + scores.reshape(count, count).T) / 2
    np.fill_diagonal(scores, -np.inf)
    np.fill_diagonal(scores, scores.max(axis=1))
    centred = scores - scores.mean(axis=0) - scores.mean(axis=1)[:, None] + scores.mean()
    order = np.linalg.eigh(centred)[1][:, -1].argsort().tolist()
    cut = min(range(least, count - least + 1), key=lambda at: scores[np.ix_(order[:at], order[at:])].mean())
    fewer, more = sorted(
        [sorted(order[:cut]), sorted(order[cut:])], key=lambda group: (len(group), -group[0])
    )
    voiceprint = system.enroll([observations[at] for at in more])
    return Split(score_against(system, voiceprint, [observations[at] for at in fewer]), fewer, more)


def score_against(system: System, voiceprint: Voiceprint, observations: Sequence[Observation]) -> float:
    return float(system.score([voiceprint], [total(observations)], ONE_PAIR)[0])
