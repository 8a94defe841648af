"""A person's prompt words, and judging an answer that should say some of them in a given order.

Each word is enrolled as a pass-phrase. An answer is cut into words by aligning it with their templates, end
to end, and the pass-phrase system then scores each piece as if it had been said alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Indices, Scores
from voxkernel.frontend.fingerprint import Fingerprint
from voxkernel.frontend.speech import Speech
from voxkernel.models.dtw import align
from voxkernel.passphrase.verifier import PhraseVerifier
from voxkernel.scoring.trials import RawScores
from voxkernel.system.system import System
from voxkernel.verifiers.fused import Observation, Voiceprint

FEWEST_WORDS, MOST_WORDS = 6, 40
ASKED = 5  # words in a challenge: ten give 30,240 orders
# A stranger's mean over five words is rarely as high as their best, so each word is judged at this many times
# the rate. docs/challenges.md has the rate that results.
WORD_RATES = 3
_LEAD = 0.3  # in raw score: another of the person's words may fit a piece better by this much
_SHORTEST = 0.4  # a piece's length, against its word's takes; with less, a word was left out


@stored("prompts")
@dataclass(frozen=True, eq=False)
class Prompts:
    words: Mapping[str, Voiceprint]
    as_speech: Mapping[str, Observation] = field(default_factory=dict)  # as in `Voice`
    fingerprints: tuple[Fingerprint, ...] = ()  # of the takes


def measure_answer(
    system: System, prompts: Prompts, asked: Sequence[int], speech: Speech
) -> tuple[RawScores, bool]:
    """The trial of each word that was asked for, and whether every piece is that word rather than another."""
    voiceprints = list(prompts.words.values())
    pieces = _pieces(system, [voiceprints[at] for at in asked], speech)
    observations = [system.extractor.verifier.observe(piece) for piece in pieces]
    pairs = np.indices((len(voiceprints), len(pieces))).reshape(2, -1).T
    trials = system.measure(voiceprints, observations, pairs)
    own: Indices = np.array(asked) * len(pieces) + np.arange(len(pieces))
    best: Scores = trials.raw.reshape(len(voiceprints), -1).max(axis=0)
    heard, usual = trials[own], [voiceprints[at].quality.seconds / voiceprints[at].files for at in asked]
    fits = (heard.raw >= best - _LEAD) & (heard.seconds[:, 1] >= _SHORTEST * np.array(usual))
    return heard, bool(fits.all())


def _pieces(system: System, words: Sequence[Voiceprint], speech: Speech) -> list[Speech]:
    fused = system.extractor.verifier
    name = next(iter(fused.weights_for(sum((word.quality for word in words), speech.quality))))
    verifier = fused.parts[name].verifier
    assert isinstance(verifier, PhraseVerifier)
    frames, places = verifier.words.placed_frames(speech.frames(verifier.frontend))
    templates = [word.sides[-1].parts[name].words.typical() for word in words]
    path = align(np.concatenate(templates), frames)[1]
    firsts = path[np.searchsorted(path[:, 0], np.cumsum([len(each) for each in templates[:-1]])), 1]
    cuts = (places[firsts] + places[np.maximum(firsts - 1, 0)] + 1) // 2
    return [_piece(speech, *ends) for ends in pairwise([0, *cuts.tolist(), int(speech.mask.sum())])]


def _piece(speech: Speech, start: int, stop: int) -> Speech:
    """These frames of speech, counted without the pauses. A word that was left out gets one."""
    spoken = np.flatnonzero(speech.mask)
    own = spoken[start : max(stop, start + 1)]
    return replace(speech.cut(own[0], own[-1] + 1), quality=speech.quality * (len(own) / len(spoken)))
