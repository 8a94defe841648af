"""From samples to mel band energies, as Kaldi computes them with no dither and whole frames only."""

from functools import cache

import numba
import numpy as np

from voxkernel.arrays import Doubles, Floats, Frames, Samples

FRAME_MS = 25
SHIFT_MS = 10
PREEMPHASIS = 0.97
FLOOR = np.finfo(np.float32).eps  # of an energy, so that digital silence has a logarithm
BLOCK_FRAMES = 64  # whose samples and spectra stay in the core's own cache


def count_frames(samples: int, rate: int) -> int:
    """How many whole frames there are in so many samples."""
    return max(0, 1 + (samples - rate * FRAME_MS // 1000) // (rate * SHIFT_MS // 1000))


def mel_edges(filters: int, low_hz: float, high_hz: float) -> Doubles:
    """The corners of the triangles in Hz (filters + 2,); the inner ones are also their centres."""
    return 700 * np.expm1(np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), filters + 2))


@cache
def mel_bank(rate: int, filters: int, low_hz: float, high_hz: float) -> Floats:
    """Triangles on the mel scale (bins below Nyquist, filters)."""
    size = 1 << (rate * FRAME_MS // 1000).bit_length()
    bins = np.log1p(np.arange(size // 2) * rate / size / 700)[:, None]
    edges = np.log1p(mel_edges(filters, low_hz, high_hz) / 700)
    distance = np.abs(bins - edges[1:-1]) / (edges[1] - edges[0])
    return np.asarray(np.maximum(1 - distance, 0), np.float32)


@cache
def taper(name: str, rate: int) -> Floats:
    """The "hamming" or "povey" window over one frame."""
    length = rate * FRAME_MS // 1000
    return (np.hamming(length) if name == "hamming" else np.hanning(length) ** 0.85).astype(np.float32)


def band_energies(
    samples: Samples, rate: int, *, bank: Floats, window: Floats, gain: float
) -> tuple[Frames, Floats]:
    """The energy of `gain * samples` in each band (T, filters) and in each raw frame (T,), floored."""
    samples = np.require(samples, np.float32, ["C", "W"])
    total, shift = count_frames(len(samples), rate), rate * SHIFT_MS // 1000
    bands, energy = np.empty((total, bank.shape[1]), np.float32), np.empty(total, np.float32)
    frames = np.zeros((BLOCK_FRAMES, 2 * len(bank)), np.float32)
    window = window * np.float32(gain)
    for start in range(0, total, BLOCK_FRAMES):
        rows = slice(start, start + BLOCK_FRAMES)
        _cut_frames(samples[start * shift :], shift, window, frames, energy[rows])
        spectra = np.fft.rfft(frames[: total - start])[:, :-1]
        np.matmul(spectra.real**2 + spectra.imag**2, bank, out=bands[rows])
    return np.maximum(bands, FLOOR, out=bands), np.maximum(energy * np.float32(gain**2), FLOOR)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cut_frames(samples: Samples, shift: int, window: Floats, frames: Frames, energy: Floats) -> None:
    length, emphasis = len(window), np.float32(PREEMPHASIS)
    for t in range(len(energy)):
        x, frame = samples[t * shift :], frames[t]
        mean = power = np.float32(0)
        for i in range(length):
            mean += x[i]
        mean /= np.float32(length)
        for i in range(length):
            power += (x[i] - mean) * (x[i] - mean)
        energy[t] = power
        offset = mean - emphasis * mean
        frame[0] = (x[0] - emphasis * x[0] - offset) * window[0]
        for i in range(length - 1):
            frame[i + 1] = (x[i + 1] - emphasis * x[i] - offset) * window[i + 1]
