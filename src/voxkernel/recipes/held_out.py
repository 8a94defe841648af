"""Calibration trials, made from speakers that the scoring parts never saw.

They span what a decision must hold for: each channel against each, one enrolment file to five,
and tests from the shortest accepted length up. Impostors are of the owner's sex.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from voxkernel.arrays import Doubles, Indices, Mask, Pairs
from voxkernel.corpus.corpora import Utterance
from voxkernel.frontend.augment import Channel
from voxkernel.recipes.cache import key_of
from voxkernel.recipes.examples import CachedExample, Variation
from voxkernel.recipes.schema import CalibrationRecipe
from voxkernel.recipes.split import by_speaker, grouped

log = logging.getLogger(__name__)

_SESSIONS = 4  # taken from each speaker
_ENROLMENT_SIZES = (1, 3, 5)
_SHORTEST_CUT, _CUT_RANGE = 1.3, 5.0  # seconds, and how many times longer the longest cut is
# Strangers in one noisy room, or on one telephone, sound most alike. So groups of speakers share those.
_SHARED = {"clean": [False], "room": [False], "noisy": [True], "phone": [False, True]}
_ROOMMATES = 10
_FEWEST_RETURNING = 4  # speakers with several sessions, for targets to be taken across sessions alone
_CLEAN_SHARE = 3.0  # real recordings outweigh each simulated channel


@dataclass(frozen=True, eq=False)
class HeldOutTrials:
    enrolments: list[list[int]]  # indices of examples
    pairs: Pairs  # an enrolment, and the example that tests it
    labels: Mask
    speakers: Pairs  # (N, 2): the model's and the test's


def plan_variations(
    dev: Sequence[Utterance], recipe: CalibrationRecipe, seed: int
) -> Iterator[tuple[Utterance, list[Variation]]]:
    """Each chosen recording, whole and cut short, through each channel."""
    rng = np.random.default_rng(seed)
    speakers = list(by_speaker(dev).values())
    speakers = [speakers[index] for index in rng.permutation(len(speakers))[: recipe.speakers]]
    for place, own in enumerate(sorted(speakers, key=lambda own: own[0].clip.sex or "")):
        for utterance in _across_sessions(own, recipe.recordings_per_speaker):
            sitting = utterance.speaker, utterance.session or utterance.id
            variations = []
            for channel, shared in ((one, shared) for one in recipe.channels for shared in _SHARED[one]):
                setup = _setup(channel, seed, place // _ROOMMATES if shared else sitting)
                cuts = (_SHORTEST_CUT * _CUT_RANGE ** rng.random(2 if channel == "clean" else 1)).tolist()
                variations += [Variation(channel, setup, seconds=cut, shared=shared) for cut in (None, *cuts)]
            yield utterance, variations


def make_trials(examples: Sequence[CachedExample], recipe: CalibrationRecipe, seed: int) -> HeldOutTrials:
    rng = np.random.default_rng(seed)
    enrolments = list(_enrolments(examples, rng))
    enrolments = [enrolments[at] for at in np.sort(rng.permutation(len(enrolments))[: recipe.models])]
    speaker = _codes([example.speaker for example in examples])
    session = _codes([(example.speaker, example.utterance.session) for example in examples])
    recording = _codes([id(example.utterance) for example in examples])
    sex = _codes([example.sex for example in examples])
    if len(set(zip(speaker, sex, strict=True))) == sex.max() + 1:  # nobody shares a sex
        sex[:] = 0
    room = np.array([x.variation.setup if x.variation.shared else -1 for x in examples])
    weight = np.array([_CLEAN_SHARE if example.variation.channel == "clean" else 1.0 for example in examples])
    returning = np.count_nonzero(np.bincount(speaker[np.unique(session, return_index=True)[1]]) > 1)
    if returning < _FEWEST_RETURNING:
        log.warning("Few held-out speakers have two sessions, so the expected false rejects are too hopeful.")
    each = max(1, recipe.trials // max(len(enrolments), 1))
    pairs = [np.empty((0, 2), np.intp)]
    for model, members in enumerate(enrolments):
        own = members[0]
        in_one_room = (room == room[own]) & (room >= 0)
        allowed = (sex == sex[own]) & (in_one_room | (room < 0) | (room[own] < 0))
        apart = (
            session != session[own]
            if returning >= _FEWEST_RETURNING
            else ~np.isin(recording, recording[members])
        )
        targets = np.flatnonzero(allowed & (speaker == speaker[own]) & apart)
        impostors = np.flatnonzero(allowed & (speaker != speaker[own]))
        odds = weight * np.where(in_one_room, _ROOMMATES, 1)
        tests = np.concatenate([_sample(some, odds, each, rng) for some in (targets, impostors)])
        pairs.append(np.column_stack([np.full(len(tests), model), tests]))
    trials = np.concatenate(pairs)
    owners = speaker[[members[0] for members in enrolments]]
    speakers = np.column_stack([owners[trials[:, 0]], speaker[trials[:, 1]]])
    return HeldOutTrials(enrolments, trials, speakers[:, 0] == speakers[:, 1], speakers)


def _across_sessions(own: Sequence[Utterance], count: int) -> Iterator[Utterance]:
    sessions = sorted(grouped(own, lambda utterance: utterance.session).values(), key=len, reverse=True)
    long_enough = sum(map(len, sessions[:_SESSIONS])) >= count
    in_turn = chain.from_iterable(zip_longest(*(sessions[:_SESSIONS] if long_enough else sessions)))
    return islice(filter(None, in_turn), count)


def _setup(channel: Channel, seed: int, where: object) -> int:
    return 0 if channel == "clean" else int(key_of("held out", seed, where)[:12], 16)


def _enrolments(examples: Sequence[CachedExample], rng: np.random.Generator) -> Iterator[list[int]]:
    """From each session and channel: one short file, and one, three and five whole ones."""

    def sitting(index: int) -> tuple[object, bool]:
        one, how = examples[index], examples[index].variation
        return (one.speaker, one.utterance.session, how.channel, how.shared), how.seconds is None

    for (_, whole), members in grouped(range(len(examples)), sitting).items():
        sizes = {min(size, len(members)) for size in _ENROLMENT_SIZES} if whole else {1}
        for size in sorted(sizes):
            yield rng.choice(members, size, replace=False).tolist()


def _codes(labels: Sequence[object]) -> Indices:
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], np.intp)


def _sample(candidates: Indices, odds: Doubles, count: int, rng: np.random.Generator) -> Indices:
    """Up to `count` candidates, drawn without replacement in proportion to their odds."""
    return candidates[np.argsort(rng.exponential(size=len(candidates)) / odds[candidates])[:count]]
