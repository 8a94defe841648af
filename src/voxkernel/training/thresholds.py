"""The last step of training: trials within groups of held-out speakers, and calibration on them."""

import logging
from collections.abc import Sequence

import numpy as np

from voxkernel.arrays import Indices, Pairs, groups, numbered
from voxkernel.corpus.clips import Utterance
from voxkernel.embedders.training_set import Runner
from voxkernel.errors import CorpusTooSmall
from voxkernel.scoring.calibration import Calibration, fit_calibration
from voxkernel.scoring.trials import TELEPHONE, LabelledScores
from voxkernel.training.examples import Talkers, UtteranceExample
from voxkernel.training.groups import Member, draw_groups, orders_for, populations
from voxkernel.training.runner import CachingRunner
from voxkernel.training.schema import Recipe
from voxkernel.verifiers.fused import Fused, measure_in_blocks

log = logging.getLogger(__name__)
_FEWEST_TRIALS = 4  # of each class
_FEWEST_RETURNING = 4  # speakers with several sessions, for owners to be tested across sessions alone
_FEWEST_GROUPS, _GROUPS_PER_SPEAKER = 24, 2  # a small corpus is used up by fewer groups


def measure_held_out(
    fused: Fused, recipe: Recipe, dev: Sequence[Utterance], talkers: Talkers, runner: CachingRunner
) -> LabelledScores:
    """Each member of a group is enrolled, and tried with the recordings of everybody in that group."""
    limits = recipe.calibration
    people = populations(dev, limits.speakers, recipe.seed, runner.map("calibration: pitch"))
    count = min(limits.groups, max(_FEWEST_GROUPS, _GROUPS_PER_SPEAKER * sum(map(len, people))))
    members = list(
        draw_groups(
            people,
            count,
            limits.channels,
            limits.recordings_per_speaker,
            recipe.seed,
            crossed_every=limits.crossed_every,
        )
    )
    frontends = list(dict.fromkeys(part.frontend for part in fused.parts.values()))
    examples = runner.prepare(recipe, orders_for(members, frontends), talkers, "calibration: features")
    return measure_members(fused, recipe, members, examples, runner)


def measure_members(
    fused: Fused,
    recipe: Recipe,
    members: Sequence[Member],
    examples: Sequence[UtteranceExample],
    runner: Runner,
) -> LabelledScores:
    """The trials among these members of groups, whose recordings have become these examples."""
    limits = recipe.calibration
    enrolments, owners = _enrolments(members, examples, limits.models, recipe.seed)
    pairs, speakers = _trials(enrolments, examples, limits.trials, recipe.seed)
    targets = speakers[:, 0] == speakers[:, 1]
    if targets.all() or not targets.any():
        raise CorpusTooSmall(
            "The held-out speakers give no trials to calibrate on: at least two of them need usable speech, "
            "and one needs two recordings. Add recordings, or cut long ones into several files."
        )
    observations = list(runner.map("calibration: observing")(fused.observe, examples))
    observed = ([observations[at] for at in own] for own in enrolments)
    voiceprints = list(runner.map("calibration: enrolling")(fused.enroll, observed))
    scores = measure_in_blocks(
        fused.measure, voiceprints, observations, pairs, runner.map("calibration: scoring")
    )
    return LabelledScores(scores, targets, speakers, owners[pairs[:, 0]])


def fit_calibrations(trials: LabelledScores, fused: Fused) -> tuple[Calibration | None, ...]:
    """One for each condition. A model of calls alone hears all audio as a call, and has one for all."""
    by_condition = (trials[trials.scores.conditions == wanted] for wanted in range(3))
    fitted = [
        fit_calibration(own) if np.bincount(own.targets, minlength=2).min() >= _FEWEST_TRIALS else None
        for own in by_condition
    ]
    if not any(fitted):
        raise CorpusTooSmall("The held-out speakers give too few trials to calibrate on. Add recordings.")
    scored_alike = all(len(set(part.weights)) == 1 for part in fused.parts.values())
    return tuple(calibration or (fitted[TELEPHONE] if scored_alike else None) for calibration in fitted)


def _enrolments(
    members: Sequence[Member], examples: Sequence[UtteranceExample], limit: int, seed: int
) -> tuple[list[list[int]], Indices]:
    """Indices of examples, and the population of each: one file, and each of a member's sittings."""
    place = {(id(example.utterance), example.variation): at for at, example in enumerate(examples)}
    found: dict[tuple[int, ...], int] = {}
    for member in members:
        first, second = (
            [place[key] for one, how in copies if (key := (id(one), how)) in place]
            for copies in (member.enrolment, member.tests)
        )
        found |= {tuple(own): member.population for own in (first[:1], first, second) if own}
    chosen = np.sort(np.random.default_rng(seed).permutation(len(found))[:limit])
    enrolments = list(found)
    return [list(enrolments[at]) for at in chosen], np.fromiter(found.values(), np.intp)[chosen]


def _trials(
    enrolments: Sequence[list[int]], examples: Sequence[UtteranceExample], limit: int, seed: int
) -> tuple[Pairs, Pairs]:
    """The pairs of an enrolment and an example, and who speaks on each side."""
    speaker = numbered(example.speaker for example in examples)
    session = numbered((example.speaker, example.utterance.session) for example in examples)
    recording = numbered(id(example.utterance) for example in examples)
    group = numbered(example.group for example in examples)
    returning = np.count_nonzero(np.bincount(speaker[np.unique(session, return_index=True)[1]]) > 1)
    if returning < _FEWEST_RETURNING:
        log.warning("Few held-out speakers have two sessions, so the expected false rejects are too hopeful.")
    occasion = session if returning >= _FEWEST_RETURNING else recording
    together, rng, each = (
        dict(groups(group)),
        np.random.default_rng(seed),
        max(1, limit // max(len(enrolments), 1)),
    )
    pairs = [np.empty((0, 2), np.intp)]
    for model, own in enumerate(enrolments):
        tests = together[group[own[0]]]
        tests = tests[~np.isin(occasion[tests], occasion[own])]
        owner = speaker[tests] == speaker[own[0]]
        tests = np.concatenate([tests[owner], rng.permutation(tests[~owner])[:each]])
        pairs.append(np.column_stack([np.full(len(tests), model), tests]))
    trials = np.concatenate(pairs)
    owners = speaker[np.array([own[0] for own in enrolments], np.intp)]
    return trials, np.column_stack([owners[trials[:, 0]], speaker[trials[:, 1]]])
