"""Removing the echo of a call's other side with a least-squares FIR filter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Doubles, Floats, Samples

_FILTER_MS = 32  # 256 taps at 8 kHz
_LEAD_MS = 8  # of the filter come before the echo's peak
_LONGEST_DELAY_MS = 500
_FRAME_MS = 20
_FIT_FRAMES = 300  # six seconds settle the filter, however long the call
_BLOCK_FRAMES = 25
_PASSES = 4
_RIDGE = 1e-6
_DEEPEST = 1e-5  # of the other side's mean power: no residual counts as quieter, or one frame would rule


def cancel_echo(samples: Samples, other_side: Samples, rate: int) -> Samples:
    """Samples (n,) less whatever a short filter, after a bulk delay, predicts from `other_side` (n,) -> (n,).

    Each pass minimises sum_t |d_t - w * u_t|^2 / s_t over frames t, where s_t is the power that the last
    pass left. Frames where this side talks thus count for little, and no double-talk detector is needed.
    The echo path is taken to be linear, and fixed over the samples.
    """
    taps, frame = rate * _FILTER_MS // 1000, rate * _FRAME_MS // 1000
    if len(samples) < 10 * taps or not other_side.any() or not samples.any():
        return samples
    least = _DEEPEST * float(np.mean(np.square(other_side)))
    near = samples / np.sqrt(np.resize(_frame_powers(samples, frame).repeat(frame), len(samples)) + least)
    delay = _bulk_delay(near, other_side, rate * _LONGEST_DELAY_MS // 1000) - rate * _LEAD_MS // 1000
    reference = _delayed(other_side, delay, len(samples))
    residual = samples
    for _ in range(_PASSES):
        path = _fit_path(samples, reference, _frame_powers(residual, frame) + least, frame, taps)
        residual = samples - _convolve(reference, path)
    return residual


def _frame_powers(samples: Floats, frame: int) -> Floats:
    powers: Floats = np.square(samples[: len(samples) // frame * frame]).reshape(-1, frame).mean(axis=1)
    return powers


def _bulk_delay(samples: Floats, other_side: Samples, longest: int) -> int:
    """The lag of the peak of the whitened cross-correlation (Knapp and Carter 1976), in samples."""
    from scipy import fft

    size = fft.next_fast_len(max(len(samples), len(other_side)) + longest, real=True)
    cross = fft.rfft(samples, size) * fft.rfft(other_side, size).conj()
    magnitude = np.abs(cross)
    whitened = cross / (magnitude + 0.01 * magnitude.mean() + 1e-30)
    return int(np.abs(fft.irfft(whitened, size)[:longest]).argmax())


def _delayed(samples: Samples, delay: int, length: int) -> Samples:
    return np.pad(samples, (max(delay, 0), length))[max(-delay, 0) :][:length]


def _fit_path(samples: Samples, reference: Samples, variances: Floats, frame: int, taps: int) -> Doubles:
    """The weighted ridge solution (taps,), on the frames where the reference most outweighs the residual."""
    best = np.argsort(_frame_powers(reference, frame) / variances)[-_FIT_FRAMES:]
    history = sliding_window_view(np.pad(reference, (taps - 1, 0)), taps)
    gram, cross = np.zeros((taps, taps)), np.zeros(taps)
    for at in range(0, len(best), _BLOCK_FRAMES):
        frames = best[at : at + _BLOCK_FRAMES]
        rows = (frames[:, None] * frame + np.arange(frame)).ravel()
        scales = variances[frames].astype(np.float64).repeat(frame) ** -0.5
        design = history[rows] * scales[:, None]
        gram += design.T @ design
        cross += (samples[rows] * scales) @ design
    ridge = _RIDGE * np.trace(gram) / taps + 1e-30
    return np.asarray(np.linalg.solve(gram + ridge * np.eye(taps), cross)[::-1], np.float64)


def _convolve(samples: Samples, path: Doubles) -> Samples:
    from scipy.signal import oaconvolve

    echo: Samples = oaconvolve(samples, path.astype(np.float32))[: len(samples)]
    return echo
