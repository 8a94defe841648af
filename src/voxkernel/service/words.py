"""Teach, recognise and look after each user's words."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from cachetools import LRUCache, cached

from voxkernel.archive import pack, unpack
from voxkernel.audio.decode import as_clip, clip_name
from voxkernel.audio.recording import Audio
from voxkernel.audio.streams import Stream, follow
from voxkernel.cache import Cache
from voxkernel.errors import BadRequest, UnknownName, UnusableAudio
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service.examples import Examples, as_pairs
from voxkernel.service.voices import clean_name
from voxkernel.store.backends import Location
from voxkernel.store.database import Store
from voxkernel.store.vocabularies import Vocabularies
from voxkernel.words import checking
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS, Method
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.results import Lesson, Recognition, Refusal, Skipped, TakeEntry, WordEntry
from voxkernel.words.spotting import Command, Listening, commands
from voxkernel.words.teaching import read_word, taught
from voxkernel.words.vocabulary import Vocabulary

RUNNERS_UP = 3
_REMEMBERED = 16  # fitted recognisers


class Words:
    """The vocabularies in a store. Keep one, and share it between threads: it remembers what it has fitted.

    `store` is a path or a PostgreSQL URL; by default VOXKERNEL_STORE, or a file in the user's data folder.
    A `cache` keeps the SVMs' weights for a later process.
    """

    def __init__(self, store: Store | Location = None, *, cache: Cache | None = None) -> None:
        self._cache = cache
        self.store = store if isinstance(store, Store) else Store(store)
        self._stored = Vocabularies(self.store)
        self._fitted = cached(LRUCache(_REMEMBERED), lock=threading.Lock())(self._fit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @one_blas_thread
    def teach(self, user: str, examples: Examples, *, channel: int | None = None) -> Lesson:
        """Add words or takes. Unusable takes are skipped and listed; if all are, that is an error."""
        user, pairs = clean_name(user), as_pairs(examples, channel)
        bands = self._unpacked(user, self._stored.get(user)).bands
        heard, unusable, errors = [], [], []
        for word, clip in pairs:
            try:
                heard.append((word, read_word(clip, bands)))
            except (UnusableAudio, BadRequest) as error:
                unusable.append(Skipped(clip_name(clip), word, error.code, str(error)))
                errors.append(error)
        if not heard:
            raise type(errors[0])("\n".join(["Nothing was taught.", *map(str, errors)]))
        lessons = []

        def add(data: bytes | None) -> bytes:
            new, added, repeated = taught(self._unpacked(user, data), heard)
            lessons.append(Lesson(user, tuple(added), (*unusable, *repeated), len(new.words), len(new.takes)))
            return pack(new)

        self._stored.update(user, add)
        return lessons[-1]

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

    def listen(
        self,
        user: str,
        stream: Stream,
        *,
        pause: float = PAUSE_SECONDS,
        guard: str | None = None,
        guard_seconds: float = GUARD_SECONDS,
        min_confidence: float = MIN_CONFIDENCE,
        method: Method = "kernel",
    ) -> Iterator[Command]:
        """Each command in audio, a pipe or a Microphone, once `pause` seconds of quiet have followed it.

        With a `guard`, only the first command within `guard_seconds` after that word counts.
        """
        guard = None if guard is None else clean_name(guard)
        least = _least(min_confidence, forced=False)
        listening = Listening(pause=pause, min_confidence=least, guard=guard, guard_seconds=guard_seconds)
        recognizer = self._recognizer(user, method)
        vocabulary = recognizer.vocabulary
        if guard is not None and len(vocabulary.takes_of(guard)) == len(vocabulary.takes):
            raise BadRequest(f"The guard {guard!r} is the only word, so nothing could follow it. Teach more.")
        recognizer.rank(vocabulary.takes[0].sound)  # fit now, and not while somebody waits for an answer
        return commands(recognizer, follow(stream, vocabulary.bands.rate), listening)

    @one_blas_thread
    def check(self, user: str, *, method: Method = "kernel") -> checking.Check:
        """The accuracy to expect, the confusable words and the takes that look wrong."""
        return checking.check(self._recognizer(user, method).vocabulary, method)

    def users(self) -> Sequence[str]:
        return self._stored.users()

    def list(self, user: str) -> Sequence[WordEntry]:
        user = clean_name(user)
        return _entries(self._unpacked(user, self._existing(user, self._stored.get(user))))

    def rename(self, user: str, word: str, new: str, *, take: int | None = None) -> Sequence[WordEntry]:
        """Rename a word, or give one `take` of it to the word `new`. Returns the list."""
        word, new = clean_name(word), clean_name(new)
        return self._edit(
            user, lambda old: old.renamed(word, new) if take is None else old.moved(word, take, new)
        )

    def forget(self, user: str, word: str, *, take: int | None = None) -> Sequence[WordEntry]:
        """Erase a word, or one `take` of it. Returns what is left."""
        return self._edit(user, lambda old: old.without(clean_name(word), take))

    def forget_everything(self, user: str) -> None:
        """Erase the user, with all their words."""
        user = clean_name(user)
        if not self._stored.delete(user):
            raise self._unknown(user)
        self._fitted.cache_clear()  # what is erased leaves memory too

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

    def _existing(self, user: str, data: bytes | None) -> bytes:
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


def _recognition(recognizer: Recognizer, audio: Audio, least: float) -> Recognition:
    clip = read_word(audio, recognizer.vocabulary.bands)
    best, *others = recognizer.rank(clip.sound, RUNNERS_UP + 1)
    word, others = (best.word, others) if best.confidence >= least else (None, [best, *others])
    return Recognition(clip.file, word, best.confidence, tuple(others[:RUNNERS_UP]), clip.sound.seconds)


def _entries(vocabulary: Vocabulary) -> list[WordEntry]:
    return [
        WordEntry(
            word, tuple(TakeEntry(t.number, t.file, t.sound.seconds) for t in vocabulary.takes_of(word))
        )
        for word in sorted(vocabulary.words)
    ]
