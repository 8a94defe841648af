"""Samples as they arrive: from a file, a pipe or a microphone. `audio/decoder.py` takes pushed chunks."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from voxkernel.arrays import Samples
from voxkernel.audio.decode import as_clip, clip_name, read_pieces, stretch_of
from voxkernel.audio.headerless import HEAD_BYTES, headerless
from voxkernel.audio.microphone import Microphone, microphone_blocks
from voxkernel.audio.recording import Audio, Clip
from voxkernel.audio.resample import resample, resample_blocks
from voxkernel.audio.sound import Block, check_layout
from voxkernel.errors import BadRequest, NeedsChannel, NoAudio, Unreadable

type Stream = Audio | Microphone

_PIPE_OPTIONS = {"protocol_whitelist": "none", "max_probe_packets": "1", "analyzeduration": "1"}
_READ_BYTES = 1 << 14


def follow(stream: Stream, rate: int, on_open: Callable[[], object] = lambda: None) -> Iterator[Samples]:
    """Consecutive blocks at `rate`. What is live is passed on at once, and may go on for ever.

    `on_open` is called once a microphone is really open.
    """
    if isinstance(stream, Microphone):
        return microphone_blocks(stream, rate, on_open)
    clip = as_clip(stream)
    if _is_live(clip.source):
        return _pipe(clip, rate)
    return (resample(piece.samples, piece.rate, rate) for piece in read_pieces(clip))


def stream_start(stream: Stream) -> float:
    """The time, within its source, of the first sample that `follow` gives."""
    return (isinstance(stream, Clip) and stream.start) or 0.0


def _is_live(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).is_fifo()
    return hasattr(source, "read") and not (hasattr(source, "seekable") and source.seekable())


def _opened(source: Any, name: str) -> AbstractContextManager[Any]:
    try:
        return Path(source).open("rb") if isinstance(source, str | os.PathLike) else nullcontext(source)
    except OSError as error:
        raise BadRequest(f"{name}: cannot open it: {error.strerror}. Check the path.") from error


def _pipe(clip: Clip, rate: int) -> Iterator[Samples]:
    with _opened(clip.source, clip_name(clip)) as file:
        chunks = iter(partial(getattr(file, "read1", file.read), _READ_BYTES), b"")
        yield from decode_chunks(chunks, clip, rate)


def decode_chunks(chunks: Iterator[bytes], clip: Clip, rate: int) -> Iterator[Samples]:
    """The samples in a stream's bytes, wherever those were cut. `clip` says how to read them."""
    name, head = clip_name(clip), b""
    start, end = stretch_of(clip, name)
    while len(head) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        head += chunk
    kind, chunks = headerless(head, name, clip.format, clip.rate), chain([head], chunks)
    frames = kind.frames(chunks, name) if kind else _demuxed(chunks, head, name) if head else iter(())
    position = 0
    for block in _samples(frames, clip.channel, rate, name):
        part = block[max(round(start * rate) - position, 0) : round(min(end * rate - position, len(block)))]
        if len(part):
            yield part
        if (position := position + len(block)) >= end * rate:
            return


class _Trickle:
    """Gives FFmpeg what has arrived, and does not wait to fill its buffer."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._held = filter(None, chunks), memoryview(b"")
        self.stop: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            self._held = self._held or memoryview(b"" if self.stop else next(self._chunks, b""))
        except BaseException as stop:  # PyAV would swallow Ctrl-C, and read on
            self.stop = stop
        data, self._held = self._held[:size], self._held[size:]
        return bytes(data)


def _demuxed(chunks: Iterator[bytes], head: bytes, name: str) -> Iterator[av.AudioFrame]:
    trickle: Any = _Trickle(chunks)
    # A recorder cannot know a WAV's length when it writes the header.
    options = _PIPE_OPTIONS | ({"ignore_length": "1"} if head.startswith(b"RIFF") else {})
    try:
        with av.open(trickle, "r", container_options=options) as container:
            if len(container.streams.audio) > 1:
                raise NeedsChannel(f"{name}: a stream must have one sound track. Give it as a file.")
            yield from container.decode(audio=0) if container.streams.audio else ()
    except av.FFmpegError as error:
        raise Unreadable(
            f"{name}: unreadable: not a stream of audio, or a damaged one. "
            "Send WAV, WebM or Ogg, or raw samples with their --format and --rate."
        ) from error
    finally:
        if trickle.stop:
            raise trickle.stop


def _samples(frames: Iterator[av.AudioFrame], channel: int | None, rate: int, name: str) -> Iterator[Samples]:
    first = next(frames, None)
    if first is None:
        raise NoAudio(f"{name}: no audio: the stream ended before any sound. Check the recorder.")
    check_layout(first.sample_rate, first.layout.nb_channels, name)
    converter = av.AudioResampler("flt")
    floats = (plain for frame in chain([first], frames) for plain in converter.resample(frame))
    blocks = _one_channel((frame.to_ndarray().reshape(frame.samples, -1) for frame in floats), channel, name)
    try:
        yield from (block[:, 0] for block in resample_blocks(blocks, 1, first.sample_rate, rate))
    except ValueError as error:
        raise Unreadable(f"{name}: unreadable: its format changed midway. Start a new stream.") from error


def _one_channel(blocks: Iterator[Any], channel: int | None, name: str) -> Iterator[Block]:
    """From (n, channels) to (n, 1): the chosen channel, or else the loudest so far. They are never mixed."""
    energies = 0.0
    for block in blocks:
        if channel is not None and not 1 <= channel <= block.shape[1]:
            raise BadRequest(f"{name}: there is no channel {channel}; it has {block.shape[1]}.")
        samples = np.nan_to_num(block).clip(-8, 8)  # one bad sample must not deafen it
        energies = energies + np.square(samples, dtype=np.float64).sum(axis=0)
        yield samples[:, [channel - 1 if channel else np.argmax(energies)]]
