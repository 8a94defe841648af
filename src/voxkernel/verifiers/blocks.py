"""Scoring a long trial list in blocks, through a `map`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voxkernel.arrays import Doubles, Indices, Map, Pairs, Scores
from voxkernel.verifiers.fused import Fused, Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, groups

_TESTS_AT_ONCE = 256  # by test, so that each one meets the cohort once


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
    measure = partial(_measure, fused, Batch.of(voiceprints), observations, pairs)
    for (_, at), measured in zip(blocks, map(measure, blocks), strict=True):
        raw[at], measures[at] = measured
    return raw, measures


def _measure(
    fused: Fused,
    voiceprints: Batch[Voiceprint],
    observations: Sequence[Observation],
    pairs: Pairs,
    block: tuple[int, Indices],
) -> tuple[Scores, Doubles]:
    first = block[0] * _TESTS_AT_ONCE
    tests = observations[first : first + _TESTS_AT_ONCE]
    return fused.measure(voiceprints, tests, pairs[block[1]] - np.array([0, first], np.intp))
