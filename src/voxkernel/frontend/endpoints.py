"""Where the sound of one short utterance is, without asking whether it is speech.

A lone vowel, a whisper or a grunt may be somebody's word, so only silence is refused.
"""

from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Floats, Frames, Mask, Samples
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import NoSpeech, TooLittleSpeech
from voxkernel.frontend import spectrum
from voxkernel.frontend.bands import band_powers, is_narrowband
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.runs import bridge, decibels, smooth

BANDS = FrontEnd(
    kind="fbank", filters=40, low_hz=60, high_hz=7600, energy=False, deltas=0, normalize="none", frames="all"
)
RANGE_DB = 36.0  # frames further than this below the loud ones are pauses
NARROW_HZ = 3800.0

_ABOVE_NOISE = 3.0  # times the noise's power, in a band: less than this is not sound
_LEAST_CONTRAST_DB = 4.0  # a clip with less is one steady sound from end to end
_FAINT_DBFS = -50.0  # a steady sound below this is a quiet room
_LOUD_FRAMES = 10
_CUT_CLOSE_FRAMES = 75
_APART_FRAMES = 35  # a click or a breath this far from the rest is no part of the utterance
_CLICK_FRAMES = 7
_BREATH_DB = 24.0


@dataclass(frozen=True, eq=False)
class FoundSound:
    power: Frames  # (T, B), of every frame
    noise: Floats  # (B,), the background's power; zeros if the clip shows none
    mask: Mask  # (T,), the frames with sound: pauses inside the utterance are left out too
    narrowband: bool


def find_sound(recording: Recording, *, min_seconds: float = 0.03, bands: FrontEnd = BANDS) -> FoundSound:
    """The sound in a recording of one word or phrase. Frames are those of any front end."""
    samples = resample(recording.samples, recording.rate, bands.rate)
    peak = float(np.abs(samples).max(initial=0))
    if peak < 1e-5:
        raise _silence(recording)
    found = locate(mel_powers(samples / peak, bands), samples / peak, bands.rate)
    if not found.noise.any() and np.var(samples) < 10 ** (_FAINT_DBFS / 10) and _is_steady(found.power):
        raise _silence(recording)
    seconds = found.mask.sum() * spectrum.SHIFT_MS / 1000
    if seconds < min_seconds:
        raise TooLittleSpeech(
            f"{recording.source}: too short: found {seconds:.2f} s of sound, need {min_seconds:.2f} s. "
            "Record it again, with a moment of quiet before and after."
        )
    return found


def mel_powers(samples: Samples, bands: FrontEnd) -> Frames:
    """The power in each band (T, B), tilted so that vowels and hisses weigh about the same."""
    hz = band_centres(bands)
    emphasis = np.abs(1 - spectrum.PREEMPHASIS * np.exp(2j * np.pi * hz / bands.rate)) ** 2
    tilt = (1 + (hz / 500) ** 2) ** 0.8 / (1 + hz / 700)
    return np.asarray(np.exp(bands.static(samples)) * (tilt / emphasis / bands.scale**2), np.float32)


def band_centres(bands: FrontEnd) -> Floats:
    """In Hz (B,)."""
    return spectrum.mel_edges(bands.filters, bands.low_hz, bands.high_hz or bands.rate / 2)[1:-1]


def locate(power: Frames, samples: Samples, rate: int) -> FoundSound:
    """The background and the sound in the samples' `mel_powers`, which are smoothed over three frames."""
    if not len(power):
        return FoundSound(power, np.zeros(power.shape[1], np.float32), np.zeros(0, bool), narrowband=False)
    power = smooth(power).astype(np.float32)
    noise = background(power)
    mask = _without_strays(sounding(power, noise, RANGE_DB), excess(power, noise))
    coarse = band_powers(samples, rate)
    return FoundSound(power, noise, mask, is_narrowband(coarse, mask[: len(coarse)]))


def background(power: Frames) -> Floats:
    """Its power in each band (B,); zeros if the clip is one steady sound."""
    return np.zeros(power.shape[1], np.float32) if _is_steady(power) else _noise(power)


def loud_level(power: Frames, noise: Floats) -> float:
    """The mean power of a band in the loudest tenth of a second, less the noise."""
    return max(float(np.sort(np.maximum(power - noise, 0).mean(axis=1))[-_LOUD_FRAMES:].mean()), 1e-20)


def excess(power: Frames, noise: Floats) -> Floats:
    """The power of each frame (T,) that the background cannot explain."""
    return np.asarray(np.maximum(power - _ABOVE_NOISE * noise, 0).mean(axis=1))


def sounding(power: Frames, noise: Floats, range_db: float) -> Mask:
    """The frames (T,) that stand out of the noise, within `range_db` of the loud ones; never none."""
    above = excess(power, noise)
    return np.asarray(above >= np.minimum(above.max() / 2, loud_level(power, noise) * 10 ** (-range_db / 10)))


def live_frames(power: Frames) -> Frames:
    """Without digital silence, which editors and noise gates add and which says nothing about the room."""
    totals = power.sum(axis=1)
    return np.asarray(power[totals >= 1e-9 * totals.max()])


def _is_steady(power: Frames) -> bool:
    live = live_frames(power)
    levels = np.sort(decibels((live / live.mean(axis=0)).mean(axis=1)))
    return bool(levels[-_LOUD_FRAMES // 2 :].mean() - levels[len(levels) // 10] < _LEAST_CONTRAST_DB)


def _noise(power: Frames) -> Floats:
    """The mean of the quietest frames. A clip cut close has none without the word: guess low."""
    live = live_frames(power)
    if len(live) < _CUT_CLOSE_FRAMES:
        return np.asarray(live.min(axis=0) / 2)
    levels = decibels(live + 1e-6 * live.mean()).mean(axis=1)
    return np.asarray(live[levels <= np.quantile(levels, 0.08) + 1.5].mean(axis=0))


def _without_strays(mask: Mask, above: Floats) -> Mask:
    """Drop the sounds that stand apart and are either brief or faint. The one with the most frames stays."""
    joined = bridge(mask, _APART_FRAMES)
    groups = np.cumsum(joined & ~np.concatenate([[False], joined[:-1]])) * mask
    sizes, peaks = np.bincount(groups), np.zeros(groups.max() + 1)
    np.maximum.at(peaks, groups, above)
    sizes[0] = 0
    kept = sizes >= min(_CLICK_FRAMES + 1, int(sizes.max()))
    kept &= peaks >= peaks[kept].max() * 10 ** (-_BREATH_DB / 10)
    return np.asarray(kept[groups])


def _silence(recording: Recording) -> NoSpeech:
    return NoSpeech(
        f"{recording.source}: no speech: it is silent. Check the microphone, and record it again."
    )
