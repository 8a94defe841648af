"""A stream of any length, cut at its pauses in constant memory."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Floats, Frames, Indices, Samples
from voxkernel.frontend import spectrum
from voxkernel.frontend.endpoints import mel_powers
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.words.finding import word_in
from voxkernel.words.sounds import WordSound

_TICK_FRAMES = 10  # sound and pause are told apart a tenth of a second at a time
_TICKS_A_SECOND = 10
_MARGIN_TICKS = 4  # of background on each side, from which its noise is measured
_FLOOR_TICKS = 150  # the background is the level of the quieter of so many
_FLOOR_QUANTILE = 0.15
_ZONES = 4  # of neighbouring bands: a hiss shows in one even if a hum fills another
_ABOVE_FLOOR = 6.0
_BELOW_PEAK = 10**-3.3
_LEAST_POWER = 1e-7  # about the noise of 16-bit audio


@dataclass(frozen=True, eq=False)
class Segment:
    start: float  # seconds into the stream
    end: float
    sound: WordSound
    samples: Samples  # with a little of the background on each side


class _Tick(NamedTuple):
    power: Frames  # (_TICK_FRAMES, B)
    samples: Samples


class Segmenter:
    """Gives each sound between pauses once its pause is over. Talk (above `longest` seconds) is skipped.

    It holds the ticks since the last segment. All are judged afresh as the background becomes known.
    """

    def __init__(self, bands: FrontEnd, *, pause: float, longest: float) -> None:
        self._bands, self._waiting = bands, np.zeros(0, np.float32)
        self._pause, self._longest = max(round(pause * _TICKS_A_SECOND), 1), round(longest * _TICKS_A_SECOND)
        self._skipped = 0.0
        # Room enough that what is left of long talk is still too long for a word.
        self._held: deque[_Tick] = deque(maxlen=self._longest + 2 * self._pause + _MARGIN_TICKS)
        self._levels = np.zeros((max(_FLOOR_TICKS, self._held.maxlen or 0), _ZONES))  # the newest is last
        self._count = self._done = 0  # ticks so far, and up to the last cut

    def feed(self, samples: Samples) -> Iterator[Segment]:
        """The result is the same however the samples are divided into blocks."""
        waiting, rate = np.concatenate([self._waiting, samples]), self._bands.rate
        count, length = spectrum.count_frames(len(waiting), rate) // _TICK_FRAMES, rate // _TICKS_A_SECOND
        self._waiting = waiting[count * length :]
        if count:
            power = mel_powers(waiting, self._bands)[: count * _TICK_FRAMES]
            ticks = np.split(power, count), np.split(waiting[: count * length], count)
            for tick in map(_Tick, *ticks, strict=True):
                yield from self._push(tick)

    def skip(self, seconds: float) -> None:
        """So much of the stream will not be fed; later times count it all the same."""
        self._skipped += seconds

    def _push(self, tick: _Tick) -> Iterator[Segment]:
        self._held.append(tick)
        self._count += 1
        self._levels[:-1] = self._levels[1:]
        self._levels[-1] = tick.power.mean(axis=0).reshape(_ZONES, -1).mean(axis=1)
        loud = self._loud()
        if len(loud) and len(self._held) - 1 - loud[-1] >= self._pause:
            yield from self._cut(loud)

    def finish(self) -> Iterator[Segment]:
        if self._held and len(loud := self._loud()):
            yield from self._cut(loud)

    def _loud(self) -> Indices:
        """The held ticks that have sound."""
        past = self._levels[-min(self._count, _FLOOR_TICKS) :]
        rank = int(_FLOOR_QUANTILE * len(past))
        floor = np.partition(past, rank, axis=0)[rank] + _LEAST_POWER
        above: Floats = np.maximum(self._levels[-len(self._held) :] - _ABOVE_FLOOR * floor, 0).sum(axis=1)
        above[: max(len(above) - (self._count - self._done), 0)] = 0  # a word's fading echo is no new sound
        return np.flatnonzero(above > _BELOW_PEAK * above.max())

    def _cut(self, loud: Indices) -> Iterator[Segment]:
        """Usually one segment; more if earlier pauses have only now come to light."""
        held = list(self._held)
        for run in np.split(loud, np.flatnonzero(np.diff(loud) > self._pause) + 1):
            if run[-1] - run[0] < self._longest:
                first = max(run[0] - _MARGIN_TICKS, 0)
                ticks = held[first : run[-1] + 1 + min(_MARGIN_TICKS, self._pause)]
                yield self._segment(ticks, (self._count - len(held) + first) * _TICK_FRAMES)
        self._done = self._count
        for _ in range(loud[-1] + 1):
            self._held.popleft()

    def _segment(self, ticks: list[_Tick], first_frame: int) -> Segment:
        power, samples = (np.concatenate(column) for column in zip(*ticks, strict=True))
        sound = word_in(power, samples, self._bands.rate)
        first, last = (int(first_frame + frame) * spectrum.SHIFT_MS for frame in sound.frame_numbers[[0, -1]])
        start, end = (round(self._skipped + ms / 1000, 3) for ms in (first, last + spectrum.FRAME_MS))
        return Segment(start, end, sound, samples)
