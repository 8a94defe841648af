"""Calibration trials for pass-phrases: the owner against like voices who say the same phrase."""

from collections.abc import Iterator, Sequence

import numpy as np

from voxkernel.arrays import Doubles, Indices, Map, Mask
from voxkernel.recipes.calibrate import Measured
from voxkernel.recipes.phrase_examples import PhraseExample
from voxkernel.verifiers.blocks import measure_in_blocks
from voxkernel.verifiers.fused import Fused
from voxkernel.verifiers.phrase_templates import TAKES
from voxkernel.verifiers.protocol import groups

# A corpus of both sexes, on as many devices as people, has far easier impostors than an office.
CLOSEST_SHARE = 0.1  # of the other speakers, who serve as impostors


def measure_phrases(fused: Fused, examples: Sequence[PhraseExample], map: Map) -> Measured:
    """Trials from each channel to each, among people that `fused` was not trained on."""
    speaker, phrase, channel, recording = (
        np.unique(labels, return_inverse=True)[1]
        for labels in zip(*((x.speaker, x.phrase, x.channel, x.utterance.id) for x in examples), strict=True)
    )
    observations = list(map(fused.observe, examples))
    shared = next(name for name in fused.parts if all(name in each.parts for each in observations))
    alike = _alike(np.array([each.parts[shared].vector for each in observations]), speaker)
    sittings = np.ravel_multi_index((speaker, phrase, channel), (len(examples),) * 3)
    enrolments: list[Indices] = []
    pairs = [np.empty((0, 2), np.intp)]
    for members in _enrolments(sittings):
        own = speaker[members[0]]
        wanted = (speaker == own) & ~np.isin(recording, recording[members])
        tests = np.flatnonzero((wanted | alike[own, speaker]) & (phrase == phrase[members[0]]))
        pairs.append(np.column_stack([np.full(len(tests), len(enrolments)), tests]))
        enrolments.append(members)
    trials = np.concatenate(pairs)
    voiceprints = list(map(fused.enroll, ([observations[at] for at in members] for members in enrolments)))
    raw, measures = measure_in_blocks(fused, voiceprints, observations, trials, map)
    owners = speaker[np.array([members[0] for members in enrolments], np.intp)]
    people = np.column_stack([owners[trials[:, 0]], speaker[trials[:, 1]]])
    return Measured(raw, measures, people[:, 0] == people[:, 1], people)


def _alike(vectors: Doubles, speaker: Indices) -> Mask:
    """(speakers, speakers): whether the second is among those who sound most like the first."""
    means = np.array([vectors[at].mean(axis=0) for _, at in groups(speaker)])
    likeness = means @ means.T
    np.fill_diagonal(likeness, likeness.min() - 1)
    return np.asarray(likeness >= np.quantile(likeness, 1 - CLOSEST_SHARE, axis=1, keepdims=True))


def _enrolments(sittings: Indices) -> Iterator[Indices]:
    """Three takes of a sitting. Owners' trials are scarce, so of four, each is left out in turn."""
    for _, takes in groups(sittings):
        if len(takes) >= TAKES:
            for turn in range(1 if len(takes) == TAKES else TAKES + 1):
                yield np.roll(takes, turn)[:TAKES]
