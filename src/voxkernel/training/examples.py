"""A corpus's recordings and their simulated copies, reduced to features in the cache."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Protocol

import numpy as np
from cachetools import LRUCache, cached

from voxkernel import archive
from voxkernel.arrays import Frames, Vector
from voxkernel.audio.decode import WIDE_RATE, read_pieces
from voxkernel.audio.recording import Clip, Recording
from voxkernel.audio.resample import resample
from voxkernel.cache import Cache, audio_code, embedder_code, is_builtin, key_of, seed_of
from voxkernel.corpus.clips import Utterance
from voxkernel.embedders.protocol import Embedder
from voxkernel.embedders.training_set import Example
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import ConditionRule, Quality, detect_speech, speech_pieces, with_condition
from voxkernel.training.augmentation.conditions import CHANNELS, Backgrounds, Channel, augment
from voxkernel.training.schema import Recipe

_TALKERS, _TALK_SECONDS = 24, 20
_Pieces = tuple[tuple[Quality, tuple[str, ...]], ...]  # each one's quality, and its frames' keys


@dataclass(frozen=True)
class Variation:
    """How a copy is made. The default is the recording itself."""

    channel: Channel = "clean"
    setup: int = 0  # seeds the simulated place and device
    speed: float = 1.0
    seconds: float | None = None  # cut to this length
    group: int | None = None  # of the speakers who have this setup too

    @property
    def has_talkers(self) -> bool:
        """Whether other people may be heard behind it."""
        return self.channel != "clean" and CHANNELS[self.channel].talkers > 0

    def apply(self, recording: Recording, seed: int, backgrounds: Backgrounds) -> Recording:
        rng = np.random.default_rng(seed)
        if self.seconds and (spare := len(recording.samples) - int(self.seconds * recording.rate)) > 0:
            start = int(rng.integers(spare))
            cut = slice(start, start + len(recording.samples) - spare)
            other_side = None if recording.other_side is None else recording.other_side[cut]
            recording = replace(recording, samples=recording.samples[cut], other_side=other_side)
        return augment(
            recording, self.channel, setup=self.setup, rng=rng, speed=self.speed, backgrounds=backgrounds
        )


Order = tuple[Utterance, Mapping[Variation, Sequence[FrontEnd]]]  # a recording's copies, and their features


@dataclass(frozen=True, eq=False)
class Talkers:
    """A little of the training corpus, to be heard talking behind other people."""

    backgrounds: Backgrounds
    key: str

    @classmethod
    def of(cls, utterances: Sequence[Utterance]) -> Talkers:
        sounds = []
        for utterance in utterances[:: 1 + len(utterances) // _TALKERS]:
            with suppress(UnusableAudio):
                piece = next(read_pieces(utterance.clip))
                sounds.append(resample(piece.samples[: _TALK_SECONDS * piece.rate], piece.rate, WIDE_RATE))
        return cls(Backgrounds(sounds), archive.digest(sounds))


class UtteranceExample(Example, Protocol):
    """An example that knows what it was made from."""

    @property
    def utterance(self) -> Utterance: ...
    @property
    def variation(self) -> Variation: ...


@dataclass(frozen=True, eq=False)
class CachedExample:
    utterance: Utterance
    variation: Variation
    quality: Quality
    keys: Mapping[FrontEnd, str]
    cache: Cache

    @property
    def speaker(self) -> str:
        speed = self.variation.speed
        return self.utterance.speaker if speed == 1 else f"{self.utterance.speaker}\n{speed}"

    @property
    def sex(self) -> str | None:
        return self.utterance.clip.sex

    @property
    def group(self) -> int | None:
        return self.variation.group

    def frames(self, frontend: FrontEnd) -> Frames:
        return self.cache.read_array(self.keys[frontend]).astype(np.float32)

    def vector(self, frontend: FrontEnd, embedder: Embedder) -> Vector:
        if not is_builtin(embedder):
            return np.asarray(embedder.embed(self.frames(frontend)), np.float32)
        key = key_of(self.keys[frontend], _embedder_key(embedder))
        if not self.cache.has(key):
            self.cache.write_array(key, embedder.embed(self.frames(frontend)))
        return self.cache.read_array(key)


@dataclass(frozen=True, eq=False)
class ExampleMaker:
    """Makes an utterance's examples, decoding it only if the cache lacks one."""

    cache: Cache
    rule: ConditionRule
    min_seconds: float
    talkers: Talkers

    def __call__(self, order: Order) -> list[CachedExample] | UnusableAudio:
        utterance, wanted = order
        content = _content_key(utterance.clip)
        recordings = cache(partial(self._decode, utterance.clip))
        examples = []
        try:
            for variation, frontends in wanted.items():
                key = key_of(
                    content,
                    variation,
                    self.talkers.key if variation.has_talkers else "",
                    frontends,
                    self.rule,
                    self.min_seconds,
                    audio_code(),
                )
                make = partial(self._extract, recordings, int(key_of(content, variation), 16), variation)
                examples += [
                    CachedExample(
                        utterance, variation, quality, dict(zip(frontends, keys, strict=True)), self.cache
                    )
                    for quality, keys in self.cache.remember(key, partial(make, frontends), valid=self._whole)
                ]
        except UnusableAudio as error:
            return error
        return examples

    def _decode(self, clip: Clip) -> list[Recording]:
        return [speech.recording for speech in speech_pieces(clip, min_seconds=self.min_seconds)]

    def _extract(
        self,
        recordings: Callable[[], list[Recording]],
        seed: int,
        variation: Variation,
        frontends: Sequence[FrontEnd],
    ) -> _Pieces:
        copies = (
            with_condition(detect_speech(variation.apply(piece, seed, self.talkers.backgrounds)), self.rule)
            for piece in recordings()
        )
        return tuple(
            (speech.quality, tuple(self._keep(speech.frames(frontend)) for frontend in frontends))
            for speech in copies
            if speech.quality.seconds >= self.min_seconds
        )

    def _keep(self, frames: Frames) -> str:
        """Frames are filed by their own content, so all that follows from equal frames is shared."""
        kept = frames if frames.ndim == 1 else frames.astype(np.float16)  # a waveform needs its precision
        key = key_of(kept.shape, hashlib.sha256(kept.tobytes()).digest())
        if not self.cache.has(key):
            self.cache.write_array(key, kept)
        return key

    def _whole(self, pieces: _Pieces) -> bool:
        return all(self.cache.has(key) for _, keys in pieces for key in keys)


def variations_of(recipe: Recipe, own: Sequence[Utterance]) -> list[list[Variation]]:
    """For each of one speaker's recordings: itself, and the copies that it was drawn for."""
    variations = [[Variation()] for _ in own]
    for copies in recipe.copies:
        for number in range(copies.count):
            setups = [seed_of(recipe.seed, one.id, copies.speed, number) for one in own]
            for at in sorted(range(len(own)), key=setups.__getitem__)[: copies.per_speaker]:
                variations[at].append(Variation(copies.channel, setups[at], copies.speed))
    return variations


def _content_key(clip: Clip) -> str:
    if isinstance(clip.source, str | os.PathLike):
        status = Path(clip.source).stat()
        content = _file_digest(Path(clip.source), status.st_size, status.st_mtime_ns)
    else:
        content = key_of(*_sample_digests(clip))
    return key_of(content, clip.channel, clip.start, clip.end, clip.condition)


def _sample_digests(clip: Clip) -> Iterator[bytes]:
    return (hashlib.sha256(piece.samples.tobytes()).digest() for piece in read_pieces(clip))


@lru_cache(maxsize=256)  # a long recording's segments come one after another
def _file_digest(path: Path, size: int, modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cached(LRUCache(16), key=lambda embedder: embedder, lock=threading.Lock())
def _embedder_key(embedder: Embedder) -> str:
    return key_of(archive.digest(embedder), embedder_code())
