"""The takes that a pass-phrase system is trained and calibrated on. Being short, they stay in memory."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxkernel.archive import digest
from voxkernel.arrays import Frames, Vector
from voxkernel.audio.decode import read_audio
from voxkernel.corpus.corpora import MANIFEST, Utterance, read_corpus
from voxkernel.corpus.words import read_words
from voxkernel.embedders.protocol import Embedder
from voxkernel.errors import BadList, UnusableAudio
from voxkernel.frontend.augment import Channel, augment
from voxkernel.frontend.endpoints import find_sound
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.quality import Quality
from voxkernel.recipes.cache import key_of
from voxkernel.recipes.schema import Recipe
from voxkernel.verifiers.passphrase import take_of

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PhraseExample:
    utterance: Utterance  # its session is the phrase
    channel: Channel
    speed: float
    quality: Quality
    bands: Mapping[FrontEnd, Frames]

    @property
    def phrase(self) -> str:
        return self.utterance.session or ""

    @property
    def speaker(self) -> str:
        """A changed speed makes a new one."""
        return f"{self.utterance.speaker} {self.speed}"

    @property
    def sex(self) -> str | None:
        return self.utterance.clip.sex

    @property
    def keys(self) -> Mapping[FrontEnd, str]:
        return {frontend: digest(frames) for frontend, frames in self.bands.items()}

    def frames(self, frontend: FrontEnd) -> Frames:
        return self.bands[frontend]

    def vector(self, frontend: FrontEnd, embedder: Embedder) -> Vector:
        return embedder.embed(self.bands[frontend])


def read_phrases(corpus: Sequence[Utterance] | str | os.PathLike[str]) -> Sequence[Utterance]:
    """Utterances whose session is the phrase: from a table's word column, or from SPEAKER/PHRASE/FILE."""
    if isinstance(corpus, str | os.PathLike):
        path = Path(corpus)
        corpus = read_corpus(path)
        if path.is_file() or (path / MANIFEST).is_file():
            words = {clip: word for word, clip in read_words(path)}
            corpus = [Utterance(one.id, one.clip, one.speaker, words.get(one.clip)) for one in corpus]
        else:  # a tree's sessions start with their speaker, but phrases are shared
            corpus = [replace(one, session=(one.session or "").rpartition("/")[2]) for one in corpus]
    if unnamed := next((one for one in corpus if not one.session), None):
        raise BadList(
            f"{unnamed.id}: which phrase it holds is not said. Give a table with path, speaker and word, "
            "or a folder of SPEAKER/PHRASE/FILE."
        )
    return corpus


def make_examples(recipe: Recipe, utterance: Utterance) -> list[PhraseExample]:
    """The take through each channel and at each speed that the recipe names; none if it is unusable.

    Everybody who says one phrase shares a simulated room and line, which therefore tell nobody apart.
    """
    ways = [(channel, 1.0) for channel in ("clean", *recipe.calibration.channels)]
    ways += [(copies.channel, copies.speed) for copies in recipe.copies]
    frontends = {part.frontend for part in recipe.parts.values()}
    setup, noise = (int(key_of(recipe.seed, name)[:12], 16) for name in (utterance.session, utterance.id))
    examples, rng = [], np.random.default_rng(noise)
    try:
        recording = read_audio(utterance.clip)
        for channel, speed in dict.fromkeys(ways):
            copy = augment(recording, channel, setup=setup, rng=rng, speed=speed)
            take = take_of(copy, find_sound(copy, min_seconds=recipe.min_seconds))
            bands = {frontend: take.frames(frontend) for frontend in frontends}
            examples.append(PhraseExample(utterance, channel, speed, take.quality, bands))
    except UnusableAudio as error:
        if not examples:
            log.warning("Skipped %s", error)
    return examples
