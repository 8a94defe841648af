"""Sound from anything that FFmpeg reads, through PyAV."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer

from voxkernel.audio.sound import BLOCK_VALUES, Block, Sound, check_layout, check_length, longest_seconds
from voxkernel.audio.sources import View
from voxkernel.errors import NoAudio, Unreadable

_OPTIONS = {
    "protocol_whitelist": "none",  # a playlist or concat script can open nothing else
    "max_probe_packets": "1",  # or FFmpeg searches a WAV's samples for other codecs, at four times the cost
}
_EXACT_SEEKERS = {"wav", "w64", "aiff", "nistsphere", "flac"}
_LONGEST_PACKET_SECONDS = 20  # a longer one is a gap in the time stamps, and holds no sound
_LONG_SECONDS = 120  # once this much is decoded, the rest is measured before any more is
_CONVERT = "Save it as WAV or FLAC; for a shorten-coded mu-law SPHERE file, use sph2pipe."


@contextmanager
def container_sound(view: View, start: float, name: str) -> Iterator[Sound]:
    """The first sound track, as its first frame has it. What comes before `start` seconds may be skipped."""
    with _open(view, name) as container:
        if not container.streams.audio:
            raise NoAudio(f"{name}: no audio: the file has no sound track. Record it with a microphone on.")
        jumped = _jump(container, start, name)
        frames = _frames(container, name)
        first = next(frames)
        rate, channels = first.sample_rate, first.layout.nb_channels
        check_layout(rate, channels, name)
        skipped = round((first.time or 0) * rate) if jumped else 0
        blocks = _blocks(chain([first], frames), first.layout, rate, name)
        yield Sound(_within_length(blocks, view, rate, name), rate, channels, skipped)


def _open(view: View, name: str) -> InputContainer:
    file: Any = view
    try:
        return cast(InputContainer, av.open(file, "r", container_options=_OPTIONS))
    except av.FFmpegError as error:
        raise Unreadable(
            f"{name}: unreadable: not an audio file, or one with a damaged or missing header. "
            "Check that it plays, and save it as WAV or FLAC; give raw samples as an array with their rate."
        ) from error


def _jump(container: InputContainer, start: float, name: str) -> bool:
    """Seek to just before `start` in PCM or FLAC, where that is exact, so that a late segment is cheap."""
    stream = container.streams.audio[0]
    if not start or container.format.name not in _EXACT_SEEKERS or stream.codec_context is None:
        return False
    tick = stream.time_base
    if not stream.name.startswith(("pcm_", "flac")) or not tick or start >= (stream.duration or 0) * tick:
        return False
    try:
        container.seek(int(start / tick), stream=stream)
    except av.FFmpegError as error:
        raise Unreadable(
            f"{name}: unreadable: damaged before {start:g} s. Copy or export it again."
        ) from error
    return True


def _packets(container: InputContainer) -> Iterator[av.Packet[Any]]:
    """The sound track's packets, as far as the file can be followed."""
    try:
        yield from container.demux(container.streams.audio[0])
    except av.FFmpegError, IndexError:  # PyAV raises IndexError if a stream appears in mid-file
        return


def _frames(container: InputContainer, name: str) -> Iterator[av.AudioFrame]:
    """At least one frame. Damaged packets are skipped."""
    decoded = damaged = False
    for packet in _packets(container):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damaged = True
            continue
        for frame in frames:
            decoded = True
            yield frame
    if decoded:
        return
    if damaged or container.streams.audio[0].codec_context is None:
        raise Unreadable(f"{name}: unreadable: the sound is damaged, or its coding is unknown. {_CONVERT}")
    raise NoAudio(f"{name}: no audio: the file has a header but no samples. Record it again.")


def _blocks(frames: Iterable[av.AudioFrame], layout: av.AudioLayout, rate: int, name: str) -> Iterator[Block]:
    """Interleaved floats in one layout and rate, though files joined end to end change both midway."""
    channels = layout.nb_channels
    for (_, run_rate, run_channels), run in groupby(frames, _shape):
        check_layout(run_rate, run_channels, name)
        length = BLOCK_VALUES * min(run_rate, rate) // (rate * max(run_channels, channels))
        converter = av.AudioResampler("flt", layout, rate)
        for joined in chain(_joined(run, length), [None]):
            for frame in converter.resample(joined):
                yield np.asarray(frame.to_ndarray(), np.float32).reshape(-1, channels)


def _shape(frame: av.AudioFrame) -> tuple[tuple[str, str], int, int]:
    layout = frame.layout
    return (frame.format.name, layout.name), frame.sample_rate, layout.nb_channels


def _joined(frames: Iterable[av.AudioFrame], length: int) -> Iterator[av.AudioFrame | None]:
    """Codecs give 20 ms at a time; everything after this is cheaper on long frames."""
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # or the queue refuses a gap in the time stamps
        fifo.write(frame)
        if fifo.samples >= length:
            yield fifo.read()
    if fifo.samples:
        yield fifo.read()


def _within_length(blocks: Iterable[Block], view: View, rate: int, name: str) -> Iterator[Block]:
    seconds = 0.0
    for block in blocks:
        before, seconds = seconds, seconds + len(block) / rate
        if before < _LONG_SECONDS <= seconds:
            _check_packets(view.rewound(), rate, block.shape[1], name)
        check_length(seconds, rate, block.shape[1], name)
        yield block


def _check_packets(view: View, rate: int, channels: int, name: str) -> None:
    """Refuse an over-long file without decoding it. A header's length may be missing or false."""
    with _open(view, name) as container:
        tick = float(container.streams.audio[0].time_base or 0)
        seconds, limit = 0.0, longest_seconds(rate, channels)
        for packet in _packets(container):
            seconds += min((packet.duration or 0) * tick, _LONGEST_PACKET_SECONDS)
            if seconds > limit:
                break
    check_length(seconds, rate, channels, name)
