"""From a recipe and a corpus to a calibrated model."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any, TypeAlias

from voxkernel.corpus.corpora import Utterance, read_corpus
from voxkernel.embedders.onnx import OnnxSettings, load_network
from voxkernel.errors import BadRecipe, CorpusTooSmall
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.recipes.cache import key_of
from voxkernel.recipes.calibrate import fit_calibrations, measure_held_out
from voxkernel.recipes.catalogue import RecipeSource, load_recipe
from voxkernel.recipes.examples import CachedExample, Variation
from voxkernel.recipes.model import Model, ModelSource, load_model
from voxkernel.recipes.passphrase import train_passphrase
from voxkernel.recipes.phrase_examples import read_phrases
from voxkernel.recipes.schema import PartRecipe, Recipe
from voxkernel.recipes.split import FEWEST_SPEAKERS, Roles, assign_roles, by_speaker
from voxkernel.recipes.workshop import CachingWorkshop, Order, open_workshop
from voxkernel.verifiers.fused import Fused, Part
from voxkernel.verifiers.passphrase import PASSPHRASE
from voxkernel.verifiers.system import DEFAULT_FAR, Extractor, System
from voxkernel.verifiers.training import TrainingSet

CorpusSource: TypeAlias = Sequence[Utterance] | str | os.PathLike[str]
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
        with open_workshop(jobs, scheduler, cache, progress) as shop:
            return _joined(base, _passphrase_model(recipe, phrases, shop))
    given = [None if source is None else _utterances(source) for source in (cohort, dev)]
    roles = assign_roles(_utterances(corpus), given[0], given[1], recipe.split, recipe.seed)
    with open_workshop(jobs, scheduler, cache, progress) as shop:
        fused = train_parts(recipe, roles, shop)
        calibrations = fit_calibrations(
            measure_held_out(fused, recipe, roles.dev, shop), fused, recipe.calibration.caution
        )
    system = System(Extractor(fused, recipe.conditions, recipe.min_seconds), calibrations)
    if system.smallest_far > DEFAULT_FAR:
        log.warning(
            "So few speakers were held out that decisions need --far %g or more. Scoring is not affected.",
            system.smallest_far,
        )
    return _joined(base, Model.of(recipe.name, {"speaker": system}, _about(recipe, roles, shop)))


def _passphrase_model(recipe: Recipe, utterances: Sequence[Utterance], shop: CachingWorkshop) -> Model:
    system = train_passphrase(recipe, utterances, shop)
    about = {"speakers": len({one.speaker for one in utterances}), "recordings": len(utterances)}
    return Model.of(recipe.name, {PASSPHRASE: system}, {PASSPHRASE: {"seed": recipe.seed, **about}})


def _joined(base: Model | None, new: Model) -> Model:
    """A model goes by the name of its speaker system."""
    if base is None:
        return new
    name = new.name if "speaker" in new.systems else base.name
    return Model.of(name, {**base.systems, **new.systems}, {**base.about, **new.about})


def train_parts(recipe: Recipe, roles: Roles, shop: CachingWorkshop) -> Fused:
    for name, part in recipe.parts.items():
        if part.normalization and not roles.cohort and getattr(part.verifier, "keeps_impostors", False):
            raise BadRecipe(
                f"{recipe.name}: the SVMs of parts.{name} would meet the cohort as impostors too. "
                "Set split.cohort above 0, or give --cohort."
            )
    background = shop.prepare(recipe, list(_orders(recipe, roles.background)), "features")
    cohort = shop.prepare(recipe, list(_orders(recipe, roles.cohort)), "cohort: features") or background
    cohort = _long_enough(cohort, recipe.split.cohort_min_seconds)
    parts = {}
    for name, part in recipe.parts.items():
        data, members = (
            TrainingSet(_heard_by(part, examples), part.frontend, recipe.seed, shop, name)
            for examples in (background, cohort)
        )
        if min(len(set(data.speakers)), len(set(members.speakers))) < FEWEST_SPEAKERS:
            log.warning("%s: left out, as the corpus has too little usable speech of its kind.", name)
            continue
        verifier = part.verifier.train(data)
        if part.normalization:
            verifier = part.normalization.train(verifier, members)
        parts[name] = Part(part.frontend, verifier, astuple(part.weights))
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


def _utterances(source: CorpusSource) -> Sequence[Utterance]:
    return read_corpus(source) if isinstance(source, str | os.PathLike) else source


def _orders(recipe: Recipe, utterances: Sequence[Utterance]) -> Iterator[Order]:
    """Each recording and its copies, with the front ends of the parts that train on them."""
    for own in by_speaker(utterances).values():
        for utterance, variations in zip(own, _variations(recipe, own), strict=True):
            wanted = {variation: _frontends(recipe, variation) for variation in variations}
            yield utterance, {variation: frontends for variation, frontends in wanted.items() if frontends}


def _variations(recipe: Recipe, own: Sequence[Utterance]) -> list[list[Variation]]:
    """For each of one speaker's recordings: itself, and the copies that it was drawn for."""
    variations = [[Variation()] for _ in own]
    for copies in recipe.copies:
        for number in range(copies.count):
            setups = [int(key_of((recipe.seed, one.id, copies.speed, number))[:12], 16) for one in own]
            for at in sorted(range(len(own)), key=setups.__getitem__)[: copies.per_speaker]:
                variations[at].append(Variation(copies.channel, setups[at], copies.speed))
    return variations


def _frontends(recipe: Recipe, variation: Variation) -> list[FrontEnd]:
    parts = recipe.parts.values()
    return list(dict.fromkeys(part.frontend for part in parts if variation.channel in part.channels))


def _heard_by(part: PartRecipe, examples: Sequence[CachedExample]) -> list[CachedExample]:
    hears_calls = part.weights.crossed or part.weights.telephone
    return [
        example
        for example in examples
        if example.variation.channel in part.channels and (hears_calls or not example.quality.narrowband)
    ]


def _long_enough(cohort: list[CachedExample], seconds: float) -> list[CachedExample]:
    """The recordings with this much speech or, if that is under half of them, the longer half."""
    lengths = sorted(example.quality.seconds for example in cohort)
    if lengths and (median := lengths[len(lengths) // 2]) < seconds:
        log.warning("Cohort: %g s of speech a recording asked for; taking those of %g s.", seconds, median)
        seconds = median
    return [example for example in cohort if example.quality.seconds >= seconds]


def _about(recipe: Recipe, roles: Roles, shop: CachingWorkshop) -> dict[str, Any]:
    counts = {
        role: {"speakers": len({utterance.speaker for utterance in some}), "recordings": len(some)}
        for role, some in vars(roles).items()
    }
    return {"description": recipe.description, "seed": recipe.seed, **counts, "skipped": len(shop.skipped)}
