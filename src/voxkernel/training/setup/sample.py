"""A sample of a corpus whose size is bounded, so that fitting takes no longer for a larger corpus."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from voxkernel.arrays import Map
from voxkernel.corpus.clips import Utterance
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.speech import FRAMES_PER_SECOND, speech_pieces
from voxkernel.training.split import by_speaker, grouped

MOST_SPEAKERS = 200
MOST_RECORDINGS = 4  # of each
MOST_SECONDS = 4.5  # of each
_SEARCHED_SECONDS = 20.0  # at the start of a recording, for its speech
_MARGIN_SECONDS = 0.2


def bounded_sample(corpus: Sequence[Utterance], seed: int, map: Map) -> list[Utterance]:
    """A few seconds of speech from a few recordings of some speakers. Recordings with none are left out."""
    rng, speakers = np.random.default_rng(seed), list(by_speaker(corpus).values())
    chosen = (speakers[at] for at in np.sort(rng.permutation(len(speakers))[:MOST_SPEAKERS]))
    recordings = [one for own in chosen for one in _across_sessions(own, rng)[:MOST_RECORDINGS]]
    return [excerpt for excerpt in map(_excerpt, recordings) if excerpt]


def _across_sessions(own: Sequence[Utterance], rng: np.random.Generator) -> list[Utterance]:
    """Shuffled, and taken from two sessions by turns while they last."""
    sessions = list(grouped((own[at] for at in rng.permutation(len(own))), lambda one: one.session).values())
    return [one for one in chain(*zip_longest(*sessions[:2]), *sessions[2:]) if one]


def _excerpt(utterance: Utterance) -> Utterance | None:
    clip, start = utterance.clip, utterance.clip.start or 0.0
    opening = replace(clip, end=min(clip.end or np.inf, start + _SEARCHED_SECONDS))
    try:
        speech = next(speech_pieces(opening, min_seconds=0))
    except UnusableAudio:
        return None
    first = max(int(speech.mask.argmax()) / FRAMES_PER_SECOND - _MARGIN_SECONDS, 0.0)
    last = min(first + MOST_SECONDS, speech.recording.seconds)
    return replace(utterance, clip=replace(clip, start=start + first, end=start + last))
