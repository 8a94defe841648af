"""Read audio once, even from a pipe, and keep from it all that a job needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np

from voxkernel.audio.recording import Audio
from voxkernel.frontend.speech import Speech, speech_pieces
from voxkernel.service.fingerprint import Fingerprint, fingerprint
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.hearing import Heard, hear
from voxkernel.verifiers.passphrase import is_passphrase
from voxkernel.verifiers.system import System

T = TypeVar("T")

STRETCH_FRAMES = 200  # of speech: short enough to fall inside one talker's turn
SHORTEST_STRETCH_FRAMES = 150
MIN_STRETCHES, MAX_STRETCHES = 4, 32


@dataclass(frozen=True, eq=False)
class EnrolmentFile:
    observation: Observation
    fingerprint: Fingerprint

    @property
    def source(self) -> str:
        return self.observation.source


def listen(
    system: System, audio: Audio, *, cut: bool = True, lazily: bool = False
) -> tuple[EnrolmentFile, list[Observation]]:
    """The file and, if it is free speech to `cut`, short stretches from all over it, each observed alone."""
    observe = system.extractor.verifier.observe
    whole: Observation | None = None
    stretches: list[Observation] = []
    for heard in system.extractor.hear(audio):
        if whole is None:
            opening, source = fingerprint(heard.speech), heard.speech.recording.source
        piece = observe(heard, lazily=lazily)
        whole = whole + piece if whole else piece
        if cut and not is_passphrase(system):
            stretches += [observe(Heard(stretch)) for stretch in _stretches(heard.speech)]
    assert whole is not None  # or hearing would have refused
    return EnrolmentFile(replace(whole, source=source), opening), _spread(stretches)


def hear_file(system: System, audio: Audio, *, lazily: bool = False) -> EnrolmentFile:
    return listen(system, audio, cut=False, lazily=lazily)[0]


def observe_with_each(systems: Sequence[System], audio: Audio) -> list[Observation]:
    """`system.observe(audio)` for each system."""
    extractors = [system.extractor for system in systems]
    pieces = (
        [each.verifier.observe(hear(speech, each.rule), lazily=True) for each in extractors]
        for speech in speech_pieces(audio, min_seconds=max(each.min_seconds for each in extractors))
    )
    return reduce(lambda sums, piece: list(map(add, sums, piece)), pieces)


def _stretches(speech: Speech) -> Iterator[Speech]:
    frames, recording = np.flatnonzero(speech.mask), speech.recording
    if len(frames) < MIN_STRETCHES * SHORTEST_STRETCH_FRAMES:
        return
    hop = recording.rate // 100
    for own in _spread(np.array_split(frames, max(len(frames) // STRETCH_FRAMES, MIN_STRETCHES))):
        samples = slice(own[0] * hop, own[-1] * hop + recording.rate // 40)
        other_side = None if recording.other_side is None else recording.other_side[samples]
        yield Speech(
            replace(recording, samples=recording.samples[samples], other_side=other_side),
            speech.mask[own[0] : own[-1] + 1],
            replace(speech.quality, seconds=len(own) / 100),
        )


def _spread(items: Sequence[T]) -> list[T]:
    count = min(len(items), MAX_STRETCHES)
    return [items[index * len(items) // count] for index in range(count)]
