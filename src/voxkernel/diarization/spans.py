"""From labelled rows to the spans of time in which each talker speaks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Indices
from voxkernel.diarization.tracks import ROW_FRAMES

PAUSE_FRAMES = 100  # a longer pause ends a turn
_SNAP_FRAMES, _LEAST_GAP = 20, 8  # a change of talker moves so far, to a gap of so many frames
_MARGIN_FRAMES = 10  # for the weak sounds at a turn's ends


class Span(NamedTuple):
    start: int  # frames
    stop: int
    talker: int


def spans_of(frames: Indices, labels: Indices, length: int) -> list[Span]:
    """In order, and never overlapping. `frames` has those of each row, out of `length`."""
    spoken, talkers = frames.ravel(), labels.repeat(ROW_FRAMES)
    gaps = np.diff(spoken, prepend=spoken[0])
    for change in (np.flatnonzero(np.diff(talkers)) + 1).tolist():
        near = np.arange(change - _SNAP_FRAMES + 1, min(change + _SNAP_FRAMES, len(gaps)))
        if gaps[moved := near[gaps[near].argmax()]] >= _LEAST_GAP:
            talkers[moved:change], talkers[change:moved] = talkers[change], talkers[change - 1]
    starts = np.flatnonzero((np.diff(talkers, prepend=-1) != 0) | (gaps > PAUSE_FRAMES))
    spans = []
    for first, stop in pairwise([*starts.tolist(), len(spoken)]):
        earliest = (spoken[first - 1] + spoken[first] + 1) // 2 if first else 0
        latest = (spoken[stop - 1] + spoken[stop] + 1) // 2 if stop < len(spoken) else length
        start, end = (
            max(spoken[first] - _MARGIN_FRAMES, earliest),
            min(spoken[stop - 1] + _MARGIN_FRAMES, latest),
        )
        if end > start:
            spans.append(Span(int(start), int(end), int(talkers[first])))
    return spans
