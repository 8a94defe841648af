"""Scoring a long trial list in blocks, through a `map`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voxkernel.arrays import Doubles, Map, Pairs, Scores
from voxkernel.verifiers.fused import Fused, Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, groups

_TESTS_AT_ONCE = 256  # by test, so that each one meets the cohort once
_Block = tuple[Sequence[Observation], Pairs]


def measure_in_blocks(
    fused: Fused,
    voiceprints: Sequence[Voiceprint],
    observations: Sequence[Observation],
    pairs: Pairs,
    map: Map,
) -> tuple[Scores, Doubles]:
    """What `fused.measure` gives."""
    raw, measures = np.empty(len(pairs)), np.empty((len(pairs), 6))
    blocks = list(groups(pairs[:, 1] // _TESTS_AT_ONCE))
    work = (_block(observations, pairs[at], number * _TESTS_AT_ONCE) for number, at in blocks)
    measure = partial(_measure, fused, Batch.of(voiceprints))
    for (_, at), measured in zip(blocks, map(measure, work), strict=True):
        raw[at], measures[at] = measured
    return raw, measures


def _block(observations: Sequence[Observation], pairs: Pairs, first: int) -> _Block:
    return observations[first : first + _TESTS_AT_ONCE], pairs - np.array([0, first], np.intp)


def _measure(fused: Fused, voiceprints: Batch[Voiceprint], block: _Block) -> tuple[Scores, Doubles]:
    return fused.measure(voiceprints, *block)
