"""The commands in a stream."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voxkernel.arrays import Samples
from voxkernel.errors import BadRequest
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.segments import segments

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
