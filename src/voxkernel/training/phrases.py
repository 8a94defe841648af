"""Training and calibrating a pass-phrase system. Takes are short, so they stay in memory."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from voxkernel.archive import digest
from voxkernel.arrays import Doubles, Frames, Indices, Map, Mask, Pairs, Vector, groups, numbered
from voxkernel.audio.decode import read_audio
from voxkernel.cache import seed_of
from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.corpora import MANIFEST, read_corpus, read_words
from voxkernel.embedders.projection import unit_length
from voxkernel.embedders.protocol import Embedder
from voxkernel.embedders.space import VectorSpace
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.errors import BadList, BadRecipe, CorpusTooSmall, UnusableAudio
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import Quality
from voxkernel.passphrase.averaging import TAKES
from voxkernel.passphrase.takes import find_take
from voxkernel.passphrase.verifier import PhraseSettings
from voxkernel.scoring.trials import LabelledScores, RawScores
from voxkernel.system.extractors import PhraseExtractor
from voxkernel.system.system import System
from voxkernel.training.augmentation.conditions import Channel
from voxkernel.training.examples import Talkers, Variation, variations_of
from voxkernel.training.runner import CachingRunner
from voxkernel.training.schema import Recipe
from voxkernel.training.split import by_speaker
from voxkernel.training.thresholds import fit_calibrations
from voxkernel.verifiers.fused import Fused, Part, measure_in_blocks

log = logging.getLogger(__name__)

FEWEST_PHRASE_SPEAKERS = 8
_FOLDS = 2
# A corpus of both sexes, on as many devices as people, has far easier impostors than an office.
_CLOSEST_SHARE = 0.1  # of the other speakers, who serve as impostors
_SHORT_SECONDS = 0.4  # shorter takes need a higher threshold; among longer ones, length shows only the word


@dataclass(frozen=True, eq=False)
class PhraseExample:
    utterance: Utterance  # its session is the phrase
    variation: Variation
    quality: Quality
    bands: Mapping[FrontEnd, Frames]
    embedding: Vector  # by the speaker network

    @property
    def phrase(self) -> str:
        return self.utterance.session or ""

    @property
    def speaker(self) -> str:
        """A changed speed makes a new one."""
        return f"{self.utterance.speaker} {self.variation.speed}"

    @property
    def sex(self) -> str | None:
        return self.utterance.clip.sex

    @property
    def group(self) -> int | None:
        return self.variation.group

    @property
    def keys(self) -> Mapping[FrontEnd, str]:
        return {frontend: digest(frames) for frontend, frames in self.bands.items()}

    def frames(self, frontend: FrontEnd) -> Frames:
        return self.bands[frontend]

    def vector(self, frontend: FrontEnd, embedder: Embedder) -> Vector:
        return self.embedding


def read_phrases(
    corpus: Sequence[Utterance] | str | os.PathLike[str], encoding: str | None = None
) -> Sequence[Utterance]:
    """Utterances whose session is the phrase: from a table's word column, or from SPEAKER/PHRASE/FILE."""
    if isinstance(corpus, str | os.PathLike):
        path = Path(corpus)
        corpus = read_corpus(path, encoding=encoding)
        if path.is_file() or (path / MANIFEST).is_file():
            words = {clip: word for word, clip in read_words(path, encoding=encoding)}
            corpus = [replace(one, session=words.get(one.clip)) for one in corpus]
        else:  # a tree's sessions start with their speaker, but phrases are shared
            corpus = [replace(one, session=(one.session or "").rpartition("/")[2]) for one in corpus]
    if unnamed := next((one for one in corpus if not one.session), None):
        raise BadList(
            f"{unnamed.id}: which phrase it holds is not said. Give a table with path, speaker and word, "
            "or a folder of SPEAKER/PHRASE/FILE."
        )
    return corpus


def train_passphrase(
    recipe: Recipe, utterances: Sequence[Utterance], network: VectorSpace, runner: CachingRunner
) -> System:
    """Corpora of repeated phrases are small, so everybody serves twice.

    Each half of the speakers is scored by a system trained on the other half, and those scores calibrate
    the system that is trained on all.
    """
    _check(recipe)
    speakers = np.random.default_rng(recipe.seed).permutation(sorted({one.speaker for one in utterances}))
    if len(speakers) < FEWEST_PHRASE_SPEAKERS:
        raise CorpusTooSmall(
            f"Pass-phrases need {FEWEST_PHRASE_SPEAKERS} speakers, not {len(speakers)}. Add more."
        )
    make = partial(_examples, recipe, network, Talkers.of(utterances))
    examples = list(chain.from_iterable(runner.map("features")(make, _orders(recipe, utterances))))
    training = [example for example in examples if example.group is None]
    folds = []
    for fold in range(_FOLDS):
        held_out = set(speakers[fold::_FOLDS])
        fused = _train_parts(
            recipe, [x for x in training if x.utterance.speaker not in held_out], network, runner
        )
        tests = [x for x in examples if x.group is not None and x.utterance.speaker in held_out]
        folds.append(_measure(fused, tests, speakers.tolist(), runner.map("calibration")))
    scores, people = (
        RawScores.joined([fold[0] for fold in folds]),
        np.concatenate([fold[1] for fold in folds]),
    )
    # Only three takes were ever enrolled here, and more are scored as three: their length must not matter.
    scores = replace(
        scores, seconds=np.column_stack([np.ones(len(scores)), scores.seconds[:, 1].clip(0, _SHORT_SECONDS)])
    )
    trials = LabelledScores(scores, people[:, 0] == people[:, 1], people, np.zeros(len(scores), np.intp))
    extractor = PhraseExtractor(
        _train_parts(recipe, training, network, runner), "bandwidth", recipe.min_seconds
    )
    return System(extractor, fit_calibrations(trials, extractor.verifier))


def _check(recipe: Recipe) -> None:
    for name, part in recipe.parts.items():
        if not isinstance(part.verifier, PhraseSettings):
            raise BadRecipe(f'{recipe.name}: every verifier of a pass-phrase system needs kind = "phrase".')
        if part.normalization:
            raise BadRecipe(
                f"{recipe.name}: a phrase normalises its own scores. Remove parts.{name}.normalization."
            )
    if recipe.groups:
        raise BadRecipe(f"{recipe.name}: a pass-phrase system takes only calibration.groups. Remove groups.")


def _orders(recipe: Recipe, utterances: Sequence[Utterance]) -> Iterator[tuple[Utterance, list[Variation]]]:
    """Each take with its copies to train on, and those to calibrate on.

    Everybody who says one phrase forms a group in each of several conditions, the first of them clean.
    """
    phrases = sorted({one.session or "" for one in utterances})
    limits = recipe.calibration
    rounds = max(limits.groups // len(phrases), len(limits.channels) + 1)
    channels: list[Channel] = [*limits.channels, *["processed"] * rounds]  # type: ignore[list-item]
    for own in by_speaker(utterances).values():
        for utterance, copies in zip(own, variations_of(recipe, own), strict=True):
            phrase = phrases.index(utterance.session or "")
            # A copy's takes of one phrase share a setup, so that they can be enrolled together.
            seen: Counter[Variation] = Counter()
            for at, copy in enumerate(copies[1:], 1):
                seen[kind := replace(copy, setup=0)] += 1
                copies[at] = replace(copy, setup=seed_of(recipe.seed, phrase, kind, seen[kind]))
            shared = [
                Variation(channel, seed_of("group", recipe.seed, phrase, n), group=phrase * rounds + n)
                for n, channel in enumerate(channels[:rounds])
            ]
            yield utterance, copies + shared


def _examples(
    recipe: Recipe, network: VectorSpace, talkers: Talkers, order: tuple[Utterance, list[Variation]]
) -> list[PhraseExample]:
    """Those of a take's copies that are usable."""
    (utterance, variations), examples = order, []
    frontends = {part.frontend for part in recipe.parts.values()}
    try:
        recording = read_audio(utterance.clip)
    except UnusableAudio as error:
        log.warning("Skipped %s", error)
        return []
    for variation in variations:
        copy = variation.apply(recording, seed_of(utterance.id, variation), talkers.backgrounds)
        with suppress(UnusableAudio):
            take = find_take(copy, min_seconds=recipe.min_seconds)
            bands = {frontend: take.frames(frontend) for frontend in frontends}
            embedding = take.vector(network.frontend, network.embedder)
            examples.append(PhraseExample(utterance, variation, take.quality, bands, embedding))
    return examples


def _train_parts(
    recipe: Recipe, examples: Sequence[PhraseExample], network: VectorSpace, runner: CachingRunner
) -> Fused:
    def train(name: str) -> Part:
        part = recipe.parts[name]
        own = [example for example in examples if example.variation.channel in part.channels]
        if not own:
            raise CorpusTooSmall(f"parts.{name} has no usable recordings to train on. Add some.")
        assert isinstance(part.verifier, PhraseSettings)
        verifier = part.verifier.train(TrainingSet(own, part.frontend, recipe.seed, runner, name), network)
        return Part(part.frontend, verifier, astuple(part.weights), part.ceiling)

    return Fused(dict(zip(recipe.parts, runner.map("training")(train, list(recipe.parts)), strict=True)))


def _measure(
    fused: Fused, examples: Sequence[PhraseExample], names: list[str], map: Map
) -> tuple[RawScores, Pairs]:
    """The owner against like voices who say the same phrase, and who speaks on each side.

    They share the condition, or else one side is clean and the other a call.
    """
    speaker = np.array([names.index(example.utterance.speaker) for example in examples])
    group, phrase, recording = (
        numbered(labels)
        for labels in zip(*((x.group, x.phrase, x.utterance.id) for x in examples), strict=True)
    )
    clean = np.array([example.variation.channel == "clean" for example in examples])
    call = np.array([example.variation.channel == "phone" for example in examples])
    observations = list(map(fused.observe, examples))
    shared = next(name for name in fused.parts if all(name in each.parts for each in observations))
    alike = _alike(np.array([each.parts[shared].vector for each in observations]), speaker, len(names))
    enrolments = list(_enrolments(numbered(zip(speaker, group, strict=True))))
    pairs = [np.empty((0, 2), np.intp)]
    for model, (own, *_) in enumerate(enrolments):
        crossed = (clean & call[own]) | (call & clean[own])
        tried = (group == group[own]) | (crossed & (phrase == phrase[own]))
        owner = (speaker == speaker[own]) & ~np.isin(recording, recording[enrolments[model]])
        tests = np.flatnonzero(tried & (owner | alike[speaker[own], speaker]))
        pairs.append(np.column_stack([np.full(len(tests), model), tests]))
    trials = np.concatenate(pairs)
    voiceprints = list(map(fused.enroll, ([observations[at] for at in own] for own in enrolments)))
    owners = speaker[np.array([own[0] for own in enrolments], np.intp)]
    scores = measure_in_blocks(fused.measure, voiceprints, observations, trials, map)
    return scores, np.column_stack([owners[trials[:, 0]], speaker[trials[:, 1]]])


def _alike(vectors: Doubles, speaker: Indices, count: int) -> Mask:
    """(count, count): whether the second speaker is among those who sound most like the first."""
    present = np.unique(speaker)
    means = unit_length(np.array([vectors[at].mean(axis=0) for _, at in groups(speaker)]))
    likeness = means @ means.T
    np.fill_diagonal(likeness, likeness.min() - 1)
    alike = np.zeros((count, count), bool)
    alike[np.ix_(present, present)] = likeness >= np.quantile(
        likeness, 1 - _CLOSEST_SHARE, axis=1, keepdims=True
    )
    return alike


def _enrolments(sittings: Indices) -> Iterator[Indices]:
    """Three takes of a sitting. Of four or more, two enrolments, since owners' trials are scarce."""
    for _, takes in groups(sittings):
        if len(takes) >= TAKES:
            yield takes[:TAKES]
        if len(takes) > TAKES:
            yield takes[-TAKES:]
