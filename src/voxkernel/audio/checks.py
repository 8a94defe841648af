"""Faults that show only in the stored samples, before resampling smears them."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxkernel.audio.sound import Block
from voxkernel.errors import Clipped, InvalidSamples

MAX_CLIPPED = 0.35  # of the sounding samples; a sine wave spends 0.13 of its time as near to its peaks
_LARGEST = 2.0**32  # a float file may hold unscaled integers, but nothing larger
_LEAST_SWING = 0.25  # clipped sound may have been turned down afterwards, but dither is not clipping
_RAIL = 0.98
_SOUNDING = 0.05
# A lossy codec makes a clipped plateau ripple between these fractions of full scale.
_RIPPLE, _OVERSHOOT = 0.92, 2.0


def checked(blocks: Iterable[Block], name: str, *, talker: slice) -> Iterator[Block]:
    """Pass the blocks on. Clipping is judged after the last one, and in the `talker`'s channels alone."""
    clipped = sounding = 0
    for block in blocks:
        if not max(block.max(), -block.min()) <= _LARGEST:
            raise InvalidSamples(
                f"{name}: invalid samples: some are NaN, infinite or absurdly large. "
                "Mend the step that made them, and export the audio again."
            )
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
