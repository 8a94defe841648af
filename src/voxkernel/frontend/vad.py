"""Which frames stand out from the background as speech does.

Every threshold is relative to the recording's own loud frames and noise floor, so gain changes nothing.
Both are measured on the lively part alone, so neither does silence or hiss before and after it.
"""

from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Floats, Frames, Mask
from voxkernel.frontend.bands import HIGH, LOW
from voxkernel.frontend.runs import bridge, decibels, drop_short, smooth, widen, window_ranges

# Durations are in frames of 10 ms.
_DEAD_DB = 80  # this far below the loudest frame is digital silence, which says nothing about the noise
_STEADY_FRAMES = 50  # no speech holds both its level and its spectrum for so long
_STEADY_LEVEL_DB = 6.0
_STEADY_SPECTRUM_DB = 2.5
_VOWEL_DB = 22  # vowels are within this of the top level
_CONSONANT_DB = 42  # and the weakest consonants within this,
_CONSONANT_FRAMES = 30  # this near to a vowel
_PAUSE_FRAMES = 100  # a longer gap between vowels is not part of the utterance
_MARGIN_DB = 3.0  # over the floor
_FLOOR_QUANTILE = 0.05
_SNR_RANGE_DB = (0.0, 60.0)


@dataclass(frozen=True, eq=False)
class Activity:
    mask: Mask  # (T,)
    floor: Floats  # (bands,), the power of the noise
    snr_db: float


def find_activity(powers: Frames) -> Activity:
    """The lively frames of `band_powers`. Whether they are a voice is for `voice.is_voice` to say."""
    nothing = Activity(np.zeros(len(powers), bool), np.zeros(powers.shape[1]), _SNR_RANGE_DB[0])
    if not powers.any():
        return nothing
    smoothed = smooth(powers)
    power = powers[:, LOW].sum(axis=1)
    level = decibels(power)
    dead = level <= level.max() - _DEAD_DB
    lively = ~dead & ~_steady(smoothed[:, LOW])
    if not lively.any():
        return nothing
    top = _top_level(level[lively])
    vowels = lively & (level > top - _VOWEL_DB)
    floor = _noise_floor(smoothed, vowels, dead)
    audible = decibels(powers.sum(axis=1)) > top - _CONSONANT_DB
    mask = lively & audible & _over_floor(smoothed, floor)
    mask &= widen(drop_short(mask & vowels, 3), _CONSONANT_FRAMES, _CONSONANT_FRAMES)
    mask = widen(bridge(drop_short(mask, 4), 6), 1, 2) & ~dead
    if not mask.any():
        return nothing
    noise = floor[LOW].sum()
    snr_db = 10 * np.log10(np.maximum(power[mask].mean() / noise - 1, 1e-3))
    return Activity(mask, floor, float(np.clip(snr_db, *_SNR_RANGE_DB)))


def _steady(powers: Floats) -> Mask:
    """Frames in a stretch of hiss, hum or tone, however loud."""
    if len(powers) < _STEADY_FRAMES:
        return np.zeros(len(powers), bool)
    level, spectrum = smooth(decibels(powers.sum(axis=1))), smooth(decibels(powers).mean(axis=1))
    starts = np.zeros(len(powers), bool)
    starts[: len(powers) - _STEADY_FRAMES + 1] = (window_ranges(level, _STEADY_FRAMES) < _STEADY_LEVEL_DB) & (
        window_ranges(spectrum, _STEADY_FRAMES) < _STEADY_SPECTRUM_DB
    )
    return widen(starts, 3, _STEADY_FRAMES + 2)  # the 3 frames at each end that smoothing blurred


def _top_level(levels: Floats) -> float:
    """The level of loud vowels: a tenth of the frames, or half a second, may be louder, as knocks are."""
    louder = min(len(levels) // 10, 50)
    return float(np.partition(levels, -1 - louder)[-1 - louder])


def _noise_floor(powers: Floats, vowels: Mask, dead: Mask) -> Floats:
    """Each band's power at its quietest between the vowels; a single word has no pauses, so around it."""
    span = bridge(vowels, _PAUSE_FRAMES)
    if np.count_nonzero(span) < 2 * _PAUSE_FRAMES:
        span = widen(span, _CONSONANT_FRAMES, _CONSONANT_FRAMES)
    clear = span & ~widen(dead, 3, 3)
    rows = powers[clear if clear.any() else span]
    rank = int(_FLOOR_QUANTILE * len(rows))
    quietest = np.sort(rows.T.copy(), axis=1)[:, rank]
    # For Gaussian noise in one band, this quantile is about half of the mean.
    return np.asarray(2 * np.maximum(quietest, 1e-9 * rows.max()))


def _over_floor(powers: Floats, floor: Floats) -> Mask:
    """By the mean of the bands' ratios, so that one clear formant or fricative is enough."""
    ratios = powers / floor
    margin = 10 ** (_MARGIN_DB / 10)
    over: Mask = ratios[:, LOW].mean(axis=1) > margin
    if ratios[:, HIGH].size:
        over |= ratios[:, HIGH].mean(axis=1) > 2 * margin
    return over
