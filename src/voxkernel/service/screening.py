"""Refuse an enrolment that repeats a recording or holds a second voice.

A stranger's voice in a profile lets that stranger in. But an honest owner must very rarely be
refused, so only plain cases are. For a doubtful one, a check returns a warning.
`tools/measure_enrolment_checks.py` measures how often each happens.
"""

from collections.abc import Sequence

import numpy as np

from voxkernel.errors import MixedSpeakers, RepeatedAudio
from voxkernel.service.comparison import ONE_PAIR
from voxkernel.service.fingerprint import Fingerprint, likeness
from voxkernel.service.listening import MIN_STRETCHES, EnrolmentFile
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.passphrase import is_passphrase
from voxkernel.verifiers.protocol import score_all, total
from voxkernel.verifiers.system import System

SAME_RECORDING = 0.45  # likeness of fingerprints
DIFFERENT_PEOPLE = -4.0  # log likelihood ratio between files, which may be from different days
DIFFERENT_TALKERS = -2.0  # between the most unlike parts of one file
DOUBTFUL = -1.0


def check_repeats(files: Sequence[EnrolmentFile], enrolled: Sequence[Fingerprint] = ()) -> None:
    alike = likeness([*enrolled, *(file.fingerprint for file in files)])
    for later, earlier in np.argwhere(np.tril(alike, -1)[len(enrolled) :] > SAME_RECORDING):
        other = files[earlier - len(enrolled)].source if earlier >= len(enrolled) else "one that is enrolled"
        raise RepeatedAudio(
            f"{files[later].source}: the same recording as {other}. "
            "A copy adds nothing, but would count as more speech. Leave it out."
        )


def check_one_talker(system: System, file: EnrolmentFile, stretches: Sequence[Observation]) -> list[str]:
    if len(stretches) < MIN_STRETCHES:
        return []
    # Stretches near the cut tend to hold a change of turn, and so both voices: leave them out.
    fewer, more = (
        [stretches[at] for at in group[: max(2, (len(group) + 1) // 2)]]
        for group in two_groups(system, stretches, least=2)
    )
    score = score_against(system, system.enroll(more), fewer)
    finding = f"{file.source}: two people seem to talk in it, and either could then pass"
    return _judge(score, DIFFERENT_TALKERS, finding, "Cut out one person's turns")


def check_one_person(system: System, files: Sequence[EnrolmentFile]) -> list[str]:
    if len(files) < 2:
        return []
    observations = [file.observation for file in files]
    fewer, more = (
        [observations[at] for at in sorted(group)] for group in two_groups(system, observations, least=1)
    )
    score = score_against(system, system.enroll(more), fewer)
    odd, rest = (", ".join(each.source for each in group) for group in (fewer, more))
    finding = f"{odd}: sounds like a different person from {rest}"
    return _judge(score, DIFFERENT_PEOPLE, finding, "Enrol one person's files only")


def check_owner(score: float, files: Sequence[EnrolmentFile]) -> list[str]:
    """`score` is that of the new files against the voiceprint that they are to join."""
    finding = (
        f"{', '.join(file.source for file in files)}: sounds like a different person from the one enrolled"
    )
    return _judge(score, DIFFERENT_PEOPLE, finding, "Check the name")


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


def score_against(system: System, voiceprint: Voiceprint, observations: Sequence[Observation]) -> float:
    """Of free speech, all of it together; of a pass-phrase's takes, which do not add, the worst."""
    tests = observations if is_passphrase(system) else [total(observations)]
    return min(float(system.score([voiceprint], [test], ONE_PAIR)[0]) for test in tests)
