"""Which bursts of a sound make up the word, and which are a breath, a click or a false start beside it.

A burst is a run of sound between pauses. The word runs from the first with a vowel's strength to the last.
"""

import numpy as np

from voxkernel.arrays import Doubles, Indices
from voxkernel.frontend.runs import decibels
from voxkernel.models.dtw import TemplateBank
from voxkernel.words.sounds import WordSound, masking_for, phonetic_frames

ALIKE = 0.88  # by `distances_among`: nearer than all but a few pairs of different words

_PAUSE_FRAMES = 8  # a shorter gap does not end a burst
_HELD_FRAMES = 8  # a burst's strength is the level that it holds for so long, which a click does not
_VOWEL_BANDS = slice(1, 14)  # about 150 to 1,200 Hz
_OTHER_BANDS = 0.01  # their weight: enough for a hiss to be a word
_STRONG_DB = 15.0  # below the strongest burst
_WEAK_DB = 32.0
_NEAR_FRAMES = 60
_LENGTH = 40  # frames, to which sounds are brought to compare them


def core(sound: WordSound) -> WordSound:
    """The word itself."""
    runs, levels = bursts(sound)
    strong = np.flatnonzero(levels >= -_STRONG_DB)
    return sound.part(_frames(runs, levels, strong[0], strong[-1]))


def readings(sound: WordSound) -> list[WordSound]:
    """The core; the core with any weak bursts near it; and the core less any false start.

    A weak burst may be a consonant after a long closure.
    """
    runs, levels = bursts(sound)
    strong, times = np.flatnonzero(levels >= -_STRONG_DB), sound.frame_numbers
    first, last = strong[0], strong[-1]
    begins, ends = (times[[run[edge] for run in runs]] for edge in (0, -1))
    near = np.flatnonzero((ends >= begins[first] - _NEAR_FRAMES) & (begins <= ends[last] + _NEAR_FRAMES))
    ways = [_frames(runs, levels, first, last)]
    if len(wide := _frames(runs, levels, near[0], near[-1])) > len(ways[0]):
        ways.append(wide)
    if len(strong) > 1:
        start, rest = runs[first], _frames(runs, levels, strong[1], last)
        if distances_among([sound.part(start), sound.part(rest[: len(start)])])[0, 1] < ALIKE:
            ways.append(rest)
    return list(map(sound.part, ways))


def distances_among(sounds: list[WordSound]) -> Doubles:
    """By the network alone (N, N), whose scale needs no vocabulary: two words are about 1.1 apart."""
    masking = masking_for(min(sound.snr_db for sound in sounds))
    spectra = [masking.spectra(sound, len(sound.noise)) for sound in sounds]
    return TemplateBank([phonetic_frames(each, _LENGTH) for each in spectra]).pairwise()


def _frames(runs: list[Indices], levels: Doubles, first: int, last: int) -> Indices:
    return np.concatenate([runs[at] for at in range(first, last + 1) if levels[at] >= -_WEAK_DB])


def strong_bursts(sound: WordSound) -> list[Indices]:
    runs, levels = bursts(sound)
    return [run for run, level in zip(runs, levels, strict=True) if level >= -_STRONG_DB]


def bursts(sound: WordSound) -> tuple[list[Indices], Doubles]:
    """The frames of each burst, and its strength in decibels against the strongest."""
    runs = np.split(
        np.arange(len(sound.power)), np.flatnonzero(np.diff(sound.frame_numbers) > _PAUSE_FRAMES) + 1
    )
    clean = np.maximum(sound.power - sound.noise, 0)
    strength = clean[:, _VOWEL_BANDS].sum(axis=1) + _OTHER_BANDS * clean.sum(axis=1)
    held = [np.sort(strength[run])[-_HELD_FRAMES:] for run in runs]
    levels = decibels(np.array([top[0] * (len(top) / _HELD_FRAMES) ** 4 for top in held], np.float64))
    return runs, np.asarray(levels - levels.max(), np.float64)
