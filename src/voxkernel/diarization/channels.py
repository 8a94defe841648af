"""The first pass over a recording: where each channel has speech, and its track. No audio is kept."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from voxkernel.arrays import Floats, Indices, Mask
from voxkernel.audio.decode import read_channels
from voxkernel.audio.recording import Audio, Recording
from voxkernel.diarization.space import TalkerSpace, talker_space
from voxkernel.diarization.spans import Span, spans_of
from voxkernel.diarization.tracks import ROW_FRAMES
from voxkernel.frontend.runs import bridge, drop_short
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Quality, Speech, detect_speech

_BLOCK_SECONDS = 30  # speech is found in blocks, so that a loud talker does not hide a quiet one elsewhere
_LEAST_FRAMES = 30  # of speech in a block
_CROSSTALK = 0.05  # a channel with less than this share of another's power, each by its own peak, may echo it
_SOUNDING = 0.003  # of a channel's peak power
_LEVEL_FRAMES = 30


@dataclass(eq=False)
class Channel:
    """One channel's speech. Frames count from the start of the recording."""

    space: TalkerSpace
    blocks: dict[int, tuple[Mask, Quality]] = field(default_factory=dict)  # by their first frame
    _tracks: list[Floats] = field(default_factory=list)
    _frames: list[Indices] = field(default_factory=list)

    def add(self, first: int, speech: Speech) -> None:
        self.blocks[first] = speech.mask, speech.quality
        self._tracks.append(self.space.track(speech))
        spoken = first + np.flatnonzero(speech.mask)
        self._frames.append(np.pad(spoken, (0, -len(spoken) % ROW_FRAMES), "edge").reshape(-1, ROW_FRAMES))

    @cached_property
    def rows(self) -> Floats:
        return np.concatenate(self._tracks)

    @cached_property
    def frames(self) -> Indices:
        """Those that each row describes (rows, ROW_FRAMES)."""
        return np.concatenate(self._frames)

    @property
    def pauses(self) -> Indices:
        """The longest pause within half a row of each row's start."""
        gaps = np.diff(self.frames.ravel(), prepend=self.frames[0, 0]) - 1
        return np.asarray(np.roll(gaps, ROW_FRAMES // 2).reshape(-1, ROW_FRAMES).max(axis=1).clip(0))

    def spans(self, labels: Indices) -> list[Span]:
        last = max(self.blocks)
        return spans_of(self.frames, labels, last + len(self.blocks[last][0]))


def survey(audio: Audio) -> dict[int, Channel]:
    """The channels that have speech, by their numbers."""
    channels: dict[int, Channel] = {}
    for number, first, recording, echoes in blocks_of(audio):
        speech = detect_speech(recording)
        mask = speech.mask & ~echoes[: len(speech.mask)]
        if (frames := np.count_nonzero(mask)) >= _LEAST_FRAMES:
            speech = Speech(recording, mask, replace(speech.quality, seconds=frames / FRAMES_PER_SECOND))
            if number not in channels:
                channels[number] = Channel(talker_space(speech.quality.narrowband))
            channels[number].add(first, speech)
    return channels


def blocks_of(audio: Audio) -> Iterator[tuple[int, int, Recording, Mask]]:
    """Each block's channel, first frame and samples, and the frames in which it echoes another channel."""
    passed = 0
    for sides in read_channels(audio):
        for number, echoes in _echoes(sides).items():
            side = sides[number]
            hop, count = side.rate // FRAMES_PER_SECOND, max(round(side.seconds / _BLOCK_SECONDS), 1)
            for block in range(count):
                first, stop = (len(echoes) * at // count for at in (block, block + 1))
                part = replace(side, samples=side.samples[first * hop : stop * hop], other_side=None)
                yield number, passed + first, part, echoes[first:stop]
        passed += len(echoes)


def _echoes(sides: Mapping[int, Recording]) -> dict[int, Mask]:
    levels = {number: _levels(side) for number, side in sides.items()}
    echoes = {number: np.zeros(len(own), bool) for number, own in levels.items()}
    for number, other in permutations(levels, 2):
        echoes[number] |= _echo(levels[number], levels[other])
    return echoes


def _echo(own: Floats, other: Floats) -> Mask:
    """Where `own` is far weaker, if it rises and falls with `other` there. A quiet talker does not."""
    weak = own < _CROSSTALK * other
    telling = (own < _CROSSTALK) & (other > _SOUNDING) & (own > 0)
    if telling.sum() < _LEVEL_FRAMES:
        return np.zeros_like(weak)
    heard, source = np.log(own[telling]), np.log(other[telling])
    if np.var(heard - source) >= np.var(heard):
        return np.zeros_like(weak)
    return bridge(drop_short(weak, _LEVEL_FRAMES), _LEVEL_FRAMES)


def _levels(side: Recording) -> Floats:
    """The smoothed power of each frame, as a share of the channel's loudest."""
    hop = side.rate // FRAMES_PER_SECOND
    frames = np.pad(side.samples, (0, -len(side.samples) % hop)).reshape(-1, hop)
    power = np.convolve(np.vecdot(frames, frames), np.hanning(_LEVEL_FRAMES))[_LEVEL_FRAMES // 2 :]
    return np.asarray(power[: len(frames)] / (np.quantile(power, 0.995) + 1e-20))
