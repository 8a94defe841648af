"""Turns in a stream, as they end. A turn cannot be revised, so this errs more than a timeline."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Floats, Samples
from voxkernel.audio.decode import WIDE_RATE
from voxkernel.audio.recording import Recording
from voxkernel.diarization.channels import Channel
from voxkernel.diarization.clustering import label_rows
from voxkernel.diarization.space import TalkerSpace, talker_space, turn_weights
from voxkernel.diarization.spans import PAUSE_FRAMES, Span
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Speech, detect_speech

_HOP = WIDE_RATE // FRAMES_PER_SECOND
# Lengths are in frames.
_STEP, _LOOK = 50, 200  # between two searches for speech, and between two for a change of talker
_LEAST_SPEECH = 40
_SETTLED = 200  # of the next talker's, before a turn counts as ended
_LONGEST = 1600  # a longer turn is given in parts
_SAME_TALKER, _KNOWN_TALKER = 0.0, 7.0  # log likelihood ratios: within the sound held, and to earlier turns
_FEW_ROWS = 8  # so short a turn cannot show much likeness, and goes to the nearest talker if that is likely
_MOST_TALKERS = 200  # then whoever has said least is forgotten


@dataclass(frozen=True, eq=False)
class Heard:
    span: Span  # its frames count from the start of the stream
    speech: Speech
    ended: bool


class Follower:
    """It holds only the sound since the last turn ended, and a mean for each talker."""

    def __init__(self) -> None:
        self._held, self._first = np.zeros(0, np.float32), 0  # and the frame at which that starts
        self._due, self._looked = _STEP, 0  # frames of the stream: the next search, and the last look
        self._space: TalkerSpace | None = None
        self._talkers: dict[int, tuple[float, Floats]] = {}  # a weight and a mean row

    def feed(self, samples: Samples) -> Iterator[Heard]:
        """The turns that end within these samples, at 16 kHz, and now and then the one that goes on."""
        while len(samples):
            part, samples = np.split(samples, [(self._due - self._first) * _HOP - len(self._held)])
            self._held = np.concatenate([self._held, part])
            if len(self._held) == (self._due - self._first) * _HOP:
                now, self._due = self._due, self._due + _STEP
                yield from self._search(now, last=False)

    def finish(self) -> Iterator[Heard]:
        return self._search(self._first + len(self._held) // _HOP, last=True)

    def _search(self, now: int, *, last: bool) -> Iterator[Heard]:
        speech = detect_speech(Recording(self._held, WIDE_RATE, "the stream"))
        quiet = last or not speech.mask[-PAUSE_FRAMES:].any()
        if np.count_nonzero(speech.mask) < _LEAST_SPEECH:
            self._drop(len(speech.mask) - (_LOOK if quiet else _LONGEST))
            self._looked = now
        elif quiet or now >= self._looked + _LOOK:
            self._looked = now
            yield from self._look(speech, quiet)

    def _look(self, speech: Speech, quiet: bool) -> Iterator[Heard]:
        self._space = self._space or talker_space(speech.quality.narrowband)
        channel = Channel(self._space)
        channel.add(0, speech)
        labels = label_rows(self._space, channel.rows, channel.pauses, same=_SAME_TALKER)
        spans, done = channel.spans(labels), 0
        middles = channel.frames[:, channel.frames.shape[1] // 2]
        for start, stop, _ in spans:
            ended = quiet or stop <= spans[-1].stop - _SETTLED or len(speech.mask) - start >= _LONGEST
            if len(rows := channel.rows[(start <= middles) & (middles < stop)]):
                talker = self._talker(self._space, rows, learn=ended)
                span = Span(self._first + start, self._first + stop, talker)
                yield Heard(span, speech.cut(start, stop), ended)
            if not ended:
                break
            done = stop
        self._drop(done)

    def _talker(self, space: TalkerSpace, rows: Floats, *, learn: bool) -> int:
        talker = max(self._talkers, default=-1) + 1  # somebody new
        if self._talkers:
            weights, means = map(np.array, zip(*self._talkers.values(), strict=True))
            likeness = space.likeness(rows, weights, means)
            if likeness.max() > _KNOWN_TALKER * (len(rows) >= _FEW_ROWS):
                talker = list(self._talkers)[likeness.argmax()]
        if learn:
            if talker not in self._talkers and len(self._talkers) >= _MOST_TALKERS:
                del self._talkers[min(self._talkers, key=lambda each: self._talkers[each][0])]
            added, (weight, mean) = turn_weights(np.array([len(rows)]))[0], self._talkers.get(talker, (0, 0))
            self._talkers[talker] = (
                weight + added,
                mean + (rows.mean(axis=0) - mean) * added / (weight + added),
            )
        return talker

    def _drop(self, frames: int) -> None:
        frames = min(max(frames, 0), len(self._held) // _HOP)
        self._held, self._first = self._held[frames * _HOP :], self._first + frames
