"""From a recipe and a corpus to a calibrated model."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.corpora import read_corpus
from voxkernel.corpus.recordings import read_recordings
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.vector_files import VectorSource
from voxkernel.embedders.onnx import OnnxEmbedder, OnnxSettings, load_network
from voxkernel.embedders.space import VectorSpace
from voxkernel.errors import BadRecipe
from voxkernel.scoring.trials import LabelledScores
from voxkernel.system.extractors import Extractor
from voxkernel.system.model import PASSPHRASE, SPEAKER, Model, ModelSource, embedded_model, load_model
from voxkernel.system.system import DEFAULT_FAR, System
from voxkernel.training.examples import Talkers
from voxkernel.training.parts import check_domain, check_roles, prepare_examples, train_parts
from voxkernel.training.phrases import read_phrases, train_passphrase
from voxkernel.training.recipes import RecipeSource, load_recipe
from voxkernel.training.runner import CachingRunner, open_runner
from voxkernel.training.schema import Recipe
from voxkernel.training.split import Roles, assign_roles
from voxkernel.training.thresholds import fit_calibrations, measure_held_out
from voxkernel.training.vectors import GivenVectors
from voxkernel.verifiers.fused import Fused

type CorpusSource = Sequence[Utterance] | str | os.PathLike[str]
type CorpusReader = Callable[[ListPath], Sequence[Utterance]]
log = logging.getLogger(__name__)


def train(
    recipe: RecipeSource,
    corpus: CorpusSource,
    *,
    cohort: CorpusSource | None = None,
    dev: CorpusSource | None = None,
    domain: ListPath | None = None,
    vectors: VectorSource | None = None,
    model: ModelSource = None,
    onnx: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Model:
    """Train and calibrate a model. The same recipe, corpus and seed give the same model.

    Without `cohort` and `dev`, the speakers for score normalisation and calibration come from `corpus`.
    With `model`, the result also has that model's systems for other jobs. With `scheduler`, the address of a
    Dask scheduler, its workers do the work.

    `domain` is unlabelled audio that PLDA is adapted to. With `vectors`, the recipe's back end is trained on
    those embeddings: the corpora then only say who speaks, and `domain` is a file of vectors too.
    """
    recipe = load_recipe(recipe, onnx=os.fspath(onnx) if onnx else None, preset=preset)
    recipe = recipe if seed is None else replace(recipe, seed=seed)
    if vectors is None:
        _check_networks(recipe)
    elif onnx or preset:
        raise BadRecipe("--vectors takes the place of a network. Drop --onnx and --preset.")
    base = None if model is None else load_model(model)
    if recipe.system == PASSPHRASE:
        if any(option is not None for option in (cohort, dev, domain, vectors)):
            raise BadRecipe(
                f"{recipe.name}: takes all its speakers from one corpus of audio. "
                "Drop --cohort and --dev, and --domain and --vectors."
            )
        phrases = read_phrases(corpus, encoding)
        with open_runner(jobs, scheduler, cache, progress) as runner:
            system = train_passphrase(recipe, phrases, _speaker_network(base), runner)
        counts = {"speakers": len({one.speaker for one in phrases}), "recordings": len(phrases)}
        trained = Model.of(recipe.name, PASSPHRASE, system, {PASSPHRASE: {"seed": recipe.seed, **counts}})
        return base.joined(trained) if base else trained
    if vectors is None:
        read: CorpusReader = partial(read_corpus, encoding=encoding)
    else:
        given = GivenVectors.read(vectors, domain)
        recipe, read = given.back_end_of(recipe), partial(given.read_corpus, encoding=encoding)
    others = [None if source is None else _utterances(source, read) for source in (cohort, dev)]
    roles = assign_roles(_utterances(corpus, read), others[0], others[1], recipe.split, recipe.seed)
    check_roles(recipe, roles, has_domain=domain is not None)
    with open_runner(jobs, scheduler, cache, progress) as runner:
        if vectors is None:
            fused, trials = _train_on_audio(recipe, roles, domain, encoding, runner)
        else:
            fused, trials = given.train(recipe, roles, runner)
        calibrations = fit_calibrations(trials, fused)
    system = System(Extractor(fused, recipe.conditions, recipe.min_seconds), calibrations)
    if system.smallest_far > DEFAULT_FAR:
        log.warning(
            "So few speakers were held out that decisions need --far %g or more. Scoring is not affected.",
            system.smallest_far,
        )
    trained = Model.of(recipe.name, SPEAKER, system, _about(recipe, roles, runner))
    return base.joined(trained) if base else trained


def _train_on_audio(
    recipe: Recipe, roles: Roles, domain: ListPath | None, encoding: str | None, runner: CachingRunner
) -> tuple[Fused, LabelledScores]:
    """The trained parts, and their trials of the held-out speakers."""
    clips = [] if domain is None else list(read_recordings([domain], encoding).values())
    if domain is not None:
        check_domain(domain, len(clips))
    talkers = Talkers.of(roles.background)
    fused = train_parts(recipe, prepare_examples(recipe, roles, clips, talkers, runner), runner)
    return fused, measure_held_out(fused, recipe, roles.dev, talkers, runner)


def _speaker_network(base: Model | None) -> VectorSpace:
    """The one that a pass-phrase system borrows: the base model's, or else the embedded model's."""

    def networks(model: Model | None) -> Iterator[VectorSpace]:
        parts = model.system().extractor.verifier.parts.values() if model and SPEAKER in model.systems else ()
        for part in parts:
            space = getattr(getattr(part.verifier, "inner", part.verifier), "space", None)
            if space and isinstance(space.embedder, OnnxEmbedder):
                yield space

    return next(networks(base), None) or next(networks(embedded_model()))


def _check_networks(recipe: Recipe) -> None:
    """A network that cannot be had or run is refused before the long work."""
    for part in recipe.parts.values():
        if isinstance(embedder := getattr(part.verifier, "embedder", None), OnnxSettings):
            load_network(embedder.network)


def _utterances(source: CorpusSource, read: CorpusReader) -> Sequence[Utterance]:
    return read(source) if isinstance(source, str | os.PathLike) else source


def _about(recipe: Recipe, roles: Roles, runner: CachingRunner) -> dict[str, Any]:
    counts = {
        role: {"speakers": len({utterance.speaker for utterance in some}), "recordings": len(some)}
        for role, some in vars(roles).items()
    }
    return {"description": recipe.description, "seed": recipe.seed, **counts, "skipped": len(runner.skipped)}
