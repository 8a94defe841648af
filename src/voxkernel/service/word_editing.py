"""Look after each user's words: list, move, forget, undo, give them meanings, export and import."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace as changed
from pathlib import Path
from typing import Self

from voxkernel.archive import pack, unpack
from voxkernel.errors import BadArchive, BadRequest, NameTaken, UnknownName
from voxkernel.outputs import atomic_path
from voxkernel.service.recent import RecentSounds
from voxkernel.service.voices import clean_name
from voxkernel.store.backends import Location
from voxkernel.store.database import Store
from voxkernel.store.vocabularies import Vocabularies
from voxkernel.words import transfer
from voxkernel.words.actions import Action, Meaning
from voxkernel.words.options import MAX_SENTENCE
from voxkernel.words.results import (
    Imported,
    Lesson,
    TakeEntry,
    WordEntry,
)
from voxkernel.words.teaching import WordClip, taught
from voxkernel.words.undoing import undone, with_step
from voxkernel.words.vocabulary import Take, Vocabulary

_MAX_EXPORT_BYTES = 2**30


class WordEditing:
    """The half of `Words` that hears nothing."""

    def __init__(self, store: Store | Location = None) -> None:
        self.store = store if isinstance(store, Store) else Store(store)
        self._stored = Vocabularies(self.store)
        self._recent = RecentSounds(self._stored)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def users(self) -> Sequence[str]:
        return self._stored.users()

    def list(self, user: str) -> Sequence[WordEntry]:
        return _entries(self._vocabulary(user))

    def rename(self, user: str, word: str, new: str, *, take: int | None = None) -> Sequence[WordEntry]:
        """Rename a word, or give one `take` of it to the word `new`. Returns the list."""
        word, new = clean_name(word), clean_name(new)
        if take is None:
            return self._edit(user, lambda old: old.renamed(word, new))
        self._move(user, lambda old: old.numbered(word, take), new)
        return self.list(user)

    def move_take(self, user: str, take_id: str, word: str) -> Lesson:
        """Give a take to another word, which need not exist yet."""
        return self._move(user, lambda old: old.take(take_id), word)

    def undo(self, user: str, step: str | None = None) -> Sequence[WordEntry]:
        """Take back the lesson, move or correction with this `step`, or the last one. Returns the list."""
        return self._edit(user, lambda old: undone(old, step))

    def forget(self, user: str, word: str, *, take: int | None = None) -> Sequence[WordEntry]:
        """Erase a word, or one `take` of it. Returns what is left."""
        word = clean_name(word)
        return self._forget(
            user, lambda old: old.takes_of(word) if take is None else [old.numbered(word, take)]
        )

    def forget_take(self, user: str, take_id: str) -> Sequence[WordEntry]:
        """Erase the take with this id. Returns what is left."""
        return self._forget(user, lambda old: [old.take(take_id)])

    def forget_everything(self, user: str) -> None:
        """Erase the user, with all their words."""
        user = clean_name(user)
        if not self._stored.delete(user):
            raise self._unknown(user)
        self._erased()

    def set_sentence(self, user: str, word: str, sentence: str | None) -> Sequence[WordEntry]:
        """What the word stands for: `listen` speaks it, and Assist hears it. None or "" removes it."""
        sentence = _clean_sentence(sentence)
        return self._mean(user, word, lambda old: changed(old, sentence=sentence))

    def set_action(self, user: str, word: str, action: Action | None) -> Sequence[WordEntry]:
        """The Program or Webhook that `listen` runs for the word. Never pass one that came over a network."""
        action = None if action is None else action.checked()
        return self._mean(user, word, lambda old: changed(old, action=action))

    def set_confirm(self, user: str, word: str, confirm: bool) -> Sequence[WordEntry]:
        """Whether listening asks for the word to be confirmed before it counts."""
        return self._mean(user, word, lambda old: changed(old, confirm=bool(confirm)))

    def actions(self, user: str) -> dict[str, Action]:
        """By word."""
        return {word: each.action for word, each in self._vocabulary(user).meanings.items() if each.action}

    def export(self, user: str, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write one person's takes, sentences and actions to a file that only its owner can read."""
        target, data = Path(path).expanduser(), self.to_bytes(user, actions=True)
        if target.is_file() and not replace:
            raise BadRequest(f"{path}: exists already. Name another file, or use --replace (replace=True).")
        with atomic_path(target) as scratch:
            if scratch.is_file():
                scratch.chmod(0o600)
            scratch.write_bytes(data)

    def import_(
        self, user: str, path: str | os.PathLike[str], *, replace: bool = False, actions: bool = False
    ) -> Imported:
        """Take in an export as `user`. Its actions are left out, unless you trust it and ask for them."""
        try:
            with Path(path).expanduser().open("rb") as file:
                data = file.read(_MAX_EXPORT_BYTES)
        except OSError as error:
            raise BadRequest(f"{path}: cannot open it: {error.strerror}. Check the path.") from error
        return self.from_bytes(user, data, source=os.fspath(path), replace=replace, actions=actions)

    def to_bytes(self, user: str, *, actions: bool = False) -> bytes:
        """An export in memory."""
        vocabulary = self._vocabulary(user)
        return transfer.exported(vocabulary if actions else transfer.without_actions(vocabulary)[0])

    def from_bytes(
        self, user: str, data: bytes, *, source: str = "export", replace: bool = False, actions: bool = False
    ) -> Imported:
        """`import_`, from memory."""
        user, whole = clean_name(user), transfer.imported(data, source=source)
        names = [*whole.words, *whole.renames]
        sentences = [each.sentence for each in whole.meanings.values()]
        if [*map(clean_name, names), *map(_clean_sentence, sentences)] != [*names, *sentences]:
            raise BadArchive(f"{source}: holds text that voxkernel would not have stored. Export it again.")
        vocabulary, left_out = (whole, ()) if actions else transfer.without_actions(whole)

        def put(old: bytes | None) -> bytes:
            if old is not None and not replace:
                raise NameTaken(f"{user!r} has words already. Choose another name, or ask to replace them.")
            return pack(vocabulary)

        self._stored.update(user, put)
        self._recent.clear(user)
        self._erased()
        return Imported(user, len(vocabulary.words), len(vocabulary.takes), left_out)

    def _lesson(
        self,
        user: str,
        examples: Callable[[Vocabulary], Sequence[tuple[str, WordClip]]],
        *,
        move: bool = True,
        keep_edits: bool = False,
    ) -> Lesson:
        lessons = []

        def add(data: bytes | None) -> bytes:
            old = self._unpacked(user, data)
            new, added, skipped = taught(old, examples(old), move=move, keep_edits=keep_edits)
            new, step = with_step(old, new)
            lessons.append(Lesson(user, tuple(added), tuple(skipped), len(new.words), len(new.takes), step))
            return pack(new)

        self._stored.update(user, add)
        return lessons[-1]

    def _move(self, user: str, choose: Callable[[Vocabulary], Take], word: str) -> Lesson:
        user, word = clean_name(user), clean_name(word)

        def moved(old: Vocabulary) -> Sequence[tuple[str, WordClip]]:
            self._existing(user, old.takes or None)
            take = choose(old)
            return [(word, WordClip(take.file, take.digest, take.sound))]

        return self._lesson(user, moved)

    def _mean(self, user: str, word: str, change: Callable[[Meaning], Meaning]) -> Sequence[WordEntry]:
        word = clean_name(word)
        return self._edit(user, lambda old: old.with_meaning(word, change(old.meaning(word))))

    def _forget(self, user: str, choose: Callable[[Vocabulary], Sequence[Take]]) -> Sequence[WordEntry]:
        left = self._edit(user, lambda old: old.without(choose(old)))
        self._recent.clear(clean_name(user))  # a corrected take is among them
        return left

    def _edit(self, user: str, change: Callable[[Vocabulary], Vocabulary]) -> Sequence[WordEntry]:
        user = clean_name(user)
        data = self._stored.update(
            user, lambda old: pack(change(self._unpacked(user, self._existing(user, old))))
        )
        self._erased()
        return _entries(self._unpacked(user, data))

    def _vocabulary(self, user: str) -> Vocabulary:
        user = clean_name(user)
        return self._unpacked(user, self._existing(user, self._stored.get(user)))

    def _unpacked(self, user: str, data: bytes | None) -> Vocabulary:
        source = f"{self.store.label}: the words of {user}"
        return Vocabulary() if data is None else unpack(data, Vocabulary, source=source)

    def _existing[T](self, user: str, data: T | None) -> T:
        if data is None:
            raise self._unknown(user)
        return data

    def _unknown(self, user: str) -> UnknownName:
        return UnknownName(f"{user!r} has no words. Check the name and store, or use `words teach`.")

    def _erased(self) -> None:
        """Called after an edit, so that what is erased can leave memory too."""


def _clean_sentence(sentence: str | None) -> str | None:
    sentence = " ".join(unicodedata.normalize("NFC", sentence or "").split())
    if len(sentence) > MAX_SENTENCE:
        raise BadRequest(f"The sentence has {len(sentence)} characters. Use at most {MAX_SENTENCE}.")
    if {"Cc", "Cs"} & set(map(unicodedata.category, sentence)):
        raise BadRequest("The sentence holds a control character. Use printable text.")
    return sentence or None


def _entries(vocabulary: Vocabulary) -> list[WordEntry]:
    entries = []
    for word in sorted(vocabulary.words):
        takes = [TakeEntry(t.number, t.file, t.sound.seconds, t.digest) for t in vocabulary.takes_of(word)]
        takes.sort(key=lambda entry: entry.take)
        meaning = vocabulary.meaning(word)
        kind = meaning.action.kind if meaning.action else None
        entries.append(WordEntry(word, tuple(takes), meaning.sentence, kind, meaning.confirm))
    return entries
