"""One person's taught words: a value that is stored whole, and the edits that make a new one."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Indices
from voxkernel.errors import BadRequest, NameTaken, UnknownName
from voxkernel.frontend.endpoints import BANDS
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.words.options import MAX_TAKES
from voxkernel.words.sounds import WordSound


@stored("word-take")
@dataclass(frozen=True, eq=False)
class Take:
    word: str
    number: int  # from 1 within its word; it stays when other takes go
    file: str
    digest: str  # of the samples, by which the same recording is known again
    sound: WordSound


@stored("vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """It carries its own band settings and needs no model, so it means the same in every release."""

    takes: tuple[Take, ...] = ()
    bands: FrontEnd = BANDS

    @cached_property
    def words(self) -> tuple[str, ...]:
        """In the order of their first teaching."""
        return tuple(dict.fromkeys(take.word for take in self.takes))

    @cached_property
    def labels(self) -> Indices:
        """For each take, its word's place in `words`."""
        places = {word: place for place, word in enumerate(self.words)}
        return np.array([places[take.word] for take in self.takes], dtype=np.intp)

    def takes_of(self, word: str) -> list[Take]:
        if word not in self.words:
            close = difflib.get_close_matches(word, self.words, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "See `voxkernel words list`."
            raise UnknownName(f"The word {word!r} has not been taught. {hint}")
        return [take for take in self.takes if take.word == word]

    def with_take(self, word: str, file: str, digest: str, sound: WordSound) -> Vocabulary:
        """With one more take, last. If another word had this recording, it loses it."""
        kept = [take for take in self.takes if take.digest != digest]
        if len(kept) >= MAX_TAKES:
            raise BadRequest(f"A vocabulary holds at most {MAX_TAKES} takes. Forget some, or teach fewer.")
        number = max((take.number for take in kept if take.word == word), default=0) + 1
        return self.holding([*kept, Take(word, number, file, digest, sound)])

    def without(self, word: str, number: int | None = None) -> Vocabulary:
        """Less a word, or one take of it."""
        own = self.takes_of(word)
        gone = [take for take in own if number in (None, take.number)]
        if not gone:
            numbers = ", ".join(str(take.number) for take in own)
            raise UnknownName(f"The word {word!r} has no take {number}. Its takes are {numbers}.")
        return self.holding(take for take in self.takes if take not in gone)

    def renamed(self, word: str, new: str) -> Vocabulary:
        own = self.takes_of(word)
        if new != word and new in self.words:
            raise NameTaken(
                f"The word {new!r} is taught already. Choose another name, or move one take with --take."
            )
        return self.holding(replace(take, word=new) if take in own else take for take in self.takes)

    def moved(self, word: str, number: int, new: str) -> Vocabulary:
        """With one take given to another word, which need not exist yet."""
        rest = self.without(word, number)
        (take,) = (take for take in self.takes_of(word) if take.number == number)
        return self if new == word else rest.with_take(new, take.file, take.digest, take.sound)

    def holding(self, takes: Iterable[Take]) -> Vocabulary:
        return replace(self, takes=tuple(takes))
