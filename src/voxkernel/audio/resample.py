"""Changing the sample rate."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from voxkernel.arrays import Samples
from voxkernel.audio.sound import Block


def resample(samples: Samples, rate: int, to: int) -> Samples:
    """Samples (n,) at `rate` -> (n * to / rate,), band-limited and not delayed."""
    if rate == to:
        return samples
    resampled: Samples = soxr.resample(np.asarray(samples, dtype=np.float32), rate, to)
    return resampled


def resample_blocks(blocks: Iterable[Block], channels: int, rate: int, to: int) -> Iterator[Block]:
    """What `resample` does, for consecutive blocks and with no seams between them."""
    if rate == to:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, to, channels)
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block))
    yield stream.resample_chunk(np.zeros((0, channels), np.float32), last=True)
