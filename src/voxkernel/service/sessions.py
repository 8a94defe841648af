"""A live verification: audio comes in chunks, and the decision as soon as the evidence allows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from voxkernel.arrays import Samples
from voxkernel.audio.decode import WIDE_RATE
from voxkernel.audio.decoder import Decoder
from voxkernel.audio.recording import Recording
from voxkernel.audio.sound import MAX_HOURS
from voxkernel.diarization.watching import Watch
from voxkernel.errors import TooLarge
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Speech, detect_speech
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service.attempts import Attempt
from voxkernel.service.decisions import Decision

LONGEST_SECONDS = 60  # of audio; the attempt then ends, with the speech that it has
PAUSE_SECONDS = 2.0  # after a pass-phrase or the words of a challenge
_LEAD_SECONDS = 3  # kept of the quiet before the first word
_CHECK_SECONDS = 0.3, 1.0  # the least and the most between two searches for speech


@dataclass(frozen=True, kw_only=True)
class State:
    """Where a session stands. True only while its talker is accepted."""

    event: Literal["need_more_speech", "accepted", "rejected", "talker_changed"]
    seconds: float = 0.0  # of audio, when this came about
    speech_seconds: float = 0.0
    decision: Decision | None = None  # with "accepted" and "rejected"

    def __bool__(self) -> bool:
        return self.event == "accepted"

    def __str__(self) -> str:
        if self.event == "talker_changed":
            return f"Somebody else is speaking, at {self.seconds:.0f} s."
        if self.decision is None:
            return f"Need more speech: {self.speech_seconds:.1f} s so far."
        return str(self.decision)


class Session:
    """One attempt, for one thread at a time. How the audio is cut into chunks changes nothing.

    Close it, or use `with`. Whatever raises an error ends it, and leaves its state false.
    """

    def __init__(self, attempt: Attempt, decoder: Decoder, *, watch: bool) -> None:
        self.state = State(event="need_more_speech")
        self.done = False  # True once no more audio can change the state
        self._attempt, self._decoder, self._wants_watch = attempt, decoder, watch
        self._watch: Watch | None = None
        self._held: list[Samples] = []
        self._heard, self._next_check = 0, WIDE_RATE  # in samples

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def feed(self, chunk: bytes) -> State:
        """Take the stream's next bytes, and give the state after them."""
        for _ in self.hear(self._decoder.feed(chunk)):
            pass
        return self.state

    def finish(self) -> State:
        """The stream has ended: decide, if that is still to do. Too little speech raises UnusableAudio."""
        for _ in self.follow(self._decoder.finish() if self._decoder.started else ()):
            pass
        return self.state

    def follow(self, blocks: Iterable[Samples]) -> Iterator[State]:
        """`hear`, and then `finish`."""
        yield from self.hear(blocks)
        if not self.done and not self._watch:
            with self._ending_on_failure():
                self._decided(self._attempt.conclude(self._recording()), None)
            yield self.state
        self.close()

    def close(self) -> None:
        """Give up. It counts as a rejection if any speech was judged."""
        self.done, self._held = True, []
        self._decoder.close()
        self._attempt.abandon()

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.state = State(event="rejected" if self.state else self.state.event, seconds=self._seconds)
            self.close()
            raise

    def hear(self, blocks: Iterable[Samples]) -> Iterator[State]:
        """Each new state while hearing these samples, at 16 kHz. They are taken as the states are read."""
        with self._ending_on_failure():
            for block in () if self.done else blocks:
                while len(block):
                    part, block = np.split(block, [self._next_check - self._heard])
                    self._held.append(part)
                    self._heard += len(part)
                    if self._heard == self._next_check and self._check():
                        yield self.state
                    if self.done:
                        return

    @one_blas_thread
    def _check(self) -> bool:
        """Whether the state has changed."""
        before = self.state
        wait = self._keep_watch(self._watch) if self._watch else self._look()
        self._next_check += round(wait * WIDE_RATE)
        if self.done:
            self.close()
        return self.state is not before

    def _look(self) -> float:
        """The seconds until the next check."""
        speech, wanted = detect_speech(self._recording()), self._attempt.speech_wanted
        seconds = speech.quality.seconds
        paused = seconds and not speech.mask[-round(PAUSE_SECONDS * FRAMES_PER_SECOND) :].any()
        if self._seconds >= LONGEST_SECONDS or (paused and self._attempt.ends_at_pause):
            self._decided(self._attempt.conclude(speech.recording), speech)
        elif wanted and seconds >= wanted and (decision := self._attempt.look(speech)) is not None:
            self._decided(decision, speech)
        elif not seconds:
            self._held = [speech.recording.samples[-_LEAD_SECONDS * WIDE_RATE :]]
        elif seconds != self.state.speech_seconds:
            self.state = replace(self.state, seconds=self._seconds, speech_seconds=seconds)
        if self._watch:
            return Watch.BLOCK_SECONDS
        return float(np.clip((self._attempt.speech_wanted or 0) - seconds, *_CHECK_SECONDS))

    def _decided(self, decision: Decision, speech: Speech | None) -> None:
        self.state = State(
            event="accepted" if decision else "rejected",
            seconds=self._seconds,
            speech_seconds=decision.speech_seconds,
            decision=decision,
        )
        if decision and speech and self._wants_watch:
            self._watch, self._held = Watch(speech), []
        else:
            self.done = True

    def _keep_watch(self, watch: Watch) -> float:
        if self._seconds > MAX_HOURS * 3600:
            raise TooLarge(f"the stream: too long: a session lasts {MAX_HOURS} hours. Start another.")
        self._attempt.check_person()
        speech, self._held = detect_speech(self._recording()), []
        if watch.is_another(speech):
            self.state = replace(self.state, event="talker_changed", seconds=self._seconds, decision=None)
            self.done = True
        return Watch.BLOCK_SECONDS

    @property
    def _seconds(self) -> float:
        return round(self._heard / WIDE_RATE, 2)

    def _recording(self) -> Recording:
        return Recording(np.concatenate([np.zeros(0, np.float32), *self._held]), WIDE_RATE, "the stream")
