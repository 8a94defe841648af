"""Files joined end to end, as streaming recorders leave them. FFmpeg alone would stop after the first.

It needs no help with MP3, AAC, FLAC, Ogg or a live WebM, which do not say where they end.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby, islice, pairwise
from typing import NamedTuple

from voxkernel.audio.sources import View
from voxkernel.errors import TooLarge

MAX_JOINED_WAVS = 200_000  # over an hour of 20 ms chunks
MAX_PARTS = 1_000  # each is opened on its own: a file of another kind, or WAVs that share a coding
_HEAD_BYTES = 12
_WAV = re.compile(rb"RIFF....WAVE", re.DOTALL)
_SEARCH_BYTES = 1 << 16
_MOST_CHUNKS = 16  # before a WAV's samples
_MOST_BOXES = 100_000  # at the top of an MP4
_UNKNOWN_LENGTH = b"\xff" * 4


def joined_files(view: View, name: str) -> list[View]:
    """The files that a file consists of; mostly itself. WAVs that share a coding come as one."""
    head = view.read_at(0, _HEAD_BYTES)
    if _WAV.match(head):
        parts = _joined_wavs(view, name)
    else:
        starts = list(islice(_starts(view, head), MAX_PARTS + 1))
        spans = pairwise([*starts, view.size]) if len(starts) > 1 else ()
        parts = [View(_Spliced(view, b"", [_Span(start, end - start)])) for start, end in spans]
    _check(len(parts), MAX_PARTS, "joined files that differ in coding or are not WAV", name)
    return parts or [view]


def _check(count: int, limit: int, what: str, name: str) -> None:
    if count > limit:
        raise TooLarge(f"{name}: too large: the limit is {limit:,} {what}. Save it as one file.")


class _Span(NamedTuple):
    start: int
    length: int
    coding: bytes = b""  # of a WAV's samples: its `fmt ` chunk


class _Spliced:
    """A read-only file: a header, and then spans of another file."""

    def __init__(self, view: View, header: bytes, spans: Sequence[_Span]) -> None:
        self._view, self._header, self._spans, self._position = view, header, spans, 0
        self._offsets = list(accumulate((span.length for span in spans), initial=len(header)))

    def seek(self, offset: int, whence: int = 0) -> None:
        self._position = offset + (0, self._position, self._offsets[-1])[whence]

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, and never past the end of one span."""
        number = bisect_right(self._offsets, self._position) - 1
        if number < 0:
            data = self._header[self._position :][:size]
        else:
            span, done = self._spans[number], self._position - self._offsets[number]
            data = self._view.read_at(span.start + done, min(size, span.length - done))
        self._position += len(data)
        return data


def _joined_wavs(view: View, name: str) -> list[View]:
    starts = list(islice(_wav_starts(view), MAX_JOINED_WAVS + 1))
    if len(starts) == 1:
        return []
    _check(len(starts), MAX_JOINED_WAVS, "WAV files joined end to end", name)
    spans = filter(None, (_samples(view, start, end) for start, end in pairwise([*starts, view.size])))
    parts = [
        _Spliced(view, b"RIFF" + _UNKNOWN_LENGTH + b"WAVE" + coding + b"data" + _UNKNOWN_LENGTH, list(run))
        for coding, run in groupby(spans, lambda span: span.coding)
    ]
    return [View(part) for part in parts or [_Spliced(view, b"", [_Span(0, starts[1])])]]


def _wav_starts(view: View) -> Iterator[int]:
    """A header's length is tried first, though streaming writers leave it false."""
    start = 0
    while start < view.size:
        yield start
        end = start + 8 + _little(view, start + 4, 4)
        holds = end == view.size or _WAV.match(view.read_at(end, _HEAD_BYTES))
        start = end if holds else _next_wav(view, start + _HEAD_BYTES)


def _next_wav(view: View, start: int) -> int:
    for at in range(start, view.size, _SEARCH_BYTES):
        if found := _WAV.search(view.read_at(at, _SEARCH_BYTES + _HEAD_BYTES)):
            return at + found.start()
    return view.size


def _samples(view: View, start: int, end: int) -> _Span | None:
    at, coding = start + _HEAD_BYTES, b""
    for _ in range(_MOST_CHUNKS):
        head = view.read_at(at, 8)
        size, room = int.from_bytes(head[4:], "little"), end - at - 8
        if room <= 0:
            break
        if head[:4] == b"fmt ":
            coding = view.read_at(at, 8 + min(size + size % 2, room, 1024))
        elif head[:4] == b"data":
            length = min(size or room, room)
            length -= length % (int.from_bytes(coding[20:22], "little") or 1)  # whole blocks only
            return _Span(at + 8, length, coding) if coding and length else None
        at += 8 + size + size % 2
    return None


def _starts(view: View, head: bytes) -> Iterator[int]:
    """Where each file begins, for as long as one ends just where another of its kind begins."""
    for signature, end_of in _ENDS.items():
        start = 0
        while re.match(signature, view.read_at(start, _HEAD_BYTES) if start else head, re.DOTALL):
            yield start
            start = max(end_of(view, start), start + _HEAD_BYTES)


def _little(view: View, at: int, size: int) -> int:
    return int.from_bytes(view.read_at(at, size), "little")


def _big(view: View, at: int, size: int) -> int:
    return int.from_bytes(view.read_at(at, size))


def _mp4_end(view: View, at: int) -> int:
    for _ in range(_MOST_BOXES):
        size = _big(view, at, 4)
        at += (_big(view, at + 8, 8) if size == 1 else size) or view.size
        if at >= view.size or view.read_at(at + 4, 4) == b"ftyp":
            break
    return at


def _matroska_end(view: View, at: int) -> int:
    """Past the header and the segment: each has a name of 4 bytes, then a size that tells its own width."""
    for _ in range(2):
        width = 9 - _big(view, at + 4, 1).bit_length()
        at += 4 + width + _big(view, at + 4, width) % (1 << 7 * width)
    return at


_ENDS: dict[bytes, Callable[[View, int], int]] = {
    rb"FORM....AIF": lambda view, at: at + 8 + _big(view, at + 4, 4),
    rb"RF64....WAVE": lambda view, at: at + 8 + _little(view, at + 20, 8),
    rb"riff\x2e\x91": lambda view, at: at + _little(view, at + 16, 8),  # Wave64
    rb"....ftyp": _mp4_end,
    rb"\x1a\x45\xdf\xa3": _matroska_end,
}
