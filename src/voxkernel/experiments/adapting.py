"""A trial list whose models adapt: each trial is scored, and only then may it change its model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voxkernel.arrays import Indices, Map, Mask, Pairs, groups
from voxkernel.scoring.trials import RawScores
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.policy import Policy
from voxkernel.system.system import System
from voxkernel.system.voice import Voice, is_plainly_other, update
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.protocol import Batch

DAY_SECONDS = 24 * 3600  # from each trial to the next
_FIRST_BLOCK, _LARGEST_BLOCK = 16, 1024  # trials that are scored ahead; an update wastes those after it


def run_adapting(
    system: System,
    voices: Sequence[Voice],
    tests: Sequence[ObservedFile],
    pairs: Pairs,
    vouched: Mask | None,
    map: Map = map,
    policy: Policy | None = None,
) -> tuple[RawScores, Mask]:
    """Each trial's score, and whether it was learnt. Supervised if `vouched` tells which are the owner's."""
    observations = Batch(test.observation for test in tests)
    follow = partial(_follow, system, policy or system.policy, tests, observations)
    by_model = list(groups(pairs[:, 0]))
    histories = (
        (voices[model], pairs[at, 1], None if vouched is None else vouched[at]) for model, at in by_model
    )
    parts, learnt = [], np.zeros(len(pairs), bool)
    for (_, at), (scores, updates) in zip(by_model, map(follow, histories), strict=True):
        parts.append(scores)
        learnt[at[updates]] = True
    return RawScores.joined(parts, np.argsort(pairs[:, 0], kind="stable")), learnt


def _follow(
    system: System,
    policy: Policy,
    tests: Sequence[ObservedFile],
    observations: Batch[Observation],
    history: tuple[Voice, Indices, Mask | None],
) -> tuple[RawScores, list[int]]:
    """One model's trials, in order: their scores, and the places of those that were learnt."""
    voice, order, vouched = history
    parts, updates, start, size = [], [], 0, _FIRST_BLOCK
    while start < len(order):
        block = slice(start, start + size)
        pairs = np.column_stack([np.zeros_like(order[block]), order[block]])
        scores = system.measure([voice.voiceprint], observations, pairs)
        offered = (
            scores.raw >= system.raw_at_far(policy.gate_far, scores) if vouched is None else vouched[block]
        )
        start, size = block.stop, min(2 * size, _LARGEST_BLOCK)
        for trial in (block.start + np.flatnonzero(offered)).tolist():
            file, supervised = tests[order[trial]], vouched is not None
            if supervised and is_plainly_other(system, voice, file.observation):
                continue
            if learnt := update(
                system, voice, file, trial * DAY_SECONDS, supervised=supervised, policy=policy
            ):
                voice, start, size = learnt, trial + 1, _FIRST_BLOCK
                updates.append(trial)
                break
        parts.append(scores[: start - block.start])
    return RawScores.joined(parts), updates
