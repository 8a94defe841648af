"""Commands from a stream whose samples are pushed in as they arrive."""

from collections.abc import Callable
from dataclasses import dataclass

from voxkernel.arrays import Samples
from voxkernel.errors import BadRequest
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.words.options import CONFIRM_SECONDS, GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.results import Heard, Status
from voxkernel.words.sounds import WordSound
from voxkernel.words.spotting import Segment, Segmenter
from voxkernel.words.vocabulary import Vocabulary

_SLOWEST = 4  # times the longest take, plus _INNER_PAUSES: a longer sound is talk
_INNER_PAUSES = 3
_LONGEST_SECONDS = 120


@dataclass(frozen=True, kw_only=True)
class Listening:
    pause: float = PAUSE_SECONDS  # so much quiet ends a word
    min_confidence: float = MIN_CONFIDENCE
    guard: str | None = None  # a taught word that lets one command through, and is not one itself
    guard_seconds: float = GUARD_SECONDS  # the command must start within this time
    confirm_with: str | None = None  # the word that confirms another; by default, that word once more

    def __post_init__(self) -> None:
        if not 0.1 <= self.pause <= 10:
            raise BadRequest(f"The pause is in seconds, from 0.1 to 10, not {self.pause}.")
        if not self.guard_seconds > self.pause and self.guard is not None:
            raise BadRequest(f"The guard's time must be longer than the pause, which is {self.pause} s.")

    def check(self, vocabulary: Vocabulary) -> None:
        """Refuse a guard or a confirming word that this vocabulary cannot give."""
        if self.guard is not None and len(vocabulary.takes_of(self.guard)) == len(vocabulary.takes):
            raise BadRequest(
                f"The guard {self.guard!r} is the only word, so nothing could follow it. Teach more."
            )
        if self.confirm_with is not None:
            vocabulary.takes_of(self.confirm_with)


class Listener:
    """Says what became of each sound in one stream. It never runs an action. It is for one thread at a time.

    `current` gives the recogniser for each sound, so a lesson counts at once. `keep` is given each sound,
    for a later correction, and returns its id. `is_own_voice` judges the samples of each word.
    """

    def __init__(
        self,
        current: Callable[[], Recognizer],
        listening: Listening = Listening(),
        *,
        keep: Callable[[WordSound], str | None] | None = None,
        is_own_voice: Callable[[Samples], bool] | None = None,
    ) -> None:
        self._current, self._listening, self._keep, self._is_own_voice = (
            current,
            listening,
            keep,
            is_own_voice,
        )
        self.vocabulary = vocabulary = current().vocabulary
        listening.check(vocabulary)
        self.rate = vocabulary.bands.rate
        longest = _SLOWEST * max(take.sound.seconds for take in vocabulary.takes)
        longest = min(longest + _INNER_PAUSES * listening.pause, _LONGEST_SECONDS)
        self._segmenter = Segmenter(vocabulary.bands, pause=listening.pause, longest=longest)
        self._ignored = 0  # samples still to drop
        self._open_until = -1.0  # by the guard
        self._waiting: tuple[str, float] | None = None  # a word to confirm, and until when

    @one_blas_thread
    def feed(self, samples: Samples) -> list[Heard]:
        """Take the next mono samples at `rate`. Returns the sounds whose pause is now over."""
        dropped = min(self._ignored, len(samples))
        self._ignored -= dropped
        self._segmenter.skip(dropped / self.rate)
        return list(map(self.hear, self._segmenter.feed(samples[dropped:])))

    def start_at(self, seconds: float) -> None:
        """Count times from here, for a stream that begins so far into its source."""
        self._segmenter.skip(seconds)

    def ignore(self, seconds: float) -> None:
        """Do not hear the next so many seconds, such as those in which an answer was spoken aloud."""
        self._ignored += round(seconds * self.rate)

    @one_blas_thread
    def finish(self) -> list[Heard]:
        """The stream has ended: the sound that was still open, if any."""
        return list(map(self.hear, self._segmenter.finish()))

    def hear(self, segment: Segment) -> Heard:
        """Judge one sound that has been cut out already."""
        recognizer = self._current()
        self.vocabulary = recognizer.vocabulary
        guess = recognizer.guess(segment.sound, self._listening.min_confidence)
        status, word = self._judge(guess.word, segment)
        return Heard(
            id=self._keep(segment.sound) if self._keep and status != "other_voice" else None,
            status=status,
            word=word,
            confidence=guess.confidence,
            start=segment.start,
            end=segment.end,
            sentence=self.vocabulary.meaning(word).sentence,
            runners_up=guess.runners_up,
        )

    def _judge(self, word: str | None, segment: Segment) -> tuple[Status, str | None]:
        listening = self._listening
        if word is None:
            return "unknown", None
        if self._is_own_voice and not self._is_own_voice(segment.samples):
            return "other_voice", None
        waiting, self._waiting = self._waiting, None
        if waiting and segment.start <= waiting[1] and word == (listening.confirm_with or waiting[0]):
            return "command", waiting[0]
        if word == listening.guard:
            self._open_until = segment.end + listening.guard_seconds
            return "guard", word
        if listening.guard is not None and segment.start > self._open_until:
            return "unguarded", word
        self._open_until = -1.0
        if self.vocabulary.meaning(word).confirm:
            self._waiting = word, segment.end + listening.pause + CONFIRM_SECONDS
            return "confirm", word
        return "command", word
