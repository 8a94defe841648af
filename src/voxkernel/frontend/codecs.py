"""What lossy codecs do to speech, imitated at a small part of their cost. None writes a bit stream."""

import numba
import numpy as np

from voxkernel.arrays import Doubles, Samples

_FRAME, _SUBFRAME, _ORDER = 160, 40, 8
_SHORTEST_LAG, _LONGEST_LAG = 40, 120
_EMPHASIS = 0.86
_RATIO_STEPS = np.array([0.05, 0.05, 0.05, 0.05, 0.073, 0.067, 0.12, 0.11])  # of the log-area ratios
_PITCH_GAINS = np.array([0.1, 0.35, 0.65, 1.0], np.float32)
_THIRD_BAND = (np.sinc(np.arange(-5, 6) / 3) * np.hamming(15)[2:-2]).astype(np.float32)


def mu_law(samples: Samples) -> Samples:
    """Eight-bit logarithmic quantisation, as on a land line."""
    level = np.round(np.log1p(255 * np.minimum(np.abs(samples), 1)) * np.float32(127 / np.log(256)))
    coded: Samples = np.sign(samples) * np.expm1(level * np.float32(np.log(256) / 127)) / 255
    return coded


def transform_codec(samples: Samples, rate: int, *, snr_db: float) -> Samples:
    """Round each 250 Hz band of each 32 ms block to about `snr_db`, as MP3, AAC and Opus do.

    The step has a floor set by the whole block, so weak bands drop out.
    """
    from scipy import fft

    size = int(0.032 * rate)
    blocks = np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)
    bands = fft.dct(blocks, norm="ortho").reshape(len(blocks), -1, 16)
    power = np.einsum("tbk,tbk->tb", bands, bands)[:, :, None] / 16
    masking = power + 1e-3 * power.mean(axis=1, keepdims=True) + 1e-14
    step = np.sqrt(12 * masking * np.float32(10 ** (-snr_db / 10)))
    rounded = (np.round(bands / step) * step).reshape(blocks.shape)
    coded: Samples = fft.idct(rounded, norm="ortho").ravel()[: len(samples)]
    return coded


def pulse_codec(samples: Samples) -> Samples:
    """Regular-pulse excitation with long-term prediction at 8 kHz, after GSM 06.10, in floating point."""
    from scipy import signal

    padded = np.pad(samples, (0, -len(samples) % _FRAME))
    emphasised = padded - np.float32(_EMPHASIS) * np.pad(padded[:-1], (1, 0))
    reflections = _coarse_reflections(emphasised.reshape(-1, _FRAME))
    excitation = _code_residual(_whiten(emphasised, reflections))
    decoded = signal.lfilter([1.0], [1.0, -_EMPHASIS], _unwhiten(excitation, reflections))
    coded: Samples = decoded[: len(samples)].astype(np.float32)
    return coded


def _coarse_reflections(frames: Samples) -> Doubles:
    """Reflection coefficients (frames, order) by Schur's recursion, rounded as log-area ratios."""
    lags = [np.einsum("ti,ti->t", frames[:, lag:], frames[:, : _FRAME - lag]) for lag in range(_ORDER + 1)]
    correlation = np.array(lags, np.float64)
    correlation[0] = correlation[0] * 1.0001 + 1e-12
    forward, backward = correlation[1:], correlation[:-1]
    reflections = np.empty((len(frames), _ORDER))
    for stage in range(_ORDER):
        k = reflections[:, stage] = -forward[0] / backward[0]
        forward, backward = (forward + k * backward)[1:], (backward + k * forward)[:-1]
    return np.asarray(np.tanh(np.round(np.arctanh(reflections) / _RATIO_STEPS) * _RATIO_STEPS))


@numba.njit(cache=True, nogil=True)
def _whiten(samples: Samples, reflections: Doubles) -> Samples:
    """The lattice analysis filter."""
    residual, state = np.empty_like(samples), np.zeros(_ORDER)
    for n in range(len(samples)):
        forward = backward = np.float64(samples[n])
        for stage in range(_ORDER):
            k, delayed = reflections[n // _FRAME, stage], state[stage]
            state[stage] = backward
            forward, backward = forward + k * delayed, delayed + k * forward
        residual[n] = forward
    return residual


@numba.njit(cache=True, nogil=True)
def _unwhiten(residual: Samples, reflections: Doubles) -> Samples:
    """The lattice synthesis filter, which undoes `_whiten`."""
    samples, state = np.empty_like(residual), np.zeros(_ORDER + 1)
    for n in range(len(residual)):
        forward = np.float64(residual[n])
        for stage in range(_ORDER - 1, -1, -1):
            k = reflections[n // _FRAME, stage]
            forward -= k * state[stage]
            state[stage + 1] = state[stage] + k * forward
        samples[n] = state[0] = forward
    return samples


@numba.njit(cache=True, nogil=True, fastmath=True)
def _dot(left: Samples, right: Samples) -> np.float32:
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@numba.njit(cache=True, nogil=True)
def _code_residual(residual: Samples) -> Samples:
    """Predict each subframe from the decoded past; keep every third sample of the rest, in three bits."""
    decoded = np.zeros(_LONGEST_LAG + len(residual), np.float32)
    error, smooth = np.zeros(_SUBFRAME + 10, np.float32), np.zeros(_SUBFRAME, np.float32)
    for start in range(0, len(residual), _SUBFRAME):
        target, now = residual[start : start + _SUBFRAME], start + _LONGEST_LAG
        match, source = np.float32(0), start
        for candidate in range(start, now - _SHORTEST_LAG + 1):
            product = _dot(target, decoded[candidate : candidate + _SUBFRAME])
            if product > match:
                match, source = product, candidate
        past = decoded[source : source + _SUBFRAME]
        ideal = match / (_dot(past, past) + 1e-20)
        gain = _PITCH_GAINS[int(ideal > 0.2) + int(ideal > 0.5) + int(ideal > 0.8)]
        for i in range(_SUBFRAME):
            decoded[now + i] = gain * past[i]
            error[i + 5] = target[i] - gain * past[i]
        for i in range(_SUBFRAME):
            smooth[i] = _dot(_THIRD_BAND, error[i : i + 11])
        energy, grid = np.float32(0), 0
        for offset in range(4):
            pulses = smooth[offset : offset + 37 : 3]
            if _dot(pulses, pulses) > energy:
                energy, grid = _dot(pulses, pulses), offset
        step = 1e-20
        for i in range(grid, grid + 37, 3):
            step = max(step, abs(smooth[i]) * 0.265)
        for i in range(grid, grid + 37, 3):
            decoded[now + i] += (np.floor(smooth[i] / step) + 0.5) * step
    return decoded[_LONGEST_LAG:]
