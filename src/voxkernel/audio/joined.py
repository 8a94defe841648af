"""WAV files joined end to end, as streaming recorders leave them. FFmpeg alone would stop after the first."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby, islice, pairwise

from voxkernel.audio.sources import View
from voxkernel.errors import TooLarge

MAX_JOINED = 200_000  # over an hour of 20 ms chunks
MAX_FORMAT_CHANGES = 1_000
_HEADER = re.compile(rb"RIFF....WAVE", re.DOTALL)
_HEADER_BYTES = 12
_SEARCH_BYTES = 1 << 16
_MOST_CHUNKS = 16  # before a file's samples
_UNKNOWN_LENGTH = b"\xff" * 4


@dataclass(frozen=True, slots=True)
class _Wav:
    coding: bytes  # its `fmt ` chunk
    start: int  # of its samples
    length: int


def joined_wavs(view: View, name: str) -> list[View]:
    """One WAV for each run of joined files that share a coding. Any other file is returned as it is."""
    starts = list(islice(_starts(view), MAX_JOINED + 1))
    if len(starts) < 2:
        return [view]
    _check(len(starts), MAX_JOINED, "WAV files joined end to end", name)
    wavs = filter(None, (_parse(view, start, end) for start, end in pairwise([*starts, view.size])))
    runs = [list(run) for _, run in groupby(wavs, lambda wav: wav.coding)]
    _check(len(runs) - 1, MAX_FORMAT_CHANGES, "changes of coding", name)
    return [View(_Spliced(view, run)) for run in runs] or [view]


def _check(count: int, limit: int, what: str, name: str) -> None:
    if count > limit:
        raise TooLarge(f"{name}: too large: the limit is {limit:,} {what}. Save it as one WAV file.")


def _starts(view: View) -> Iterator[int]:
    """Where each file begins. A header's length is tried first, though streaming writers leave it false."""
    start = 0 if _is_header(view, 0) else view.size
    while start < view.size:
        yield start
        end = start + 8 + int.from_bytes(view.read_at(start + 4, 4), "little")
        start = end if end == view.size or _is_header(view, end) else _search(view, start + _HEADER_BYTES)


def _is_header(view: View, at: int) -> bool:
    return _HEADER.match(view.read_at(at, _HEADER_BYTES)) is not None


def _search(view: View, start: int) -> int:
    for at in range(start, view.size, _SEARCH_BYTES):
        if found := _HEADER.search(view.read_at(at, _SEARCH_BYTES + _HEADER_BYTES)):
            return at + found.start()
    return view.size


def _parse(view: View, start: int, end: int) -> _Wav | None:
    """None for a file with no samples."""
    at, coding = start + _HEADER_BYTES, b""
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
            return _Wav(coding, at + 8, length) if coding and length else None
        at += 8 + size + size % 2
    return None


class _Spliced:
    """A read-only file: one header, then the samples of several WAVs."""

    def __init__(self, view: View, wavs: list[_Wav]) -> None:
        self._header = b"RIFF" + _UNKNOWN_LENGTH + b"WAVE" + wavs[0].coding + b"data" + _UNKNOWN_LENGTH
        self._view, self._wavs, self._position = view, wavs, 0
        self._offsets = list(accumulate((wav.length for wav in wavs), initial=len(self._header)))

    def seek(self, offset: int, whence: int = 0) -> None:
        self._position = offset + (0, self._position, self._offsets[-1])[whence]

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, and never past the end of one WAV's samples."""
        number = bisect_right(self._offsets, self._position) - 1
        if number < 0:
            data = self._header[self._position :][:size]
        else:
            wav, done = self._wavs[number], self._position - self._offsets[number]
            data = self._view.read_at(wav.start + done, min(size, wav.length - done))
        self._position += len(data)
        return data
