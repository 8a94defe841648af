"""The coarse spectrogram that speech detection and the bandwidth test share."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Frames, Samples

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
