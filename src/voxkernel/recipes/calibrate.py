"""The last step of training: calibrating each condition on held-out speakers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Doubles, Mask, Pairs, Scores
from voxkernel.corpus.corpora import Utterance
from voxkernel.errors import CorpusTooSmall
from voxkernel.recipes.held_out import make_trials, plan_variations
from voxkernel.recipes.schema import Recipe
from voxkernel.recipes.workshop import CachingWorkshop
from voxkernel.scoring.calibration import Calibration, fit_calibration
from voxkernel.scoring.caution import Caution
from voxkernel.verifiers.blocks import measure_in_blocks
from voxkernel.verifiers.fused import TELEPHONE, Fused, conditions

log = logging.getLogger(__name__)
_FEWEST_TRIALS = 4  # of each class


@dataclass(frozen=True, eq=False)
class Measured:
    raw: Scores
    measures: Doubles
    labels: Mask
    speakers: Pairs


def measure_held_out(
    fused: Fused, recipe: Recipe, dev: Sequence[Utterance], shop: CachingWorkshop
) -> Measured:
    frontends = list(dict.fromkeys(recipe.parts[name].frontend for name in fused.parts))
    orders = [
        (utterance, dict.fromkeys(variations, frontends))
        for utterance, variations in plan_variations(dev, recipe.calibration, recipe.seed)
    ]
    examples = shop.prepare(recipe, orders, "calibration: features")
    trials = make_trials(examples, recipe.calibration, recipe.seed) if examples else None
    if trials is None or trials.labels.all() or not trials.labels.any():
        raise CorpusTooSmall(
            "The held-out speakers give no trials to calibrate on: at least two of them need usable speech, "
            "and one needs two recordings. Add recordings, or cut long ones into several files."
        )
    observations = list(shop.map("calibration: observing")(fused.observe, examples))
    enrolments = [[observations[index] for index in members] for members in trials.enrolments]
    voiceprints = list(shop.map("calibration: enrolling")(fused.enroll, enrolments))
    raw, measures = measure_in_blocks(
        fused, voiceprints, observations, trials.pairs, shop.map("calibration: scoring")
    )
    return Measured(raw, measures, trials.labels, trials.speakers)


def fit_calibrations(trials: Measured, fused: Fused, caution: Caution) -> tuple[Calibration | None, ...]:
    """One for each condition. A model of calls alone hears all audio as a call, and has one for all."""
    condition = conditions(trials.measures)
    fitted = [_fit(trials, condition == wanted, caution) for wanted in range(3)]
    if not any(fitted):
        raise CorpusTooSmall("The held-out speakers give too few trials to calibrate on. Add recordings.")
    scored_alike = all(len(set(part.weights)) == 1 for part in fused.parts.values())
    return tuple(calibration or (fitted[TELEPHONE] if scored_alike else None) for calibration in fitted)


def count_speaker_pairs(speakers: Pairs) -> int:
    """The distinct pairs, in either order, among rows (N, 2) of speaker numbers."""
    return len(np.unique(speakers.min(axis=1) * (speakers.max() + 1) + speakers.max(axis=1)))


def _fit(trials: Measured, chosen: Mask, caution: Caution) -> Calibration | None:
    labels = trials.labels[chosen]
    if np.bincount(labels, minlength=2).min() < _FEWEST_TRIALS:
        return None
    pairs = count_speaker_pairs(trials.speakers[chosen][~labels])
    return fit_calibration(trials.raw[chosen], trials.measures[chosen], labels, pairs, caution)
