"""From a recipe and a corpus to a calibrated model."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any

from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.corpora import read_corpus
from voxkernel.embedders.onnx import OnnxEmbedder, OnnxSettings, load_network
from voxkernel.embedders.space import VectorSpace
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.errors import BadRecipe, CorpusTooSmall
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.system.extractors import Extractor
from voxkernel.system.model import PASSPHRASE, SPEAKER, Model, ModelSource, embedded_model, load_model
from voxkernel.system.system import DEFAULT_FAR, System
from voxkernel.training.augmentation.conditions import Channel
from voxkernel.training.examples import CachedExample, Order, Talkers, Variation, variations_of
from voxkernel.training.groups import GROUP_SIZE, at_other_pitches, draw_groups, orders_for, populations
from voxkernel.training.phrases import read_phrases, train_passphrase
from voxkernel.training.recipes import RecipeSource, load_recipe
from voxkernel.training.runner import CachingRunner, open_runner
from voxkernel.training.schema import PartRecipe, Recipe
from voxkernel.training.split import FEWEST_SPEAKERS, Roles, assign_roles, by_speaker
from voxkernel.training.thresholds import fit_calibrations, measure_held_out
from voxkernel.verifiers.fused import Fused, Part

type CorpusSource = Sequence[Utterance] | str | os.PathLike[str]
log = logging.getLogger(__name__)


def train(
    recipe: RecipeSource,
    corpus: CorpusSource,
    *,
    cohort: CorpusSource | None = None,
    dev: CorpusSource | None = None,
    model: ModelSource = None,
    onnx: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Model:
    """Train and calibrate a model. The same recipe, corpus and seed give the same model.

    Without `cohort` and `dev`, the speakers for score normalisation and calibration come from `corpus`.
    With `model`, the result also has that model's systems for other jobs. With `scheduler`, the address of a
    Dask scheduler, its workers do the work.
    """
    recipe = load_recipe(recipe, onnx=os.fspath(onnx) if onnx else None, preset=preset)
    recipe = recipe if seed is None else replace(recipe, seed=seed)
    _check_networks(recipe)
    base = None if model is None else load_model(model)
    if recipe.system == PASSPHRASE:
        if cohort is not None or dev is not None:
            raise BadRecipe(
                f"{recipe.name}: takes all its speakers from one corpus. Drop --cohort and --dev."
            )
        phrases = read_phrases(corpus)
        with open_runner(jobs, scheduler, cache, progress) as runner:
            system = train_passphrase(recipe, phrases, _speaker_network(base), runner)
        counts = {"speakers": len({one.speaker for one in phrases}), "recordings": len(phrases)}
        trained = Model.of(recipe.name, PASSPHRASE, system, {PASSPHRASE: {"seed": recipe.seed, **counts}})
        return base.joined(trained) if base else trained
    given = [None if source is None else _utterances(source) for source in (cohort, dev)]
    roles = assign_roles(_utterances(corpus), given[0], given[1], recipe.split, recipe.seed)
    with open_runner(jobs, scheduler, cache, progress) as runner:
        talkers = Talkers.of(roles.background)
        fused = train_parts(recipe, roles, talkers, runner)
        calibrations = fit_calibrations(measure_held_out(fused, recipe, roles.dev, talkers, runner), fused)
    system = System(Extractor(fused, recipe.conditions, recipe.min_seconds), calibrations)
    if system.smallest_far > DEFAULT_FAR:
        log.warning(
            "So few speakers were held out that decisions need --far %g or more. Scoring is not affected.",
            system.smallest_far,
        )
    trained = Model.of(recipe.name, SPEAKER, system, _about(recipe, roles, runner))
    return base.joined(trained) if base else trained


def _speaker_network(base: Model | None) -> VectorSpace:
    """The one that a pass-phrase system borrows: the base model's, or else the embedded model's."""

    def networks(model: Model | None) -> Iterator[VectorSpace]:
        parts = model.system().extractor.verifier.parts.values() if model and SPEAKER in model.systems else ()
        for part in parts:
            space = getattr(getattr(part.verifier, "inner", part.verifier), "space", None)
            if space and isinstance(space.embedder, OnnxEmbedder):
                yield space

    return next(networks(base), None) or next(networks(embedded_model()))


def train_parts(recipe: Recipe, roles: Roles, talkers: Talkers, runner: CachingRunner) -> Fused:
    for name, part in recipe.parts.items():
        if part.normalization and not roles.cohort and getattr(part.verifier, "keeps_impostors", False):
            raise BadRecipe(
                f"{recipe.name}: the SVMs of parts.{name} would meet the cohort as impostors too. "
                "Set split.cohort above 0, or give --cohort."
            )
    background = runner.prepare(recipe, list(_orders(recipe, roles.background)), talkers, "features")
    background += _grouped_examples(recipe, roles.background, talkers, runner)
    cohort = (
        runner.prepare(recipe, list(_orders(recipe, roles.cohort)), talkers, "cohort: features") or background
    )
    cohort = _long_enough(cohort, recipe.split.cohort_min_seconds)
    parts = {}
    for name, part in recipe.parts.items():
        data, members = (
            TrainingSet(_examples_for(part, examples), part.frontend, recipe.seed, runner, name)
            for examples in (background, cohort)
        )
        if min(len(set(data.speakers)), len(set(members.speakers))) < FEWEST_SPEAKERS:
            log.warning("%s: left out, as the corpus has too little usable speech of its kind.", name)
            continue
        verifier = part.verifier.train(data)
        if part.normalization:
            verifier = part.normalization.train(verifier, members)
        parts[name] = Part(part.frontend, verifier, astuple(part.weights), part.ceiling)
    if not parts:
        raise CorpusTooSmall("Too few speakers have usable speech for this recipe. Add recordings.")
    if not any(part.weights[0] for part in parts.values()):  # a corpus of calls: hear all audio as one
        parts = {name: replace(part, weights=(part.weights[2],) * 3) for name, part in parts.items()}
    return Fused(parts)


def _check_networks(recipe: Recipe) -> None:
    """A network that cannot be had or run is refused before the long work."""
    for part in recipe.parts.values():
        if isinstance(embedder := getattr(part.verifier, "embedder", None), OnnxSettings):
            load_network(embedder.network)


def _grouped_examples(
    recipe: Recipe, utterances: Sequence[Utterance], talkers: Talkers, runner: CachingRunner
) -> list[CachedExample]:
    if not recipe.groups:
        return []
    rest: Channel = "processed" if any(copy.channel == "processed" for copy in recipe.copies) else "any"
    people = populations(utterances, recipe.groups * GROUP_SIZE, recipe.seed, runner.map("groups: pitch"))
    count = min(recipe.groups, 2 * sum(map(len, people)))
    members = at_other_pitches(draw_groups(people, count, ["clean"], 2, recipe.seed + 1, rest))
    orders = orders_for(members, _frontends(recipe, Variation(rest)))
    return runner.prepare(recipe, orders, talkers, "groups: features")


def _utterances(source: CorpusSource) -> Sequence[Utterance]:
    return read_corpus(source) if isinstance(source, str | os.PathLike) else source


def _orders(recipe: Recipe, utterances: Sequence[Utterance]) -> Iterator[Order]:
    """Each recording and its copies, with the front ends of the parts that train on them."""
    for own in by_speaker(utterances).values():
        for utterance, variations in zip(own, variations_of(recipe, own), strict=True):
            wanted = {variation: _frontends(recipe, variation) for variation in variations}
            yield utterance, {variation: frontends for variation, frontends in wanted.items() if frontends}


def _frontends(recipe: Recipe, variation: Variation) -> list[FrontEnd]:
    parts = recipe.parts.values()
    return list(dict.fromkeys(part.frontend for part in parts if variation.channel in part.channels))


def _examples_for(part: PartRecipe, examples: Sequence[CachedExample]) -> list[CachedExample]:
    takes_calls = part.weights.crossed or part.weights.telephone
    return [
        example
        for example in examples
        if example.variation.channel in part.channels and (takes_calls or not example.quality.narrowband)
    ]


def _long_enough(cohort: list[CachedExample], seconds: float) -> list[CachedExample]:
    """The recordings with this much speech or, if that is under half of them, the longer half."""
    lengths = sorted(example.quality.seconds for example in cohort)
    if lengths and (median := lengths[len(lengths) // 2]) < seconds:
        log.warning("Cohort: %g s of speech a recording asked for; taking those of %g s.", seconds, median)
        seconds = median
    return [example for example in cohort if example.quality.seconds >= seconds]


def _about(recipe: Recipe, roles: Roles, runner: CachingRunner) -> dict[str, Any]:
    counts = {
        role: {"speakers": len({utterance.speaker for utterance in some}), "recordings": len(some)}
        for role, some in vars(roles).items()
    }
    return {"description": recipe.description, "seed": recipe.seed, **counts, "skipped": len(runner.skipped)}
