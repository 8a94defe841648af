"""From samples to mel band energies, as Kaldi computes them with no dither and whole frames only."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Doubles, Floats, Frames, Indices, Samples
from voxkernel.compiling import compiled
from voxkernel.frontend import fft

FRAME_MS = 25
SHIFT_MS = 10
PREEMPHASIS = 0.97
FLOOR = np.finfo(np.float32).eps  # of an energy, so that digital silence has a logarithm
LANES = 96  # frames worked on side by side, whose samples and spectra stay in the core's own cache


def count_frames(samples: int, rate: int) -> int:
    """How many whole frames there are in so many samples."""
    return max(0, 1 + (samples - rate * FRAME_MS // 1000) // (rate * SHIFT_MS // 1000))


def mel_edges(filters: int, low_hz: float, high_hz: float) -> Doubles:
    """The corners of the triangles in Hz (filters + 2,); the inner ones are also their centres."""
    return 700 * np.expm1(np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), filters + 2))


class Bank(NamedTuple):
    """Filters, as their non-zero weights on the bins of the power spectrum."""

    filters: int
    taps: Indices  # (weights, 3): the two rows where the FFT leaves a bin, then the filter
    weights: Floats
    matrix: Floats  # (2 * bins, filters): the same, for a row of each bin's two parts

    @property
    def has_empty_filter(self) -> bool:
        return not np.bincount(self.taps[:, 2], minlength=self.filters).all()


@cache
def mel_bank(rate: int, filters: int, low_hz: float, high_hz: float) -> Bank:
    """Triangles on the mel scale, over the bins between 0 Hz and half the rate."""
    size = _fft_size(rate)
    mels = np.log1p(np.arange(1, size // 2) * rate / size / 700)[:, None]
    edges = np.log1p(mel_edges(filters, low_hz, high_hz) / 700)
    heights = 1 - np.abs(mels - edges[1:-1]) / (edges[1] - edges[0])
    bins, bands = np.nonzero(heights > 0)
    taps = np.column_stack([fft.plan(size).bins[bins + 1], bands])
    matrix = np.pad(heights.clip(min=0), ((1, 1), (0, 0))).repeat(2, axis=0).astype(np.float32)
    return Bank(filters, taps, heights[bins, bands].astype(np.float32), matrix)


@cache
def taper(name: str, rate: int) -> Floats:
    """The "hamming" or "povey" window over one frame."""
    length = rate * FRAME_MS // 1000
    return (np.hamming(length) if name == "hamming" else np.hanning(length) ** 0.85).astype(np.float32)


def band_energies(
    samples: Samples, rate: int, *, bank: Bank, window: Floats, gain: float
) -> tuple[Frames, Floats]:
    """The energy of `gain * samples` in each band (T, filters) and in each raw frame (T,), floored."""
    total, size = count_frames(len(samples), rate), _fft_size(rate)
    bands, energy = np.empty((total, bank.filters), np.float32), np.empty(total, np.float32)
    padded, weights = np.zeros((LANES, size), np.float32), window * np.float32(gain * size)
    frames = sliding_window_view(samples, len(window))[:: rate * SHIFT_MS // 1000] if total else samples[:0]
    for start in range(0, total, LANES):
        rows, block = slice(start, start + LANES), frames[start : start + LANES]
        block = block - block.mean(axis=1, keepdims=True)
        energy[rows] = np.einsum("ti,ti->t", block, block)
        block -= np.float32(PREEMPHASIS) * np.column_stack([block[:, 0], block[:, :-1]])
        np.multiply(block, weights, out=padded[: len(block), : len(window)])
        # With the default norm, numpy leaves its vectorised float32 path.
        parts = np.fft.rfft(padded[: len(block)], norm="forward").view(np.float32)
        np.matmul(np.square(parts, out=parts), bank.matrix, out=bands[rows])
    return np.maximum(bands, FLOOR, out=bands), np.maximum(energy * np.float32(gain**2), FLOOR)


def compiled_band_energies(
    samples: Samples, rate: int, *, bank: Bank, window: Floats, gain: float
) -> tuple[Frames, Floats]:
    """`band_energies` at a fraction of the cost for each frame, after a third of a second to load numba."""
    total, shift, plan = count_frames(len(samples), rate), rate * SHIFT_MS // 1000, fft.plan(_fft_size(rate))
    bands, energy = np.empty((total, bank.filters), np.float32), np.empty(total, np.float32)
    # Time is last in these: a column of `hops` is 10 ms of samples, and one of the others is a frame.
    hops = np.zeros((shift, LANES + FRAME_MS // SHIFT_MS), np.float32)
    frames, pooled = _aligned(_fft_size(rate)), _aligned(bank.filters + 1)
    window, mean = window * np.float32(gain), np.empty(LANES, np.float32)
    for start in range(0, total, LANES):
        _fill_columns(hops, samples[start * shift : start * shift + hops.size])
        pooled[:] = mean[:] = frames[len(window) :] = 0
        _cut_frames(hops, window, frames, mean, pooled[-1])
        fft.transform(frames.ravel(), LANES, plan.butterflies, plan.roots)
        _pool_bins(frames, bank.taps, bank.weights, pooled)
        done = pooled[:, : total - start]
        bands[start : start + LANES], energy[start : start + LANES] = done[:-1].T, done[-1]
    return np.maximum(bands, FLOOR, out=bands), np.maximum(energy * np.float32(gain**2), FLOOR)


def _fft_size(rate: int) -> int:
    return 1 << (rate * FRAME_MS // 1000).bit_length()


def _aligned(rows: int) -> Floats:
    """An array (rows, LANES) that starts on a cache line, so that no vector load crosses one."""
    spare = np.empty(rows * LANES + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: rows * LANES].reshape(rows, LANES)


def _fill_columns(hops: Floats, samples: Samples) -> None:
    whole, rest = divmod(len(samples), len(hops))
    hops[:, :whole] = samples[: whole * len(hops)].reshape(whole, -1).T
    if rest:
        hops[:rest, whole] = samples[-rest:]


@compiled(fastmath=True, error_model="numpy")
def _cut_frames(hops: Floats, window: Floats, frames: Floats, mean: Floats, energy: Floats) -> None:
    """Remove each frame's mean, sum its energy, pre-emphasise and taper it. The sums start at zero."""
    shift, lanes = len(hops), len(mean)
    for i in range(len(window)):
        x = hops[i % shift, i // shift :]
        for t in range(lanes):
            mean[t] += x[t]
    for t in range(lanes):
        mean[t] /= np.float32(len(window))
    before = hops[0, 0:]
    for i in range(len(window)):
        x, weight = hops[i % shift, i // shift :], window[i]
        for t in range(lanes):
            value = x[t] - mean[t]
            frames[i, t] = (value - np.float32(PREEMPHASIS) * (before[t] - mean[t])) * weight
            energy[t] += value * value
        before = x


@compiled(fastmath=True)
def _pool_bins(spectra: Floats, taps: Indices, weights: Floats, bands: Floats) -> None:
    for k in range(len(taps)):
        real, imaginary, band, weight = (
            spectra[taps[k, 0]],
            spectra[taps[k, 1]],
            bands[taps[k, 2]],
            weights[k],
        )
        for t in range(len(band)):
            band[t] += weight * (real[t] * real[t] + imaginary[t] * imaginary[t])
