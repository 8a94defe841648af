"""One person's taught words: a value that is stored whole, and the edits that make a new one."""

import difflib
import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Indices
from voxkernel.errors import BadRequest, NameTaken, UnknownName
from voxkernel.frontend.endpoints import BANDS
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.words.actions import Meaning
from voxkernel.words.options import MAX_TAKES
from voxkernel.words.sounds import WordSound


@stored("word-take")
@dataclass(frozen=True, eq=False)
class Take:
    word: str
    number: int  # from 1 within its word; it stays when other takes go
    file: str
    digest: str  # of the samples: the take's id, by which the same recording is known again
    sound: WordSound


@stored("word-step")
@dataclass(frozen=True)
class Step:
    """What one lesson changed, so that it can be undone."""

    id: str
    before: Mapping[str, tuple[str, int, str] | None]  # by digest: word, number and file; None if it was new
    meanings: Mapping[str, Meaning]  # of the words that it left without a take
    retired: tuple[str, ...]  # the marks that it added


@stored("vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """It holds spectrograms and their band settings, so it serves every release."""

    takes: tuple[Take, ...] = ()
    bands: FrontEnd = BANDS
    meanings: Mapping[str, Meaning] = field(default_factory=dict)
    # What keeps a folder that is taught again from reversing an edit:
    retired: tuple[str, ...] = ()  # a `mark` for each recording that was taken from a word
    renames: Mapping[str, str] = field(default_factory=dict)  # from each old name to today's
    steps: tuple[Step, ...] = ()  # that can still be undone, the newest last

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
            hint = f"Did you mean {close[0]!r}?" if close else "Check the list of words."
            raise UnknownName(f"The word {word!r} has not been taught. {hint}")
        return [take for take in self.takes if take.word == word]

    def numbered(self, word: str, number: int) -> Take:
        own = {take.number: take for take in self.takes_of(word)}
        if number not in own:
            numbers = ", ".join(map(str, own))
            raise UnknownName(f"The word {word!r} has no take {number}. Its takes are {numbers}.")
        return own[number]

    def take(self, digest: str) -> Take:
        for take in self.takes:
            if take.digest == digest:
                return take
        raise UnknownName("That take is not there; it may have been forgotten. List the words again.")

    def meaning(self, word: str | None) -> Meaning:
        return self.meanings.get(word or "", Meaning())

    def with_meaning(self, word: str, meaning: Meaning) -> Vocabulary:
        self.takes_of(word)
        return replace(self, meanings={**self.meanings, word: meaning})

    def with_take(self, word: str, file: str, digest: str, sound: WordSound) -> Vocabulary:
        """With one more take, last. If another word had this recording, it loses it."""
        kept = [take for take in self.takes if take.digest != digest]
        if len(kept) >= MAX_TAKES:
            raise BadRequest(f"A vocabulary holds at most {MAX_TAKES} takes. Forget some, or teach fewer.")
        number = max((take.number for take in kept if take.word == word), default=0) + 1
        return replace(self, takes=(*kept, Take(word, number, file, digest, sound)))

    def without(self, gone: Collection[Take]) -> Vocabulary:
        """Less these takes, which no folder and no undoing will bring back."""
        left = self.retiring(gone).holding(take for take in self.takes if take not in gone)
        return left.closing_steps({take.digest for take in gone}, set(self.words) - set(left.words))

    def renamed(self, word: str, new: str) -> Vocabulary:
        own = self.takes_of(word)
        if new == word:
            return self
        if new in self.words:
            raise NameTaken(f"The word {new!r} is taught already. Choose another name, or move takes to it.")
        renames = {old: new if now == word else now for old, now in self.renames.items()} | {word: new}
        return replace(
            self.closing_steps({take.digest for take in own}, {word}).retiring(own),
            meanings={**self.meanings, new: self.meaning(word)},
            renames=renames,
        ).holding(replace(take, word=new) if take in own else take for take in self.takes)

    def holding(self, takes: Iterable[Take]) -> Vocabulary:
        """With these takes, and nothing about a word that has none."""
        takes = tuple(takes)
        words = {take.word for take in takes}
        return replace(
            self,
            takes=takes,
            meanings={word: meaning for word, meaning in self.meanings.items() if word in words},
            renames={old: now for old, now in self.renames.items() if now in words and old not in words},
        )

    def retiring(self, takes: Iterable[Take]) -> Vocabulary:
        """Remember that these takes were taken from their words, under every name that those have had."""
        marks = [
            mark(take.digest, name)
            for take in takes
            for name in (take.word, *(old for old, now in self.renames.items() if now == take.word))
        ]
        return replace(self, retired=tuple(dict.fromkeys([*self.retired, *marks])))

    def closing_steps(self, digests: Collection[str], words: Collection[str]) -> Vocabulary:
        """Less the steps that changed one of these takes, or that would give a take back to such a word."""

        def touched(step: Step) -> bool:
            return any(digest in digests or (was and was[0] in words) for digest, was in step.before.items())

        return replace(self, steps=tuple(step for step in self.steps if not touched(step)))


def mark(digest: str, word: str) -> str:
    """Stands for a recording under a word, and gives neither away."""
    return hashlib.sha256(f"{digest} {word}".encode()).hexdigest()[:16]
