"""Samples as they were stored, before a channel or a rate is chosen: their limits and their faults."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxkernel.errors import Clipped, InvalidSamples, TooLarge, Unreadable

type Block = NDArray[np.float32]  # (n, channels), full scale is 1

BLOCK_VALUES = 1 << 20  # about this many samples, over all channels, are handled at a time
MAX_HOURS = 6
MAX_VALUES = 8_000_000_000  # over all channels: three hours of 96 kHz 5.1 fit
MAX_BYTES = 16 * 2**30
MAX_CHANNELS = 32
MIN_RATE = 4_000
MAX_RATE = 384_000


@dataclass(frozen=True, eq=False)
class Sound:
    """Consecutive blocks of one recording, to be read once."""

    blocks: Iterator[Block]
    rate: int
    channels: int
    skipped: int = 0  # samples before the first block
    tracks: tuple[int, ...] = ()  # the channels of each sound track, if there are several


def check_layout(rate: int, channels: int, name: str) -> None:
    if channels > MAX_CHANNELS:
        raise TooLarge(
            f"{name}: too many channels: {channels}, and the limit is {MAX_CHANNELS}. "
            "Save the talker's channel as a file of its own."
        )
    if rate > MAX_RATE:
        raise TooLarge(
            f"{name}: sample rate too high: {rate} Hz, and the limit is {MAX_RATE} Hz. Save it at 16000 Hz."
        )
    if rate < MIN_RATE:
        raise Unreadable(
            f"{name}: unreadable: a sample rate of {rate} Hz cannot carry a voice; the least is "
            f"{MIN_RATE} Hz. Check that the rate is right, and in Hz."
        )


def longest_seconds(rate: int, channels: int) -> float:
    return min(MAX_HOURS * 3600, MAX_VALUES / (rate * channels))


def check_length(seconds: float, rate: int, channels: int, name: str) -> None:
    limit = longest_seconds(rate, channels)
    if seconds > limit:
        raise TooLarge(
            f"{name}: too long: the limit is {limit / 3600:.2g} hours for {channels} channel(s) at "
            f"{rate} Hz. Cut out the part that you need; a minute of speech is plenty."
        )


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TooLarge(
            f"{name}: too large: the limit is {MAX_BYTES // 2**30} GiB. "
            "Cut out the part that you need, or save the sound track alone."
        )


MAX_CLIPPED = 0.35  # of the sounding samples; a sine wave spends 0.13 of its time as near to its peaks
_LARGEST = 2.0**32  # a float file may hold unscaled integers, but nothing larger
_LEAST_SWING = 0.25  # clipped sound may have been turned down afterwards, but dither is not clipping
_RAIL = 0.98
_SOUNDING = 0.05
# A lossy codec makes a clipped plateau ripple between these fractions of full scale.
_RIPPLE, _OVERSHOOT = 0.92, 2.0


def finite(blocks: Iterable[Block], name: str) -> Iterator[Block]:
    """Pass the blocks on, if their samples are numbers that audio can have."""
    for block in blocks:
        if not max(block.max(), -block.min()) <= _LARGEST:
            raise InvalidSamples(
                f"{name}: invalid samples: some are NaN, infinite or absurdly large. "
                "Mend the step that made them, and export the audio again."
            )
        yield block


def unclipped(blocks: Iterable[Block], name: str, *, talker: slice) -> Iterator[Block]:
    """Pass the blocks on. Clipping is judged after the last one, and in the `talker`'s channels alone."""
    clipped = sounding = 0
    for block in blocks:
        at_rails, heard = _count_clipped(block[:, talker])
        clipped, sounding = clipped + at_rails, sounding + heard
        yield block
    if clipped > MAX_CLIPPED * sounding:
        raise Clipped(
            f"{name}: clipped: {clipped / sounding:.0%} of the sound is flattened at its peak level. "
            "Lower the gain or move back from the microphone, and record again."
        )


def _count_clipped(block: Block) -> tuple[int, int]:
    """How many samples lie at the block's extremes, and how many are sounding at all."""
    high, low = float(block.max()), float(block.min())
    if high - low < _LEAST_SWING:
        return 0, 0
    if 1 < max(high, -low) < _OVERSHOOT:
        high, low = _RIPPLE, -_RIPPLE
    centre = float(block.mean())
    up, down = high - centre, centre - low

    def beyond(above: float, below: float) -> int:
        return int(np.count_nonzero(block > centre + above) + np.count_nonzero(block < centre - below))

    # A rail so near the centre is the silence between one-sided clicks.
    least = 0.25 * max(up, down)
    return beyond(max(_RAIL * up, least), max(_RAIL * down, least)), beyond(_SOUNDING * up, _SOUNDING * down)
