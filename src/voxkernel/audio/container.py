"""Sound from anything that FFmpeg reads, through PyAV."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer

from voxkernel.audio.headerless import Headerless
from voxkernel.audio.joined import joined_files
from voxkernel.audio.sound import (
    BLOCK_VALUES,
    MIN_RATE,
    Block,
    Sound,
    check_layout,
    check_length,
    longest_seconds,
)
from voxkernel.audio.sources import View
from voxkernel.audio.tracks import side_by_side
from voxkernel.errors import NoAudio, Unreadable

_OPTIONS = {
    "protocol_whitelist": "none",  # a playlist or concat script can open nothing else
    "max_probe_packets": "1",  # or FFmpeg searches a WAV's samples for other codecs, at four times the cost
}
_EXACT_SEEKERS = {"wav", "w64", "aiff", "nistsphere", "flac"}
_LONGEST_PACKET_SECONDS = 20  # a longer one is a gap in the time stamps, and holds no sound
_LONG_SECONDS = 120  # once this much is decoded, the rest is measured before any more is
_RAW_BYTES = 1 << 16
_CONVERT = "Save it as WAV or FLAC; for a shorten-coded mu-law SPHERE file, use sph2pipe."


@contextmanager
def container_sound(view: View, start: float, name: str) -> Iterator[Sound]:
    """Every sound track, as its first frame has it. What is before `start` seconds may be skipped."""
    parts = joined_files(view, name)
    with ExitStack() as stack:
        container = stack.enter_context(_open(parts[0], name))
        if not container.streams.audio:
            raise NoAudio(f"{name}: no audio: the file has no sound track. Record it with a microphone on.")
        if len(container.streams.audio) > 1:
            sound = _all_tracks(parts, len(container.streams.audio), stack, name)
        else:
            jumped = len(parts) == 1 and _jump(container, start, name)
            sound, time = _sound(_frames(container, 0, parts[1:], name), name)
            sound = replace(sound, skipped=round(time * sound.rate) if jumped else 0)
        yield replace(sound, blocks=_within_length(sound, parts, name))


def headerless_sound(view: View, kind: Headerless, start: float, name: str) -> Sound:
    """What is before `start` seconds is skipped, where each sample stands alone."""
    units = view.size // kind.unit_bytes
    check_length(units * kind.unit_samples / kind.rate, kind.rate, 1, name)
    if not units:
        raise NoAudio(f"{name}: no audio: the file is shorter than one sample. Record it again.")
    skipped = int(min(start * kind.rate, units - 1)) if kind.codec.startswith("pcm_") else 0
    chunks = (view.read_at(at, _RAW_BYTES) for at in range(skipped * kind.unit_bytes, view.size, _RAW_BYTES))
    return replace(_sound(kind.frames(chunks, name), name)[0], skipped=skipped)


def _sound(frames: Iterator[av.AudioFrame], name: str) -> tuple[Sound, float]:
    """One track, and the time at which it starts."""
    first = next(frames)
    rate, channels, time = first.sample_rate, first.layout.nb_channels, first.time or 0.0
    check_layout(rate, channels, name)
    return Sound(_blocks(chain([first], frames), first.layout, rate, name), rate, channels), time


def _all_tracks(parts: list[View], count: int, stack: ExitStack, name: str) -> Sound:
    """Each track has a reader of its own, so none waits in memory however the file interleaves them."""
    check_layout(MIN_RATE, count, name)
    tracks, refusals = [], []
    for number in range(count):
        try:
            container = stack.enter_context(_open(parts[0].rewound(), name))
            tracks.append(_sound(_frames(container, number, parts[1:], name), name))
        except (NoAudio, Unreadable) as refusal:  # such as the spatial track beside a phone's ordinary one
            refusals.append(refusal)
    if not tracks:
        raise refusals[0]
    return side_by_side([sound for sound, _ in tracks], [time for _, time in tracks], name)


def _open(view: View, name: str) -> InputContainer:
    file: Any = view
    try:
        return cast(InputContainer, av.open(file, "r", container_options=_OPTIONS))
    except av.FFmpegError as error:
        raise Unreadable(
            f"{name}: unreadable: not an audio file, or one with a damaged or missing header. "
            "Check that it plays, and save it as WAV or FLAC. If it is raw samples, give their "
            "--format and --rate, such as ulaw and 8000, or pcm and 16000."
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


def _packets(container: InputContainer, *tracks: av.AudioStream) -> Iterator[av.Packet[Any]]:
    """The tracks' packets, as far as the file can be followed."""
    try:
        yield from container.demux(*tracks)
    except av.FFmpegError, IndexError:  # PyAV raises IndexError if a stream appears in mid-file
        return


def _later_packets(parts: list[View], track: int, name: str) -> Iterator[av.Packet[Any]]:
    for part in parts:
        with _open(part.rewound(), name) as container:
            if track < len(container.streams.audio):
                yield from _packets(container, container.streams.audio[track])


def _frames(first: InputContainer, track: int, later: list[View], name: str) -> Iterator[av.AudioFrame]:
    """At least one frame of a track, on through the `later` files. Damaged packets are skipped."""
    decoded = damaged = False
    for packet in chain(_packets(first, first.streams.audio[track]), _later_packets(later, track, name)):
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
    if damaged or first.streams.audio[track].codec_context is None:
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


def _within_length(sound: Sound, parts: list[View], name: str) -> Iterator[Block]:
    seconds = 0.0
    for block in sound.blocks:
        before, seconds = seconds, seconds + len(block) / sound.rate
        if before < _LONG_SECONDS <= seconds:
            _check_packets(parts, sound, name)
        check_length(seconds, sound.rate, sound.channels, name)
        yield block


def _check_packets(parts: list[View], sound: Sound, name: str) -> None:
    """Refuse an over-long file without decoding it. A header's length may be missing or false."""
    seconds: defaultdict[int, float] = defaultdict(float)  # by track
    limit = longest_seconds(sound.rate, sound.channels)
    for part in parts:
        with _open(part.rewound(), name) as container:
            ticks = {stream.index: float(stream.time_base or 0) for stream in container.streams.audio}
            for packet in _packets(container, *container.streams.audio):
                track = packet.stream_index
                seconds[track] += min((packet.duration or 0) * ticks[track], _LONGEST_PACKET_SECONDS)
                if seconds[track] > limit:
                    check_length(seconds[track], sound.rate, sound.channels, name)
