"""The one way in: any audio becomes one talker's samples at 16 or 8 kHz."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Samples
from voxkernel.audio.channels import ChannelPicker, distinct_channels
from voxkernel.audio.container import container_sound, headerless_sound
from voxkernel.audio.headerless import HEAD_BYTES, format_by_suffix, headerless
from voxkernel.audio.recording import Audio, Clip, Recording
from voxkernel.audio.resample import resample_blocks
from voxkernel.audio.sound import Block, Sound, finite, unclipped
from voxkernel.audio.sources import array_sound, open_view
from voxkernel.errors import BadRequest, NoAudio, TooLarge, UnusableAudio

WIDE_RATE = 16_000
NARROW_RATE = 8_000
PIECE_SECONDS = 300  # the last piece may be a fifth longer
_PIECE_CHANNELS = 4  # with more channels than this, pieces are shorter in proportion
_VALUES_PER_SECOND = 2 * 48_000  # denser audio costs more to decode, and counts as longer


def as_clip(audio: Audio, channel: int | None = None) -> Clip:
    """Any audio as a Clip. `channel` applies unless the clip names its own."""
    if isinstance(audio, Recording):
        pair = audio.other_side is not None
        samples = audio.samples if audio.other_side is None else np.stack([audio.samples, audio.other_side])
        return Clip(
            (samples, audio.rate),
            channel=1 if pair else None,
            condition=audio.condition,
            sex=audio.sex,
            name=audio.source,
        )
    if not isinstance(audio, Clip):
        return Clip(audio, channel)
    return replace(audio, channel=channel) if audio.channel is None else audio


def clip_name(clip: Clip) -> str:
    """What messages call the clip."""
    if clip.name:
        return clip.name
    if isinstance(clip.source, str | os.PathLike):
        return os.fspath(clip.source)
    name = getattr(clip.source, "name", None)
    return name if isinstance(name, str) else "audio"


def stored_layout(clip: Clip) -> tuple[int, int]:
    """The sample rate of the file itself, and how many channels it has."""
    with _open_sound(clip, 0, clip_name(clip)) as sound:
        return sound.rate, sound.channels


def read_audio(audio: Audio) -> Recording:
    """The whole recording in memory. For audio of any length, use `read_pieces`."""
    first, *rest = pieces = list(read_pieces(audio))
    if not rest:
        return first
    sides = [piece.other_side for piece in pieces if piece.other_side is not None]
    samples = np.concatenate([piece.samples for piece in pieces])
    return replace(first, samples=samples, other_side=np.concatenate(sides) if sides else None)


@contextmanager
def rereadable(audio: Audio) -> Iterator[Audio]:
    """The audio in a form that can be read several times, even if it is a pipe."""
    clip = as_clip(audio)
    if isinstance(clip.source, tuple):
        yield audio
        return
    with open_view(clip.source, clip_name(clip)) as view:
        format = clip.format or format_by_suffix(_file_name(clip))
        yield replace(clip, source=view.file, name=clip_name(clip), format=format)


@contextmanager
def as_pair(first: Audio, second: Audio) -> Iterator[Sequence[Audio]]:
    """Two recordings to compare. If one channel is chosen for both, one of them may be mono."""
    channel = as_clip(first).channel
    if channel in (None, 1) or channel != as_clip(second).channel:
        yield first, second
        return
    with rereadable(first) as one, rereadable(second) as other:
        clips = [as_clip(one), as_clip(other)]
        counts = [stored_layout(clip)[1] for clip in clips]
        if counts.count(1) == 1:
            clips[counts.index(1)] = replace(clips[counts.index(1)], channel=None)
        yield clips


def read_pieces(audio: Audio, *, allow_clipping: bool = False) -> Iterator[Recording]:
    """One or more consecutive mono pieces of at most six minutes, in constant memory.

    They are at 16 kHz, or at 8 kHz if the source's rate is no higher. A refusal may follow earlier pieces.
    """
    clip = as_clip(audio)
    picker = ChannelPicker(clip_name(clip))
    for piece in _pieces(clip, allow_clipping=allow_clipping):
        at = 0 if clip.channel else picker.pick(piece.sides, piece.rate, piece.tracks)
        yield _recording(clip, piece, at, paired=clip.channel is not None)


def read_channels(audio: Audio) -> Iterator[dict[int, Recording]]:
    """As `read_pieces`, but with a piece for every channel that has a sound of its own, by its number from 1.

    Channels that hold the same sound count once, and silent ones are left out unless all are silent. That is
    judged afresh for each piece. A clip that names its channel gives that one alone.
    """
    clip = as_clip(audio)
    distinct: list[int] = []
    for piece in _pieces(clip):
        if clip.channel:
            yield {clip.channel: _recording(clip, piece, 0, paired=True)}
        else:
            distinct = distinct_channels(piece.sides, piece.rate, earlier=distinct)
            yield {at + 1: _recording(clip, piece, at, paired=len(distinct) > 1) for at in distinct}


class _Piece(NamedTuple):
    sides: list[Samples]  # of the channels that are kept
    rate: int
    tracks: tuple[int, ...]


def _pieces(clip: Clip, *, allow_clipping: bool = False) -> Iterator[_Piece]:
    name = clip_name(clip)
    start, end = stretch_of(clip, name)
    with _open_sound(clip, start, name) as sound:
        rate = NARROW_RATE if sound.rate <= NARROW_RATE else WIDE_RATE
        kept = _kept_channels(clip.channel, sound.channels, name)
        blocks = _excerpt(sound, start, end, name)
        if clip.channel is not None:
            blocks = (block[:, kept] for block in blocks)
        blocks = finite(blocks, name)
        if not allow_clipping:
            blocks = unclipped(blocks, name, talker=slice(None if clip.channel is None else 1))
        blocks = resample_blocks(blocks, len(kept), sound.rate, rate)
        length = PIECE_SECONDS * rate * _PIECE_CHANNELS // max(len(kept), _PIECE_CHANNELS)
        for piece in _cut(blocks, length, name):
            yield _Piece([_centred(side) for side in piece.T], rate, sound.tracks)


def _recording(clip: Clip, piece: _Piece, at: int, *, paired: bool) -> Recording:
    other_side = piece.sides[1 - at] if paired and len(piece.sides) == 2 else None
    return Recording(piece.sides[at], piece.rate, clip_name(clip), other_side, clip.condition, clip.sex)


@contextmanager
def _open_sound(clip: Clip, start: float, name: str) -> Iterator[Sound]:
    if isinstance(clip.source, tuple):
        yield array_sound(clip.source, name)
        return
    with open_view(clip.source, name) as view:
        if kind := headerless(view.read_at(0, HEAD_BYTES), _file_name(clip), clip.format, clip.rate):
            yield headerless_sound(view, kind, start, name)
        else:
            with container_sound(view, start, name) as sound:
                yield sound


def _file_name(clip: Clip) -> str:
    """The name whose suffix counts: a path's own, though a list may call the clip something else."""
    return os.fspath(clip.source) if isinstance(clip.source, str | os.PathLike) else clip_name(clip)


def _kept_channels(channel: int | None, channels: int, name: str) -> list[int]:
    """All of them; or the chosen one, followed by the other side if there are two."""
    if channel is None:
        return list(range(channels))
    if not isinstance(channel, Integral) or not 1 <= channel <= channels:
        raise BadRequest(
            f"{name}: there is no channel {channel!r}; it has {channels}. "
            "Channels count from 1: left, or side A of a call, is 1; right, or side B, is 2."
        )
    return [channel - 1, 2 - channel] if channels == 2 else [channel - 1]


def stretch_of(clip: Clip, name: str) -> tuple[float, float]:
    """The checked start and end, in seconds."""
    start, end = clip.start or 0.0, math.inf if clip.end is None else clip.end
    if not 0 <= start < end:
        raise BadRequest(f"{name}: cannot take {start:g} s to {end:g} s. Start at 0 or later, and end later.")
    return start, end


def _excerpt(sound: Sound, start: float, end: float, name: str) -> Iterator[Block]:
    first = round(start * sound.rate)
    last = round(end * sound.rate) if math.isfinite(end) else 2**63
    position = sound.skipped
    for block in sound.blocks:
        part = block[max(first - position, 0) : last - position]
        position += len(block)
        if len(part):
            yield part
        if position >= last:
            return
    if position <= first:
        raise NoAudio(
            f"{name}: no audio from {start:g} s on: it ends at {position / sound.rate:.2f} s. "
            "Check the times, which are in seconds."
        )


def _cut(blocks: Iterable[Block], length: int, name: str) -> Iterator[Block]:
    """Pieces of `length` samples. A short tail stays with the piece before it."""
    held: list[Block] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > length + length // 5:
            joined = np.concatenate(held)
            held, count = [joined[length:].copy()], count - length
            yield joined[:length]
    if not count:
        raise NoAudio(f"{name}: no audio: there are no samples to use. Record it again.")
    yield held[0] if len(held) == 1 else np.concatenate(held)


def _centred(samples: Samples) -> Samples:
    """A contiguous copy, less any offset that is large enough to be a fault of the recorder."""
    offset = samples.mean()
    return samples - offset if abs(offset) > 0.01 else samples.copy()


def check_total_length(clips: Iterable[Clip], seconds: float) -> None:
    """Refuse seekable files that hold more than `seconds` together. Nothing past the limit is decoded."""
    total = 0.0
    for clip in clips:
        for length in _block_seconds(clip):
            total += length
            if total > seconds:
                raise TooLarge(
                    f"{clip_name(clip)}: too long: one call takes {seconds:g} s of audio, or less if it is "
                    "denser than 48 kHz stereo. Cut out the part that you need; a minute of speech is plenty."
                )


def _block_seconds(clip: Clip) -> Iterator[float]:
    """A header's length may be missing or false. A file's other faults are for its real reader to name."""
    with suppress(UnusableAudio), _open_sound(clip, 0, clip_name(clip)) as sound:
        for block in sound.blocks:
            yield max(len(block) / sound.rate, block.size / _VALUES_PER_SECOND)
