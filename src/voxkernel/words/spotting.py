"""The commands in a stream of any length, which is cut at its pauses in constant memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Floats, Frames, Indices, Samples
from voxkernel.errors import BadRequest
from voxkernel.frontend import spectrum
from voxkernel.frontend.endpoints import locate, mel_powers
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS
from voxkernel.words.recognizer import Recognizer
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


class _Tick(NamedTuple):
    power: Frames  # (_TICK_FRAMES, B)
    samples: Samples


def segments(
    blocks: Iterable[Samples], bands: FrontEnd, *, pause: float, longest: float
) -> Iterator[Segment]:
    """Each sound between pauses, as soon as its pause is over. Talk (above `longest` seconds) is skipped."""
    window = _Window(bands, round(pause * _TICKS_A_SECOND), round(longest * _TICKS_A_SECOND))
    for tick in _ticks(blocks, bands):
        yield from window.push(tick)
    yield from window.finish()


class _Window:
    """The ticks since the last segment. All are judged afresh each time, as the background becomes known."""

    def __init__(self, bands: FrontEnd, pause: int, longest: int) -> None:
        self._bands, self._pause, self._longest = bands, max(pause, 1), longest
        # Room enough that what is left of long talk is still too long for a word.
        self._held: deque[_Tick] = deque(maxlen=longest + 2 * self._pause + _MARGIN_TICKS)
        self._levels = np.zeros((max(_FLOOR_TICKS, self._held.maxlen or 0), _ZONES))  # the newest is last
        self._count = self._done = 0  # ticks so far, and up to the last cut

    def push(self, tick: _Tick) -> Iterator[Segment]:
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
        found = locate(power, samples, self._bands.rate)
        times_ms = (first_frame + np.flatnonzero(found.mask)) * spectrum.SHIFT_MS
        start, end = int(times_ms[0]), int(times_ms[-1]) + spectrum.FRAME_MS
        return Segment(start / 1000, end / 1000, WordSound.of(found))


def _ticks(blocks: Iterable[Samples], bands: FrontEnd) -> Iterator[_Tick]:
    """However the samples are divided into blocks."""
    waiting, length = np.zeros(0, np.float32), bands.rate // _TICKS_A_SECOND
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        if count := spectrum.count_frames(len(waiting), bands.rate) // _TICK_FRAMES:
            power = mel_powers(waiting, bands)[: count * _TICK_FRAMES]
            yield from map(
                _Tick, np.split(power, count), np.split(waiting[: count * length], count), strict=False
            )
            waiting = waiting[count * length :]


_SLOWEST = 4  # times the longest take, plus _INNER_PAUSES: a longer sound is talk
_INNER_PAUSES = 3


@dataclass(frozen=True)
class Command:
    word: str
    confidence: float
    start: float  # seconds into the stream
    end: float


@dataclass(frozen=True, kw_only=True)
class Listening:
    pause: float = PAUSE_SECONDS  # so much quiet ends a word
    min_confidence: float = MIN_CONFIDENCE
    guard: str | None = None  # a taught word that lets one command through, and is not one itself
    guard_seconds: float = GUARD_SECONDS  # the command must start within this time

    def __post_init__(self) -> None:
        if not 0.1 <= self.pause <= 10:
            raise BadRequest(f"The pause is in seconds, from 0.1 to 10, not {self.pause}.")
        if not self.guard_seconds > self.pause and self.guard is not None:
            raise BadRequest(f"The guard's time must be longer than the pause, which is {self.pause} s.")


def commands(recognizer: Recognizer, blocks: Iterable[Samples], listening: Listening) -> Iterator[Command]:
    """Each command as soon as the pause after it is over."""
    vocabulary = recognizer.vocabulary
    longest = (
        _SLOWEST * max(take.sound.seconds for take in vocabulary.takes) + _INNER_PAUSES * listening.pause
    )
    open_until = -1.0
    for segment in segments(blocks, vocabulary.bands, pause=listening.pause, longest=longest):
        (best,) = recognizer.rank(segment.sound)
        if best.confidence < listening.min_confidence:
            continue
        if best.word == listening.guard:
            open_until = segment.end + listening.guard_seconds
        elif listening.guard is None or segment.start <= open_until:
            open_until = -1.0
            yield Command(best.word, best.confidence, segment.start, segment.end)
