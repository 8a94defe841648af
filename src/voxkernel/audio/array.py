"""Sound from an array and its rate."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxkernel.audio.sound import BLOCK_VALUES, Block, Sound, check_layout, check_length
from voxkernel.errors import BadRequest, NoAudio

_FULL_SCALES = (2.0**15, 2.0**23, 2.0**31, 2.0**63)
_HEADROOM = 64.0  # floats may overshoot 1; far beyond that they are integer samples, cast but not scaled


def array_sound(pair: tuple[Any, ...], name: str) -> Sound:
    """(array, rate) -> Sound. The array is (n,), (n, channels) or (channels, n), of integers or floats."""
    if len(pair) != 2 or not isinstance(pair[1], Real) or not np.isfinite(float(pair[1])):
        raise BadRequest(f"{name}: give an array as (samples, rate), such as (samples, 16000).")
    samples, rate = _time_first(pair[0], name), round(float(pair[1]))
    length, channels = samples.shape
    check_layout(rate, channels, name)
    check_length(length / rate, rate, channels, name)
    zero, full_scale = _scale(samples)
    step = BLOCK_VALUES // channels
    blocks = (_to_block(samples[at : at + step], zero, full_scale) for at in range(0, length, step))
    return Sound(blocks, rate, channels)


def _time_first(values: Any, name: str) -> NDArray[Any]:
    try:
        samples = np.atleast_1d(np.squeeze(values))
    except ValueError as error:
        raise BadRequest(f"{name}: the channels differ in length. Give one rectangular array.") from error
    if samples.dtype.kind not in "iuf" or samples.ndim > 2:
        raise BadRequest(
            f"{name}: an array of {samples.dtype} with shape {samples.shape} is not audio. "
            "Give integers or floats, shaped (n,), (n, channels) or (channels, n)."
        )
    if samples.size == 0:
        raise NoAudio(f"{name}: no audio: the array is empty. Record it again.")
    if samples.ndim == 1:
        return samples[:, None]
    return samples if samples.shape[0] >= samples.shape[1] else samples.T


def _scale(samples: NDArray[Any]) -> tuple[float, float]:
    """The value of silence, and the distance from it to full scale."""
    half = 2.0 ** (8 * samples.itemsize - 1)
    if samples.dtype.kind == "u":
        return half, half
    if samples.dtype.kind == "i" and samples.itemsize <= 2:
        return 0.0, half
    # Wider types often hold narrower samples: `np.array(list_of_int16)`, `pcm.astype(float)`.
    peak = max(float(samples.max()), -float(samples.min()))
    if samples.dtype.kind == "f" and peak <= _HEADROOM:
        return 0.0, 1.0
    return 0.0, next((scale for scale in _FULL_SCALES if peak <= scale), 1.0)


def _to_block(samples: NDArray[Any], zero: float, full_scale: float) -> Block:
    with np.errstate(over="ignore"):  # infinities are refused by name further on
        return (samples.astype(np.float32, order="C") - np.float32(zero)) / np.float32(full_scale)
