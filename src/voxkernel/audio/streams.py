"""Samples as they arrive: from a file, a pipe or a microphone."""

import os
import queue
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from voxkernel.arrays import Samples
from voxkernel.audio.decode import as_clip, clip_name, read_pieces
from voxkernel.audio.recording import Audio, Clip
from voxkernel.audio.resample import resample, resample_blocks
from voxkernel.audio.sound import MAX_RATE, MIN_RATE, Block, check_layout
from voxkernel.errors import BadRequest, MissingExtra, NoAudio, Unreadable

_PIPE_OPTIONS = {"protocol_whitelist": "none", "max_probe_packets": "1", "analyzeduration": "1"}
_BACKLOG_BLOCKS = 300  # of a tenth of a second; if the listener falls further behind, sound is lost
_STALL_SECONDS = 5


@dataclass(frozen=True)
class Microphone:
    device: int | str | None = None  # its number, or part of its name; by default the system's choice


type Stream = Audio | Microphone


def follow(stream: Stream, rate: int) -> Iterator[Samples]:
    """Consecutive blocks at `rate`. What is live is passed on at once, and may go on for ever."""
    if isinstance(stream, Microphone):
        return _microphone(stream, rate)
    clip = as_clip(stream)
    if clip.rate is not None:
        if not MIN_RATE <= clip.rate <= MAX_RATE:
            raise BadRequest(f"The rate is in Hz, from {MIN_RATE} to {MAX_RATE}, not {clip.rate}.")
        return _pipe(clip, rate, raw_rate=clip.rate)
    if _is_live(clip.source):
        return _pipe(clip, rate)
    return (resample(piece.samples, piece.rate, rate) for piece in read_pieces(clip))


def _is_live(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).is_fifo()
    return hasattr(source, "seekable") and not source.seekable()


def _opened(source: Any, name: str) -> AbstractContextManager[Any]:
    try:
        return Path(source).open("rb") if isinstance(source, str | os.PathLike) else nullcontext(source)
    except OSError as error:
        raise BadRequest(f"{name}: cannot open it: {error.strerror}. Check the path.") from error


class _Trickle:
    """Gives FFmpeg what has arrived, and does not wait to fill its buffer."""

    def __init__(self, file: Any) -> None:
        self._head, self._read = file.read(4), getattr(file, "read1", file.read)
        self.is_wav = self._head == b"RIFF"
        self.stop: BaseException | None = None

    def read(self, size: int) -> bytes:
        head, self._head = self._head, b""
        try:
            return b"" if self.stop else bytes(head or self._read(size))
        except (KeyboardInterrupt, SystemExit) as stop:  # PyAV would swallow these, and read on
            self.stop = stop
            return b""


def _pipe(clip: Clip, rate: int, *, raw_rate: int | None = None) -> Iterator[Samples]:
    name = clip_name(clip)
    kind, options = (None, {}) if raw_rate is None else ("s16le", {"sample_rate": str(raw_rate)})
    with _opened(clip.source, name) as file:
        trickle: Any = _Trickle(file)
        if trickle.is_wav and raw_rate is None:
            options["ignore_length"] = "1"  # a recorder cannot know it when it writes the header
        try:
            with av.open(trickle, "r", kind, container_options=_PIPE_OPTIONS | options) as container:
                frames = container.decode(audio=0) if container.streams.audio else iter(())
                yield from _decoded(frames, clip.channel, rate, name)
        except (av.FFmpegError, ValueError) as error:  # ValueError: the format changed in mid-stream
            raise Unreadable(
                f"{name}: unreadable: not a stream of audio, or a damaged one. "
                "Send WAV, or raw 16-bit samples with their --rate."
            ) from error
        finally:
            if trickle.stop:
                raise trickle.stop


def _decoded(frames: Iterator[av.AudioFrame], channel: int | None, rate: int, name: str) -> Iterator[Samples]:
    first = next(frames, None)
    if first is None:
        raise NoAudio(f"{name}: no audio: the stream ended before any sound. Check the recorder.")
    check_layout(first.sample_rate, first.layout.nb_channels, name)
    converter = av.AudioResampler("flt")
    floats = (plain for frame in chain([first], frames) for plain in converter.resample(frame))
    blocks = (_one_channel(frame.to_ndarray().reshape(frame.samples, -1), channel, name) for frame in floats)
    return _resampled(blocks, first.sample_rate, rate)


def _one_channel(block: Any, channel: int | None, name: str) -> Block:
    """From (n, channels) to (n, 1): the chosen channel, or the mean of all."""
    if channel is not None and not 1 <= channel <= block.shape[1]:
        raise BadRequest(f"{name}: there is no channel {channel}; it has {block.shape[1]}.")
    samples = block.mean(axis=1) if channel is None else block[:, channel - 1]
    return np.asarray(np.nan_to_num(samples).clip(-8, 8)[:, None])  # one bad sample must not deafen it


def _resampled(blocks: Iterable[Block], rate: int, to: int) -> Iterator[Samples]:
    return (block[:, 0] for block in resample_blocks(blocks, 1, rate, to))


def _microphone(microphone: Microphone, rate: int) -> Iterator[Samples]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise MissingExtra(
            f"A microphone needs `pip install 'voxkernel[microphone]'` and, on Linux, PortAudio ({error}). "
            "Or pipe a recorder in: arecord -f S16_LE -r 16000 | voxkernel words listen USER -"
        ) from error
    arrived: queue.Queue[Block] = queue.Queue(_BACKLOG_BLOCKS)

    def keep(block: Block, *_: object) -> None:
        with suppress(queue.Full):
            arrived.put_nowait(block.copy())

    try:
        own_rate = int(sounddevice.query_devices(microphone.device, "input")["default_samplerate"])
        with sounddevice.InputStream(own_rate, own_rate // 10, microphone.device, channels=1, callback=keep):
            yield from _resampled(_drained(arrived), own_rate, rate)
    except (sounddevice.PortAudioError, ValueError) as error:
        raise BadRequest(
            f"Cannot open the microphone ({error}). `python -m sounddevice` lists the devices."
        ) from error


def _drained(arrived: queue.Queue[Block]) -> Iterator[Block]:
    try:
        while True:
            yield arrived.get(timeout=_STALL_SECONDS)
    except queue.Empty:
        raise NoAudio("microphone: no audio: it has stopped sending. Check that it is plugged in.") from None
