"""One person's words as a file. What comes from a file is checked, and brings no action unasked."""

import re
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import pack, stored, unpack
from voxkernel.errors import BadArchive
from voxkernel.frontend.endpoints import BANDS
from voxkernel.words.actions import Meaning, Program, Webhook
from voxkernel.words.options import MAX_SENTENCE, MAX_TAKES
from voxkernel.words.sounds import WordSound
from voxkernel.words.vocabulary import Take, Vocabulary

_MAX_FRAMES = 20_000  # of one take; no recording or stream gives more


@stored("words-export")
@dataclass(frozen=True, eq=False)
class Export:
    vocabulary: Vocabulary


def exported(vocabulary: Vocabulary) -> bytes:
    return pack(Export(replace(vocabulary, steps=())))


def imported(data: bytes, *, source: str) -> Vocabulary:
    vocabulary = unpack(data, Export, source=source).vocabulary
    if not _is_vocabulary(vocabulary):
        raise BadArchive(f"{source}: not a sound export of words. Export them again.")
    return replace(vocabulary, steps=()).holding(vocabulary.takes)


def without_actions(vocabulary: Vocabulary) -> tuple[Vocabulary, tuple[str, ...]]:
    """Also gives the words that had one. Undoing could bring an action back, so the steps go too."""
    meanings = {word: replace(meaning, action=None) for word, meaning in vocabulary.meanings.items()}
    had = tuple(word for word, meaning in vocabulary.meanings.items() if meaning.action is not None)
    return replace(vocabulary, meanings=meanings, steps=()), had


def disarmed(data: bytes, *, source: str) -> tuple[bytes, tuple[str, ...]]:
    """`without_actions`, for a vocabulary as a store holds it."""
    vocabulary, had = without_actions(unpack(data, Vocabulary, source=source))
    return pack(vocabulary), had


def _is_vocabulary(value: object) -> bool:
    match value:
        case Vocabulary(tuple(takes), bands, dict(meanings), tuple(retired), dict(renames)):
            return (
                bands == BANDS
                and len(takes) <= MAX_TAKES
                and all(map(_is_take, takes))
                and len({take.digest for take in takes}) == len(takes)
                and all(map(_is_meaning, meanings.values()))
                and all(isinstance(text, str) for text in (*retired, *renames.values()))
            )
    return False


def _is_take(value: object) -> bool:
    match value:
        case Take(str(), int(), str(), str(digest), WordSound(np.ndarray() as power, noise, bool(), times)):
            frames = len(power) if power.ndim == 2 else 0
            return (
                re.fullmatch("[0-9a-f]{32}", digest) is not None
                and 0 < frames <= _MAX_FRAMES
                and _is_array(power, (frames, BANDS.filters), np.float32)
                and _is_array(noise, (BANDS.filters,), np.float32)
                and (times is None or _is_array(times, (frames,), np.int32))
            )
    return False


def _is_array(value: object, shape: tuple[int, ...], kind: type) -> bool:
    return (
        isinstance(value, np.ndarray)
        and (value.shape, value.dtype) == (shape, kind)
        and bool(((value >= 0) & (value < 1e24)).all())
    )


def _is_meaning(value: object) -> bool:
    match value:
        case Meaning(str() | None as sentence, None | Webhook(str()) | Program(tuple()), bool()):
            return len(sentence or "") <= MAX_SENTENCE
    return False
