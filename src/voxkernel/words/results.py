"""What the verbs answer. The fields are those of their JSON."""

from dataclasses import dataclass
from typing import Literal

from voxkernel.words.recognizer import Candidate

# What became of a sound in a stream. It is a command; or not a taught word; or a word that waits to be
# confirmed; or the guard; or a word with no guard before it; or a word in somebody else's voice.
type Status = Literal["command", "unknown", "confirm", "guard", "unguarded", "other_voice"]


@dataclass(frozen=True)
class Recognition:
    """True if it is a taught word."""

    file: str
    word: str | None  # None for "not one of mine"
    confidence: float  # of the best guess, even if that was not enough
    runners_up: tuple[Candidate, ...]  # the likeliest words other than `word`
    seconds: float  # of sound
    sentence: str | None = None  # that the word stands for

    def __bool__(self) -> bool:
        return self.word is not None


@dataclass(frozen=True)
class Refusal:
    """In a batch, in the place of a file that could not be heard. Always false."""

    file: str
    error: str
    message: str
    word: None = None
    confidence: None = None

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class Command:
    word: str
    confidence: float
    start: float  # seconds into the stream
    end: float
    sentence: str | None = None


@dataclass(frozen=True)
class Heard:
    """Any sound in a stream."""

    id: str | None  # for a correction; None if the sound was not kept
    status: Status
    word: str | None
    confidence: float  # of the best guess
    start: float
    end: float
    sentence: str | None
    runners_up: tuple[Candidate, ...]

    @property
    def command(self) -> Command | None:
        if self.status != "command" or self.word is None:
            return None
        return Command(self.word, self.confidence, self.start, self.end, self.sentence)


@dataclass(frozen=True)
class Added:
    file: str
    word: str
    take: int
    moved_from: str | None  # the word that had this very recording before
    id: str


@dataclass(frozen=True)
class Skipped:
    file: str
    word: str
    error: str
    message: str


@dataclass(frozen=True)
class Lesson:
    user: str
    added: tuple[Added, ...]
    skipped: tuple[Skipped, ...]
    words: int  # in the vocabulary now
    takes: int
    step: str | None  # for `undo`; None if nothing changed


@dataclass(frozen=True)
class Imported:
    user: str
    words: int
    takes: int
    actions_left_out: tuple[str, ...]  # the words that had an action in the file


@dataclass(frozen=True)
class TakeEntry:
    take: int
    file: str
    seconds: float
    id: str  # it stays when the take is moved or its word renamed


@dataclass(frozen=True)
class WordEntry:
    word: str
    takes: tuple[TakeEntry, ...]
    sentence: str | None
    action: Literal["program", "webhook"] | None
    confirm: bool
