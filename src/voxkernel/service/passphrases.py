"""Checks on the takes of a pass-phrase. `tools/measure_passphrases.py` measures how often they fire."""

from collections.abc import Sequence

import numpy as np

from voxkernel.arrays import Scores
from voxkernel.errors import BadRequest, MixedSpeakers
from voxkernel.service.listening import EnrolmentFile
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.phrase_templates import TAKES
from voxkernel.verifiers.protocol import score_all
from voxkernel.verifiers.system import System

# Raw scores, in deviations of impostors: calibration flattens the low ones, and knows only whole enrolments.
ODD, DOUBTFUL = 1.5, 2.5
_MOST_COMPARED = 6  # other takes that each one is scored against


def check_count(takes: int) -> None:
    if takes < TAKES:
        raise BadRequest(
            f"A pass-phrase needs {TAKES} takes or more, not {takes}. Record each one in a file of its own."
        )


def check_takes(system: System, files: Sequence[EnrolmentFile], enrolled: Voiceprint | None) -> list[str]:
    """Refuse a take that is plainly another phrase or voice, and warn of a doubtful one."""
    takes = [file.observation for file in files]
    scores = (
        score_all(system.extractor.verifier, [enrolled], takes)[0] if enrolled else agreement(system, takes)
    )
    odd = int(scores.argmin())
    message = (
        f"{files[odd].source}: does not match the {'enrolled' if enrolled else 'other'} takes: another "
        "phrase, another voice, or cut short. Record it again."
    )
    if scores[odd] < ODD:
        raise MixedSpeakers(f"{message} If it is right, use --force (force=True).")
    return [f"{message} If it is right, all is well."] if scores[odd] < DOUBTFUL else []


def agreement(system: System, takes: Sequence[Observation]) -> Scores:
    """Each take's raw score against a voiceprint of the others."""
    reach = range(1, min(len(takes), 1 + _MOST_COMPARED))
    others = [
        system.enroll([takes[(own + step) % len(takes)] for step in reach]) for own in range(len(takes))
    ]
    return system.extractor.verifier.score(others, takes, np.arange(len(takes)).repeat(2).reshape(-1, 2))
