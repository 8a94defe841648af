"""From band energies to liftered cepstra c_1 ... c_n and their deltas, as Kaldi computes them."""

from functools import cache

import numpy as np

from voxkernel.arrays import Doubles, Floats, Frames
from voxkernel.compiling import compiled

LIFTER = 22
MIN_LPC_ORDER = 12  # Kaldi's default; more cepstra than that raise the order to their number
COMPRESSION = 0.33333


def mfcc(bands: Frames, cepstra: int) -> Frames:
    """Mel cepstra (T, cepstra) of positive band energies (T, filters). Davis & Mermelstein (1980)."""
    return np.asarray(np.log(bands) @ _liftered_dct(bands.shape[1], cepstra), np.float32)


def plp(bands: Frames, centres_hz: Doubles, cepstra: int) -> Frames:
    """Perceptual linear prediction (T, cepstra) from positive band energies. Hermansky (1990)."""
    order = max(cepstra, MIN_LPC_ORDER)
    square = centres_hz**2
    equal_loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    transform = (_inverse_dft(len(square), order) * equal_loudness**COMPRESSION).astype(np.float32)
    loudness = np.exp(np.log(bands) * np.float32(COMPRESSION))  # vectorised, which `**` is not
    predictor, result = np.zeros((2, order + 1, len(bands)), np.float32)
    _levinson(transform @ loudness.T, predictor, result)
    return np.asarray(result[1 : cepstra + 1].T * _lifter(cepstra), np.float32)


@cache
def _lifter(cepstra: int) -> Floats:
    weights = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(1, cepstra + 1) / LIFTER)
    return np.asarray(weights, np.float32)


@cache
def dct_matrix(bands: int, cepstra: int) -> Floats:
    """The DCT-II without scaling (bands, cepstra), from c0."""
    return np.cos(np.pi * np.outer(np.arange(bands) + 0.5, np.arange(cepstra)) / bands).astype(np.float32)


@cache
def _liftered_dct(filters: int, cepstra: int) -> Floats:
    return np.asarray(
        np.sqrt(2 / filters) * dct_matrix(filters, cepstra + 1)[:, 1:] * _lifter(cepstra), np.float32
    )


@cache
def _inverse_dft(filters: int, order: int) -> Doubles:
    """Autocorrelations from a spectrum whose two edge bands are repeated (order + 1, filters)."""
    cosines = np.cos(np.outer(np.arange(order + 1), np.arange(filters + 2)) * np.pi / (filters + 1))
    cosines[:, [1, -2]] += cosines[:, [0, -1]] / 2
    return np.asarray(cosines[:, 1:-1] / (filters + 1))


@compiled(error_model="numpy")
def _levinson(r: Floats, a: Floats, c: Floats) -> None:
    """From autocorrelations `r`, fill the zeroed predictor `a` and its cepstra `c`, all (order + 1, T).

    Time is last so that frames run in SIMD lanes. `r[0]` becomes the prediction error.
    """
    size, frames = r.shape
    for n in range(1, size):
        for j in range(1, n):
            for t in range(frames):
                a[n, t] -= a[j, t] * r[n - j, t]
        for t in range(frames):
            k = (a[n, t] - r[n, t]) / r[0, t]
            a[n, t] = k
            r[0, t] *= max(np.float32(1) - k * k, np.float32(1e-5))
        for j in range(1, n):
            for t in range(frames):
                c[j, t] = a[j, t] + a[n, t] * a[n - j, t]
        for j in range(1, n):
            for t in range(frames):
                a[j, t] = c[j, t]
    for n in range(1, size):
        for t in range(frames):
            c[n, t] = -a[n, t]
        for j in range(1, n):
            share = np.float32(j / n)
            for t in range(frames):
                c[n, t] -= share * c[j, t] * a[n - j, t]


def append_deltas(frames: Frames, order: int) -> Frames:
    """Append `order` derivatives, each a regression over five frames: (T, D) -> (T, D * (order + 1)).

    As in Kaldi's add-deltas, the first and last frames are repeated beyond the ends.
    """
    total = len(frames)
    x = frames.take(np.arange(-2 * order, total + 2 * order) if total else [], axis=0, mode="clip")
    columns = [frames]
    for remaining in reversed(range(order)):
        x = (x[3:-1] - x[1:-3]) * np.float32(0.1) + (x[4:] - x[:-4]) * np.float32(0.2)
        columns.append(x[2 * remaining : 2 * remaining + total])
    return np.hstack(columns)
