"""Teach and recognise each user's words."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace as changed
from functools import partial
from typing import TypedDict, Unpack

from cachetools import LRUCache, cached

from voxkernel.arrays import Samples
from voxkernel.audio.decode import as_clip, clip_name
from voxkernel.audio.microphone import Microphone
from voxkernel.audio.recording import Audio
from voxkernel.audio.streams import Stream, follow, stream_start
from voxkernel.cache import Cache
from voxkernel.errors import BadRequest, UnusableAudio
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service.examples import Examples, as_pairs
from voxkernel.service.voices import clean_name
from voxkernel.service.word_editing import WordEditing
from voxkernel.store.backends import Location
from voxkernel.store.database import Store
from voxkernel.words import checking
from voxkernel.words.listener import Listener, Listening
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS, Method
from voxkernel.words.performing import Performer, Report
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.results import (
    Command,
    Heard,
    Lesson,
    Recognition,
    Refusal,
    Skipped,
)
from voxkernel.words.teaching import WordClip, read_takes, read_word
from voxkernel.words.vocabulary import Vocabulary

_REMEMBERED = 16  # fitted recognisers

_warn = partial(logging.getLogger(__name__).warning, "%s")


class ListenerOptions(TypedDict, total=False):
    pause: float
    guard: str | None
    guard_seconds: float
    confirm_with: str | None
    own_voice: bool
    min_confidence: float
    method: Method


class Words(WordEditing):
    """The vocabularies in a store. Keep one, and share it between threads: it remembers what it has fitted.

    `store` is a path or a PostgreSQL URL; by default VOXKERNEL_STORE, or a file in the user's data folder.
    A `cache` keeps the SVMs' weights for a later process.
    """

    def __init__(self, store: Store | Location = None, *, cache: Cache | None = None) -> None:
        super().__init__(store)
        self._cache = cache
        self._fitted = cached(LRUCache(_REMEMBERED), lock=threading.Lock())(self._fit)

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

    def _own_voice(self, user: str) -> Callable[[Samples], bool]:
        from voxkernel.service.own_voice import OwnVoice

        return OwnVoice(self.store, user)

    def _recognizer(self, user: str, method: Method) -> Recognizer:
        """The store is read every time, so what another process teaches counts at once."""
        user = clean_name(user)
        return self._fitted(user, self._existing(user, self._stored.get(user)), method)

    def _fit(self, user: str, data: bytes, method: Method) -> Recognizer:
        vocabulary = self._unpacked(user, data)
        if not vocabulary.takes:
            raise self._unknown(user)
        return Recognizer(vocabulary, method, self._cache)

    def _erased(self) -> None:
        self._fitted.cache_clear()


def _least(min_confidence: float, forced: bool) -> float:
    if not 0 <= min_confidence <= 1:
        raise BadRequest(f"The least confidence is from 0 to 1, not {min_confidence}.")
    return 0.0 if forced else min_confidence


def _recognition(recognizer: Recognizer, audio: Audio, least: float) -> Recognition:
    clip = read_word(audio, recognizer.vocabulary.bands)
    guess = recognizer.guess(clip.sound, least)
    sentence = recognizer.vocabulary.meaning(guess.word).sentence
    return Recognition(clip.file, *guess, clip.sound.seconds, sentence)
