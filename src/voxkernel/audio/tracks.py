"""A file's sound tracks side by side, as the channels of one sound."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

import numpy as np

from voxkernel.audio.resample import resample_blocks
from voxkernel.audio.sound import BLOCK_VALUES, Block, Sound, check_layout


def side_by_side(tracks: Sequence[Sound], starts: Sequence[float], name: str) -> Sound:
    """The channels of each track in turn, at the highest rate. Silence fills in where a track has no sound.

    `starts` are the times at which the tracks begin, in seconds.
    """
    rate, widths = max(track.rate for track in tracks), tuple(track.channels for track in tracks)
    check_layout(rate, sum(widths), name)
    length = BLOCK_VALUES // sum(widths)
    columns = []
    for track, start in zip(tracks, starts, strict=True):
        before = _silence(round((start - min(starts)) * rate), track.channels, length)
        blocks = resample_blocks(track.blocks, track.channels, track.rate, rate)
        columns.append(_evened(chain(before, blocks), length))
    return Sound((_stacked(row, widths) for row in zip_longest(*columns)), rate, sum(widths), tracks=widths)


def _silence(samples: int, channels: int, length: int) -> Iterator[Block]:
    for at in range(0, samples, length):
        yield np.zeros((min(length, samples - at), channels), np.float32)


def _evened(blocks: Iterable[Block], length: int) -> Iterator[Block]:
    """The same samples in blocks of `length`, and then what is left."""
    held: Block | None = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) >= length:
            yield held[:length]
            held = held[length:]
    if held is not None and len(held):
        yield held


def _stacked(row: Sequence[Block | None], widths: Sequence[int]) -> Block:
    stacked = np.zeros((max(len(block) for block in row if block is not None), sum(widths)), np.float32)
    for block, end, width in zip(row, np.cumsum(widths), widths, strict=True):
        if block is not None:
            stacked[: len(block), end - width : end] = block
    return stacked
