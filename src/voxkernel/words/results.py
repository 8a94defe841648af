"""What the verbs answer. The fields are those of their JSON."""

from dataclasses import dataclass

from voxkernel.words.recognizer import Candidate


@dataclass(frozen=True)
class Recognition:
    """True if it is a taught word."""

    file: str
    word: str | None  # None for "not one of mine"
    confidence: float  # of the best guess, even if that was not enough
    runners_up: tuple[Candidate, ...]  # the likeliest words other than `word`
    seconds: float  # of sound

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
class Added:
    file: str
    word: str
    take: int
    moved_from: str | None  # the word that had this very recording before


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


@dataclass(frozen=True)
class TakeEntry:
    take: int
    file: str
    seconds: float


@dataclass(frozen=True)
class WordEntry:
    word: str
    takes: tuple[TakeEntry, ...]
