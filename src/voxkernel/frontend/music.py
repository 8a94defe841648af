"""Which frames are music with nobody talking over it.

A note holds its partials still, where a voice's glide, and music has none of the gaps between syllables. A
small network weighs such measures over a second and a half. `tools/train_music_detector.py` makes it.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel import archive
from voxkernel.arrays import Floats, Mask, Samples
from voxkernel.frontend.runs import best_path

DETECTOR = Path(__file__).parents[1] / "embedded" / "music.vox"
_BIN_HZ, _HOP_MS = 15.625, 30  # a 64 ms window
_HERTZ = np.arange(6, 218) * _BIN_HZ
_RANGES = (slice(0, 40), slice(40, 100), slice(100, None))  # up to 700 Hz, up to 1650 Hz, and above
_LAGS = (1, 2, 4, 8)  # hops
_STEP, _SPAN = 8, 6  # hops in a block, and blocks in a window
_BLOCK_FRAMES = _STEP * _HOP_MS // 10
_SURE = 6.0  # log odds: no window counts for more
_SWITCH = 14.0  # log odds: the cost of changing between speech and music


@archive.stored("music-detector")
@dataclass(frozen=True, eq=False)
class MusicDetector:
    layers: tuple[tuple[Floats, Floats], ...]  # weights and biases, with a ReLU between

    def log_odds(self, measures: Floats) -> Floats:
        for weights, biases in self.layers[:-1]:
            measures = np.maximum(measures @ weights + biases, 0)
        return np.asarray((measures @ self.layers[-1][0] + self.layers[-1][1])[:, 0])


def find_music(samples: Samples, rate: int, lively: Mask) -> Mask:
    """For the frames of `lively`, which marks whatever stands out from the background."""
    measures, music = measure_windows(samples, rate), np.zeros_like(lively)
    if len(measures):
        evidence = _detector().log_odds(measures).clip(-_SURE, _SURE) * lively_shares(lively, len(measures))
        blocks = np.pad(best_path(evidence, _SWITCH, _SWITCH / 4), _SPAN // 2, "edge")
        music = blocks.take(np.arange(len(lively)) // _BLOCK_FRAMES, mode="clip")
    return music


def lively_shares(lively: Mask, windows: int) -> Floats:
    """Of each window's frames."""
    counts, starts = np.cumsum(np.append(0, lively)), np.arange(windows) * _BLOCK_FRAMES
    length = _SPAN * _BLOCK_FRAMES
    return np.asarray((counts.take(starts + length, mode="clip") - counts[starts]) / length)


def measure_windows(samples: Samples, rate: int) -> Floats:
    """(windows, measures), one window for each block. None depends on the level."""
    length, hop = round(rate / _BIN_HZ), rate * _HOP_MS // 1000
    hops = (len(samples) - length) // hop // _STEP * _STEP
    if hops < _STEP * _SPAN:
        return np.zeros((0, 0), np.float32)
    frames = sliding_window_view(samples, length)[: hops * hop : hop] * np.hanning(length).astype(np.float32)
    spectra = np.fft.rfft(frames, norm="forward")[:, 6 : 6 + len(_HERTZ)]
    power = spectra.real**2 + spectra.imag**2
    power = power / (power.max() + 1e-30) + 1e-12
    envelope = power @ _blur()
    ripples = np.sqrt(power / (envelope + 1e-3 * envelope.max(axis=1, keepdims=True)))
    ripples -= ripples @ _blur()
    levels = np.column_stack([power[:, at].sum(axis=1) for at in _RANGES])
    loudness = levels.sum(axis=1, keepdims=True)
    decibels = 10 * np.log10(levels + 1e-4 * loudness)
    each_hop = [decibels - 10 * np.log10(loudness), (decibels - 10 * np.log10(loudness)) ** 2 / 20]
    for at in _RANGES:
        lengths = np.linalg.norm(ripples[:, at], axis=1, keepdims=True) + 1e-6
        directions = ripples[:, at] / lengths
        earlier = (np.roll(directions, lag, axis=0) for lag in _LAGS)
        held = np.column_stack([np.einsum("tf,tf->t", directions, each) for each in earlier])
        each_hop += [lengths, held, held**2]
    each_hop += [np.abs(decibels - np.roll(decibels, lag, axis=0)).clip(0, 20) for lag in _LAGS[:3]]
    weights = _windows(loudness**0.4)
    means = (_windows(np.hstack(each_hop)) @ weights.mT)[..., 0] / weights.sum(axis=2)
    ranked = np.sort(_windows(decibels), axis=2)
    dips = (ranked[:, :, -3:-2] - ranked[:, :, [3, 12, 24, 36]]).clip(0, 40).reshape(len(means), -1)
    return np.hstack([means, dips], dtype=np.float32)


def _windows(values: Floats) -> Floats:
    return sliding_window_view(values, _STEP * _SPAN, axis=0)[::_STEP]


@cache
def _blur() -> Floats:
    weights = np.exp(-0.5 * ((_HERTZ[:, None] - _HERTZ) / 100) ** 2)
    weights[weights < 1e-6] = 0
    return np.asarray(weights / weights.sum(axis=0), np.float32)


@cache
def _detector() -> MusicDetector:
    return archive.unpack(DETECTOR.read_bytes(), MusicDetector, source=str(DETECTOR))
