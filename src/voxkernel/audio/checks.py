"""Faults that show only in the stored samples, before resampling smears them."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxkernel.audio.sound import Block
from voxkernel.errors import Clipped, InvalidSamples

MAX_CLIPPED = 0.2
_LARGEST = 2.0**32


def checked(blocks: Iterable[Block], name: str) -> Iterator[Block]:
    clipped = total = 0
    for block in blocks:
        if not max(block.max(), -block.min()) <= _LARGEST:
            raise InvalidSamples(f"{name}: invalid samples: some are NaN or infinite. Export it again.")
        clipped += np.count_nonzero(np.abs(block) > 0.98)
        total += block.size
        yield block
    if clipped > MAX_CLIPPED * total:
        raise Clipped(f"{name}: clipped: {clipped / total:.0%} of the samples. Lower the gain.")
