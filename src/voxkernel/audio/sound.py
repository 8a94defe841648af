"""Samples as they were stored, before a channel or a rate is chosen, and the limits on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxkernel.errors import TooLarge, Unreadable

Block: TypeAlias = NDArray[np.float32]  # (n, channels), full scale is 1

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
