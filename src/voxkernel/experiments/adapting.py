"""A trial list whose models adapt: each trial is scored, and only then may it change its model."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Doubles, Indices, Map, Mask, Pairs, Scores
from voxkernel.service.adaptation import learn
from voxkernel.service.listening import EnrolmentFile
from voxkernel.service.voices import Voice
from voxkernel.verifiers.adaptation import Policy, is_plainly_other, passes, policy_for
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.protocol import Batch, groups
from voxkernel.verifiers.system import System

DAY_SECONDS = 24 * 3600  # from each trial to the next
_FIRST_BLOCK, _LARGEST_BLOCK = 16, 1024  # trials that are scored ahead; an update wastes those after it


class Adapting(NamedTuple):
    """A row for each trial."""

    raw: Scores
    measures: Doubles
    learnt: Mask


def run_adapting(
    system: System,
    voices: Sequence[Voice],
    tests: Sequence[EnrolmentFile],
    pairs: Pairs,
    vouched: Mask | None,
    map: Map = map,
    policy: Policy | None = None,
) -> Adapting:
    """Supervised if `vouched` tells which trials are the owner's. Models do not affect each other."""
    observations = Batch(test.observation for test in tests)
    follow = partial(_follow, system, policy or policy_for(system), tests, observations)
    models = list(groups(pairs[:, 0]))
    histories = (
        (voices[model], pairs[at, 1], None if vouched is None else vouched[at]) for model, at in models
    )
    whole = _empty(len(pairs))
    for (_, at), own in zip(models, map(follow, histories), strict=True):
        whole.raw[at], whole.measures[at], whole.learnt[at] = own.raw, own.measures, own.learnt
    return whole


def _follow(
    system: System,
    policy: Policy,
    tests: Sequence[EnrolmentFile],
    observations: Batch[Observation],
    history: tuple[Voice, Indices, Mask | None],
) -> Adapting:
    """One model's trials, in order."""
    voice, order, vouched = history
    own, start, size = _empty(len(order)), 0, _FIRST_BLOCK
    while start < len(order):
        block = slice(start, start + size)
        pairs = np.column_stack([np.zeros_like(order[block]), order[block]])
        raw, measures = system.extractor.verifier.measure([voice.voiceprint], observations, pairs)
        own.raw[block], own.measures[block] = raw, measures
        offered = passes(system, raw, measures, policy.gate_far) if vouched is None else vouched[block]
        start, size = block.stop, min(2 * size, _LARGEST_BLOCK)
        for trial in (block.start + np.flatnonzero(offered)).tolist():
            file, supervised = tests[order[trial]], vouched is not None
            if supervised and is_plainly_other(system, voice.lineage, file.observation):
                continue
            if learnt := learn(
                system, voice, file, trial * DAY_SECONDS, supervised=supervised, policy=policy
            ):
                voice, own.learnt[trial], start, size = learnt, True, trial + 1, _FIRST_BLOCK
                break
    return own


def _empty(trials: int) -> Adapting:
    return Adapting(np.empty(trials), np.empty((trials, 6)), np.zeros(trials, bool))
