"""Training the pass-phrase system."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from itertools import chain

import numpy as np

from voxkernel.corpus.corpora import Utterance
from voxkernel.errors import BadRecipe, CorpusTooSmall
from voxkernel.recipes.calibrate import Measured, fit_calibrations
from voxkernel.recipes.phrase_examples import PhraseExample, make_examples
from voxkernel.recipes.phrase_trials import measure_phrases
from voxkernel.recipes.schema import Recipe
from voxkernel.recipes.workshop import CachingWorkshop
from voxkernel.verifiers.fused import Fused, Part
from voxkernel.verifiers.passphrase import PhraseExtractor
from voxkernel.verifiers.phrase import PhraseSettings
from voxkernel.verifiers.system import System
from voxkernel.verifiers.training import TrainingSet

FEWEST_SPEAKERS = 8
_FOLDS = 2
# Even the closest voices of a crowd-sourced corpus have devices and accents of their own. People who share
# those score higher, so calibration credits each impostor with this many deviations more.
_IMPOSTOR_ALLOWANCE = 0.3
_SHORT_SECONDS = 0.4  # shorter takes need a higher threshold; among longer ones, length shows only the word


def train_passphrase(recipe: Recipe, utterances: Sequence[Utterance], shop: CachingWorkshop) -> System:
    """Corpora of repeated phrases are small, so everybody serves twice.

    Each half of the speakers is scored by a system trained on the other half, and those scores calibrate
    the system that is trained on all.
    """
    if not all(isinstance(part.verifier, PhraseSettings) for part in recipe.parts.values()):
        raise BadRecipe(f'{recipe.name}: every verifier of a pass-phrase system needs kind = "phrase".')
    speakers = np.random.default_rng(recipe.seed).permutation(sorted({one.speaker for one in utterances}))
    if len(speakers) < FEWEST_SPEAKERS:
        raise CorpusTooSmall(f"Pass-phrases need {FEWEST_SPEAKERS} speakers, not {len(speakers)}. Add more.")
    examples = list(chain.from_iterable(shop.map("features")(partial(make_examples, recipe), utterances)))
    folds = [_measure_fold(recipe, examples, set(speakers[n::_FOLDS]), shop) for n in range(_FOLDS)]
    trials = Measured(
        np.concatenate([fold.raw for fold in folds]),
        np.concatenate([fold.measures for fold in folds]),
        np.concatenate([fold.labels for fold in folds]),
        np.concatenate([fold.speakers + n * len(speakers) for n, fold in enumerate(folds)]),
    )
    # Only three takes were ever enrolled here, and more are scored as three: their length must not matter.
    trials.measures[:, 0] = 1.0
    trials.measures[:, 3] = np.minimum(trials.measures[:, 3], _SHORT_SECONDS)
    trials.raw[~trials.labels] += _IMPOSTOR_ALLOWANCE
    extractor = PhraseExtractor(_train_parts(recipe, examples, shop), "bandwidth", recipe.min_seconds)
    return System(extractor, fit_calibrations(trials, extractor.verifier, recipe.calibration.caution))


def _measure_fold(
    recipe: Recipe, examples: Sequence[PhraseExample], held_out: set[str], shop: CachingWorkshop
) -> Measured:
    fused = _train_parts(recipe, [x for x in examples if x.utterance.speaker not in held_out], shop)
    channels = recipe.calibration.channels
    tests = [
        x for x in examples if x.utterance.speaker in held_out and x.speed == 1 and x.channel in channels
    ]
    return measure_phrases(fused, tests, shop.map("calibration"))


def _train_parts(recipe: Recipe, examples: Sequence[PhraseExample], shop: CachingWorkshop) -> Fused:
    def train(name: str) -> Part:
        part = recipe.parts[name]
        heard = [example for example in examples if example.channel in part.channels]
        if not heard:
            raise CorpusTooSmall(f"parts.{name} has no usable recordings to train on. Add some.")
        verifier = part.verifier.train(TrainingSet(heard, part.frontend, recipe.seed, shop, name))
        return Part(part.frontend, verifier, astuple(part.weights))

    return Fused(dict(zip(recipe.parts, shop.map("training")(train, list(recipe.parts)), strict=True)))
