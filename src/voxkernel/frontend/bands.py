"""A coarse spectrogram for speech detection, and the test for telephone bandwidth that reads it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Frames, Mask, Samples
from voxkernel.frontend.runs import decibels, smooth

BAND_HZ = 240
LOWEST_HZ = 100  # rumble, and the fundamental of mains hum, lie below
_BIN_HZ = 40  # of a 25 ms frame
_BLOCK_FRAMES = 128  # small enough to stay in the cache


def band(hertz: float) -> int:
    """The index of the band that holds a frequency."""
    return int((hertz - LOWEST_HZ) // BAND_HZ)


LOW = slice(0, band(3700))  # what a telephone carries
HIGH = slice(band(4200), None)  # empty at 8 kHz


def band_powers(samples: Samples, rate: int) -> Frames:
    """Power in bands of 240 Hz for each whole 25 ms frame, every 10 ms: (T, 16) at 8 kHz, (T, 32) at 16."""
    length, shift, bands = rate // _BIN_HZ, rate // 100, band(rate / 2)
    if len(samples) < length:
        return np.zeros((0, bands), np.float32)
    frames = sliding_window_view(np.asarray(samples, np.float32), length)[::shift]
    window = np.hanning(length + 1)[:-1].astype(np.float32)
    # Sums the squared real and imaginary parts of each band's bins.
    owners = (np.arange(length // 2 + 1).repeat(2) * _BIN_HZ - LOWEST_HZ) // BAND_HZ
    pooling = (owners[:, None] == np.arange(bands)).astype(np.float32)
    powers = np.empty((len(frames), bands), np.float32)
    for at in range(0, len(frames), _BLOCK_FRAMES):
        rows = slice(at, at + _BLOCK_FRAMES)
        # With the default norm, numpy leaves its vectorised float32 path and takes seven times as long.
        parts = np.fft.rfft(frames[rows] * window, norm="forward").view(np.float32)
        np.matmul(np.square(parts, out=parts), pooling, out=powers[rows])
    return powers


_EDGES = range(band(3400), band(5400))  # from a telephone's cut-off to that of an 11.025 kHz file
_SLOPE_BANDS = 3  # the room that a low-pass filter is given to fall in
_TOP = band(7200)
_HISS_DB = 4.0  # a band that varies less than this while someone speaks is only noise
_SENTENCE_FRAMES = 120
# The drop that proves a cut-off: (over live treble, over hiss). One word may have no fricative to fill
# the treble, so it takes more.
_SENTENCE_CLIFFS_DB = (33.0, 13.0)
_WORD_CLIFFS_DB = (48.0, 33.0)


def is_narrowband(powers: Frames, mask: Mask) -> bool:
    """A dull microphone slopes; a band limit is a cliff, with nothing above it or only steady hiss."""
    if powers.shape[1] < _TOP:
        return True
    speech = powers[mask]
    if not len(speech):
        return False
    levels = decibels(speech.mean(axis=0)[:_TOP]).tolist()
    cliff, foot = max(
        ((levels[at - 2] + levels[at - 1]) / 2 - max(levels[at + _SLOPE_BANDS :]), at + _SLOPE_BANDS)
        for at in _EDGES
    )
    over_live, over_hiss = _SENTENCE_CLIFFS_DB if len(speech) >= _SENTENCE_FRAMES else _WORD_CLIFFS_DB
    if cliff <= over_hiss:
        return False
    usual, loud = np.quantile(decibels(smooth(speech[:, foot : foot + 4].sum(axis=1))), [0.3, 0.98])
    return bool(cliff > over_live or loud - usual < _HISS_DB)
