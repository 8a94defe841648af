"""Whether a lively sound is a voice, by its structure and never by its level.

A voice is periodic (noise is not), has several harmonics (tones and sweeps do not), reshapes them from
one sound to the next (buzzers and sirens do not), moves in pitch (hum and bells do not) and is low (ringers
are not).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Floats, Frames, Indices, Mask, Samples
from voxkernel.frontend.bands import LOW, band_powers
from voxkernel.frontend.runs import decibels, find_runs

_BIN_HZ = 20  # a 50 ms window, which resolves the harmonics of a deep voice
_HERTZ = np.arange(80, 3700, _BIN_HZ)
_PITCH_BINS = 100  # up to 2 kHz, where harmonics stand out
_FOCUS_BINS = 15
_BASS_BINS = 26  # up to 600 Hz
# Any pitch from 65 Hz up repeats after 7 to 15.5 ms, by when even a narrow band of noise has drifted.
_PERIODS = np.arange(56, 124) / 8000
_ENVELOPE_HZ = 120
_PROBES = 64  # frames examined; in long recordings, one in `_PROBE_STEP` of the loud ones
_PROBE_STEP = 16
_RUN_PROBES = 5
_PURE_DB = -30  # a sound whose third peak is this far down is one tone or two
WORD_FRAMES = 100  # under a second has too few sounds to judge by, and may be whispered


@dataclass(frozen=True)
class Structure:
    periodicity: float  # about 0.25 for noise and 1 for a steady pitch
    third_peak_db: float  # the third highest spectral peak, against the highest
    reshaping_db: float  # how much the heights of the peaks change against each other
    sameness: float  # near 1 if the peaks never move
    bass_db: float  # the highest peak under 600 Hz, against the highest
    focus: float  # the share of all power in the best 300 Hz


def is_voice(samples: Samples, rate: int, powers: Frames, mask: Mask) -> bool:
    """Judge the frames of `mask` together. `powers` is `band_powers(samples, rate)`."""
    if not mask.any() or len(samples) < rate // _BIN_HZ:
        return False
    found = measure_structure(samples, rate, powers, mask)
    if np.count_nonzero(mask) < WORD_FRAMES:
        return found.third_peak_db > _PURE_DB and found.reshaping_db > 0.15
    return (
        found.periodicity > (0.42 if found.focus < 0.84 else 0.65)  # a narrow rumble is half periodic
        and found.third_peak_db > -21
        and found.reshaping_db > 0.6
        and found.sameness < 0.8
        and found.bass_db + found.third_peak_db > -25  # a voice may be thin or high, but not both
    )


def find_beeps(samples: Samples, rate: int, mask: Mask) -> Mask:
    """The runs of `mask` that are pure tones, such as the ringing before a call is answered."""
    beeps, runs = np.zeros_like(mask), find_runs(mask)
    if len(runs) < 2 or len(samples) < rate // _BIN_HZ:
        return beeps
    shares = np.linspace(0.25, 0.7, _RUN_PROBES)
    frames = (runs[:, :1] + np.diff(runs) * shares).astype(np.intp)
    third = _peak_heights(_spectra(samples, rate, frames.ravel()))[:, 1].reshape(frames.shape)
    for start, stop in runs[(third < _PURE_DB).all(axis=1)]:
        beeps[start:stop] = True
    return beeps


def median_pitch(samples: Samples, rate: int, mask: Mask) -> float:
    """In Hz, from 65 to 450, over the louder frames of `mask`."""
    periods = np.arange(36, 248) / 16_000
    frames = _loud_frames(band_powers(samples, rate), mask)
    likeness = _ripples(_spectra(samples, rate, frames)[:, :_PITCH_BINS]) @ _combs(periods)
    # Every multiple of the period fits too, so a shorter one is preferred.
    return float(np.median(1 / periods[(likeness * periods**-0.25).argmax(axis=1)]))


def measure_structure(samples: Samples, rate: int, powers: Frames, mask: Mask) -> Structure:
    spectra = _spectra(samples, rate, _loud_frames(powers, mask))
    ripples = _ripples(spectra[:, :_PITCH_BINS])
    directions = ripples / (np.linalg.norm(ripples, axis=1, keepdims=True) + 1e-12)
    heights = _peak_heights(spectra)
    return Structure(
        periodicity=float(_quantile((ripples @ _PITCH_COMBS).max(axis=1), 0.6)),
        third_peak_db=float(_quantile(heights[:, 1], 0.75)),
        reshaping_db=float(_quantile(np.abs(heights - _quantile(heights, 0.5)), 0.5).mean()),
        sameness=float(np.square(directions.mean(axis=0)).sum()),
        bass_db=float(decibels(_quantile(spectra[:, :_BASS_BINS].max(axis=1), 0.75))),
        focus=float(np.convolve(spectra.sum(axis=0), np.ones(_FOCUS_BINS)).max() / spectra.sum()),
    )


def _quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, by the nearest rank: ten times as quick as numpy's on so few rows."""
    row: Floats = np.sort(values, axis=0)[int(share * len(values))]
    return row


def _loud_frames(powers: Frames, mask: Mask) -> Indices:
    """An even sample of the louder half, which in speech is vowels."""
    frames = np.flatnonzero(mask)
    power = powers[frames, LOW].sum(axis=1)
    frames = frames[power >= _quantile(power, 0.5)]
    count = max(min(len(frames), _PROBES), len(frames) // _PROBE_STEP)
    return np.asarray(frames[np.arange(count) * len(frames) // count], np.intp)


def _spectra(samples: Samples, rate: int, frames: Indices) -> Floats:
    """Power at `_HERTZ` around each frame, with a highest value of 1: (frames, bins)."""
    length = rate // _BIN_HZ
    starts = np.clip(frames * (rate // 100) - length // 4, 0, len(samples) - length)
    windowed = sliding_window_view(samples, length)[starts] * np.hanning(length).astype(np.float32)
    power = np.abs(np.fft.rfft(windowed, norm="forward")[:, _HERTZ // _BIN_HZ]) ** 2 + 1e-30
    spectra: Floats = power / power.max(axis=1, keepdims=True)
    return spectra


def _ripples(spectra: Floats) -> Floats:
    """The fine structure: each spectrum with its formants flattened, scaled to sum to 1, less its trend."""
    envelopes = spectra @ _blur()
    flat = spectra / (envelopes + 0.1 * envelopes.max(axis=1, keepdims=True))
    flat /= flat.sum(axis=1, keepdims=True)
    return np.asarray(flat - flat @ _blur())


def _peak_heights(spectra: Floats) -> Floats:
    """The second and third highest peaks, in dB against the highest: (frames, 2)."""
    left, middle, right = spectra[:, :-2], spectra[:, 1:-1], spectra[:, 2:]
    peaks = np.sort((left + middle + right) * ((middle > left) & (middle >= right)), axis=1)
    return decibels(peaks[:, [-2, -3]] / (peaks[:, -1:] + 1e-30) + 1e-4)


@cache
def _blur() -> Floats:
    hertz = _HERTZ[:_PITCH_BINS]
    weights = np.exp(-0.5 * ((hertz[:, None] - hertz) / _ENVELOPE_HZ) ** 2)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


def _combs(periods: Floats) -> Floats:
    """From power to the autocorrelation at `periods`, divided by the Hann window's own: (bins, periods)."""
    lag = periods * _BIN_HZ
    window = (1 - lag) * (2 + np.cos(2 * np.pi * lag)) / 3 + np.sin(2 * np.pi * lag) / (2 * np.pi)
    return np.asarray(np.cos(2 * np.pi * _HERTZ[:_PITCH_BINS, None] * periods) / window, np.float32)


_PITCH_COMBS = _combs(_PERIODS)
