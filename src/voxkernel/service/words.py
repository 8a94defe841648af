"""Teach, recognise and look after each user's words."""

import logging
import os
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace as changed
from functools import partial
from pathlib import Path
from typing import Self, TypedDict, Unpack

from cachetools import LRUCache, cached

from voxkernel.archive import pack, unpack
from voxkernel.arrays import Samples
from voxkernel.audio.decode import as_clip, clip_name
from voxkernel.audio.recording import Audio
from voxkernel.audio.streams import Microphone, Stream, follow, stream_start
from voxkernel.cache import Cache
from voxkernel.errors import BadArchive, BadRequest, NameTaken, UnknownName, UnusableAudio
from voxkernel.outputs import atomic_path
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service.examples import Examples, as_pairs
from voxkernel.service.recent import RecentSounds
from voxkernel.service.voices import clean_name
from voxkernel.store.backends import Location
from voxkernel.store.database import Store
from voxkernel.store.vocabularies import Vocabularies
from voxkernel.words import checking, transfer
from voxkernel.words.actions import Action, Meaning
from voxkernel.words.listener import Listener, Listening
from voxkernel.words.options import GUARD_SECONDS, MAX_SENTENCE, MIN_CONFIDENCE, PAUSE_SECONDS, Method
from voxkernel.words.performing import Performer, Report
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.results import (
    Command,
    Heard,
    Imported,
    Lesson,
    Recognition,
    Refusal,
    Skipped,
    TakeEntry,
    WordEntry,
)
from voxkernel.words.teaching import WordClip, read_takes, read_word, taught
from voxkernel.words.undoing import undone, with_step
from voxkernel.words.vocabulary import Take, Vocabulary

_REMEMBERED = 16  # fitted recognisers
_MAX_EXPORT_BYTES = 2**30

_warn = partial(logging.getLogger(__name__).warning, "%s")


class ListenerOptions(TypedDict, total=False):
    pause: float
    guard: str | None
    guard_seconds: float
    confirm_with: str | None
    own_voice: bool
    min_confidence: float
    method: Method


class Words:
    """The vocabularies in a store. Keep one, and share it between threads: it remembers what it has fitted.

    `store` is a path or a PostgreSQL URL; by default VOXKERNEL_STORE, or a file in the user's data folder.
    A `cache` keeps the SVMs' weights for a later process.
    """

    def __init__(self, store: Store | Location = None, *, cache: Cache | None = None) -> None:
        self._cache = cache
        self.store = store if isinstance(store, Store) else Store(store)
        self._stored = Vocabularies(self.store)
        self._recent = RecentSounds(self._stored)
        self._fitted = cached(LRUCache(_REMEMBERED), lock=threading.Lock())(self._fit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @one_blas_thread
    def teach(
        self,
        user: str,
        examples: Examples,
        *,
        channel: int | None = None,
        encoding: str | None = None,
        move: bool = True,
        keep_edits: bool | None = None,
    ) -> Lesson:
        """Add words or takes. Unusable takes are skipped and listed; if all are, that is an error.

        A recording that another word has is moved, which the lesson tells; without `move`, it is an error.
        With `keep_edits`, the default for a folder or a table, a forgotten take or an old name stays gone.
        """
        user, pairs = clean_name(user), as_pairs(examples, channel, encoding)
        bands = self._unpacked(user, self._stored.get(user)).bands
        heard: list[tuple[str, WordClip]] = []
        unusable, errors = [], []
        for word, clip in pairs:
            try:
                heard += [(word, take) for take in read_takes(clip, bands)]
            except (UnusableAudio, BadRequest) as error:
                unusable.append(Skipped(clip_name(clip), word, error.code, str(error)))
                errors.append(error)
        if not heard:
            raise type(errors[0])("\n".join(["Nothing was taught.", *map(str, errors)]))
        keep_edits = isinstance(examples, str | os.PathLike) if keep_edits is None else keep_edits
        lesson = self._lesson(user, lambda _: heard, move=move, keep_edits=keep_edits)
        return changed(lesson, skipped=(*unusable, *lesson.skipped))

    def correct(self, user: str, word: str, *, heard: str | None = None, back: int = 0) -> Lesson:
        """Teach a sound that listening has just heard as `word`, which must be a taught one.

        It is the sound with the id `heard`; or else the last one, or the one so many `back` from that.
        """
        user, word = clean_name(user), clean_name(word)

        def corrected(old: Vocabulary) -> Sequence[tuple[str, WordClip]]:
            self._existing(user, old.takes or None)
            old.takes_of(word)
            return [(word, self._recent.find(user, heard, back))]

        return self._lesson(user, corrected)

    def move_take(self, user: str, take_id: str, word: str) -> Lesson:
        """Give a take to another word, which need not exist yet."""
        return self._move(user, lambda old: old.take(take_id), word)

    def undo(self, user: str, step: str | None = None) -> Sequence[WordEntry]:
        """Take back the lesson, move or correction with this `step`, or the last one. Returns the list."""
        return self._edit(user, lambda old: undone(old, step))

    @one_blas_thread
    def recognize(
        self,
        user: str,
        audio: Audio,
        *,
        forced: bool = False,
        min_confidence: float = MIN_CONFIDENCE,
        method: Method = "kernel",
    ) -> Recognition:
        """Which word is it? `word` is None below `min_confidence`, unless the choice is `forced`."""
        least = _least(min_confidence, forced)
        return _recognition(self._recognizer(user, method), audio, least)

    @one_blas_thread
    def recognize_each(
        self,
        user: str,
        recordings: Iterable[Audio],
        *,
        forced: bool = False,
        min_confidence: float = MIN_CONFIDENCE,
        method: Method = "kernel",
    ) -> Sequence[Recognition | Refusal]:
        """`recognize` for a batch. A bad file gets a Refusal in its place, and the rest go on."""
        least, recognizer = _least(min_confidence, forced), self._recognizer(user, method)
        results: list[Recognition | Refusal] = []
        for audio in recordings:
            try:
                results.append(_recognition(recognizer, audio, least))
            except (UnusableAudio, BadRequest) as error:
                results.append(Refusal(clip_name(as_clip(audio)), error.code, str(error)))
        return results

    @one_blas_thread
    def listener(
        self,
        user: str,
        *,
        pause: float = PAUSE_SECONDS,
        guard: str | None = None,
        guard_seconds: float = GUARD_SECONDS,
        confirm_with: str | None = None,
        own_voice: bool = False,
        min_confidence: float = MIN_CONFIDENCE,
        method: Method = "kernel",
    ) -> Listener:
        """Something to feed samples to. A sound ends when `pause` seconds of quiet have followed it.

        With a `guard`, only the first command within `guard_seconds` after that word counts. A word that
        asks for confirmation must be followed by `confirm_with`, or by default be said again. With
        `own_voice`, a word must sound like the enrolled speaker who has the user's name.
        """
        user = clean_name(user)
        listening = Listening(
            pause=pause,
            min_confidence=_least(min_confidence, forced=False),
            guard=None if guard is None else clean_name(guard),
            guard_seconds=guard_seconds,
            confirm_with=None if confirm_with is None else clean_name(confirm_with),
        )
        self._recognizer(user, method).prepare()  # now, and not while somebody waits for an answer
        return Listener(
            partial(self._recognizer, user, method),
            listening,
            keep=None if self.store.read_only else partial(self._recent.keep, user),
            is_own_voice=self._own_voice(user) if own_voice else None,
        )

    def listen(
        self,
        user: str,
        stream: Stream,
        *,
        act: bool = True,
        speak: bool = False,
        on_open: Callable[[], None] = lambda: None,
        on_heard: Callable[[Heard], None] = lambda heard: None,
        on_failure: Report = _warn,
        **options: Unpack[ListenerOptions],
    ) -> Iterator[Command]:
        """Each command in audio, a pipe or a Microphone. The `options` are those of `listener`.

        It runs the words' actions unless `act` is false, and with `speak` says their sentences aloud.
        `on_open` is called once sound can arrive, `on_heard` for every sound, and `on_failure` for each
        action that fails.
        """
        listener = self.listener(user, **options)
        listener.start_at(stream_start(stream))
        blocks = follow(stream, listener.rate, on_open=on_open)
        performer = Performer(
            clean_name(user), on_failure, act=act, speak=speak, hears_itself=isinstance(stream, Microphone)
        )
        return performer.commands(listener, blocks, on_heard)

    @one_blas_thread
    def check(self, user: str, *, method: Method = "kernel") -> checking.Check:
        """The accuracy to expect, the confusable words and the takes that look wrong."""
        return checking.check(self._recognizer(user, method).vocabulary, method)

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
        self._fitted.cache_clear()  # what is erased leaves memory too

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
        self._fitted.cache_clear()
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

    def _own_voice(self, user: str) -> Callable[[Samples], bool]:
        from voxkernel.service.own_voice import OwnVoice

        return OwnVoice(self.store, user)

    def _vocabulary(self, user: str) -> Vocabulary:
        user = clean_name(user)
        return self._unpacked(user, self._existing(user, self._stored.get(user)))

    def _edit(self, user: str, change: Callable[[Vocabulary], Vocabulary]) -> Sequence[WordEntry]:
        user = clean_name(user)
        data = self._stored.update(
            user, lambda old: pack(change(self._unpacked(user, self._existing(user, old))))
        )
        self._fitted.cache_clear()  # what is erased leaves memory too
        return _entries(self._unpacked(user, data))

    def _recognizer(self, user: str, method: Method) -> Recognizer:
        """The store is read every time, so what another process teaches counts at once."""
        user = clean_name(user)
        return self._fitted(user, self._existing(user, self._stored.get(user)), method)

    def _fit(self, user: str, data: bytes, method: Method) -> Recognizer:
        vocabulary = self._unpacked(user, data)
        if not vocabulary.takes:
            raise self._unknown(user)
        return Recognizer(vocabulary, method, self._cache)

    def _unpacked(self, user: str, data: bytes | None) -> Vocabulary:
        source = f"{self.store.label}: the words of {user}"
        return Vocabulary() if data is None else unpack(data, Vocabulary, source=source)

    def _existing[T](self, user: str, data: T | None) -> T:
        if data is None:
            raise self._unknown(user)
        return data

    def _unknown(self, user: str) -> UnknownName:
        return UnknownName(
            f"{user!r} has no words in {self.store.label}. Check the name and store, or use `words teach`."
        )


def _least(min_confidence: float, forced: bool) -> float:
    if not 0 <= min_confidence <= 1:
        raise BadRequest(f"The least confidence is from 0 to 1, not {min_confidence}.")
    return 0.0 if forced else min_confidence


def _clean_sentence(sentence: str | None) -> str | None:
    sentence = " ".join(unicodedata.normalize("NFC", sentence or "").split())
    if len(sentence) > MAX_SENTENCE:
        raise BadRequest(f"The sentence has {len(sentence)} characters. Use at most {MAX_SENTENCE}.")
    if {"Cc", "Cs"} & set(map(unicodedata.category, sentence)):
        raise BadRequest("The sentence holds a control character. Use printable text.")
    return sentence or None


def _recognition(recognizer: Recognizer, audio: Audio, least: float) -> Recognition:
    clip = read_word(audio, recognizer.vocabulary.bands)
    guess = recognizer.guess(clip.sound, least)
    sentence = recognizer.vocabulary.meaning(guess.word).sentence
    return Recognition(clip.file, *guess, clip.sound.seconds, sentence)


def _entries(vocabulary: Vocabulary) -> list[WordEntry]:
    entries = []
    for word in sorted(vocabulary.words):
        takes = [TakeEntry(t.number, t.file, t.sound.seconds, t.digest) for t in vocabulary.takes_of(word)]
        takes.sort(key=lambda entry: entry.take)
        meaning = vocabulary.meaning(word)
        kind = meaning.action.kind if meaning.action else None
        entries.append(WordEntry(word, tuple(takes), meaning.sentence, kind, meaning.confirm))
    return entries
