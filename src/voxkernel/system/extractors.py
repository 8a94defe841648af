"""Extractors: everything that a voiceprint depends on, from finding the speech to the raw score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector, total
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadArchive, MissingSystem
from voxkernel.frontend.fingerprint import Fingerprint, fingerprint
from voxkernel.frontend.speech import ConditionRule, Speech, speech_pieces, with_condition
from voxkernel.passphrase.takes import find_take
from voxkernel.verifiers.cosine import vector_sum_of
from voxkernel.verifiers.fused import Fused, Observation

# The code that extractors run, such as speech detection, has this version. A change that moves any
# stored voiceprint's score needs a new one, beside the old code. `tests/released` pins the scores.
VERSION = 1

_STRETCH_FRAMES = 200  # of speech: short enough to fall inside one talker's turn
_SHORTEST_STRETCH_FRAMES = 150
MIN_STRETCHES, _MAX_STRETCHES = 4, 32


@dataclass(frozen=True, eq=False)
class ObservedFile:
    """All that is kept of a recording that a profile may learn from."""

    observation: Observation
    fingerprint: Fingerprint
    stretches: Sequence[Observation] = ()  # short ones from all over it, to look for a second talker in

    @property
    def source(self) -> str:
        return self.observation.source


@stored("extractor")
@dataclass(frozen=True, eq=False)
class Extractor:
    """For free speech."""

    verifier: Fused
    rule: ConditionRule
    min_seconds: float
    version: int = 1

    def __post_init__(self) -> None:
        if self.version > VERSION:
            raise BadArchive("This model was made by a newer voxkernel. Upgrade voxkernel.")

    def find_speech(self, audio: Audio) -> Iterator[Speech]:
        """A long recording comes in pieces, so memory does not grow with its length."""
        pieces = speech_pieces(audio, min_seconds=self.min_seconds)
        return (with_condition(speech, self.rule) for speech in pieces)

    def observe(self, audio: Audio, *, wideband_voiceprints: bool = False) -> Observation:
        """Raises UnusableAudio, with the cause, for whatever must not be scored."""
        return total(self._observe(speech, wideband_voiceprints) for speech in self.find_speech(audio))

    def observe_file(self, audio: Audio, *, stretches: bool = False) -> ObservedFile:
        """`observe`, with a fingerprint and perhaps stretches. The audio is read only once."""
        pieces = self.find_speech(audio)
        whole, opening, cuts = None, None, []
        for speech in pieces:
            piece = self._observe(speech)
            whole, opening = whole + piece if whole else piece, opening or fingerprint(speech)
            cuts += [self.verifier.observe(stretch) for stretch in self._cut(speech)] if stretches else []
        assert whole and opening  # or finding the speech would have refused
        return ObservedFile(whole, opening, _spread(cuts))

    def frames(self, audio: Audio) -> Frames:
        """The speech as the first part that scores audio of its bandwidth sees it (T, D)."""
        pieces = list(self.find_speech(audio))
        name = next(iter(self.verifier.weights_for(total(piece.quality for piece in pieces))))
        return np.concatenate([piece.frames(self.verifier.parts[name].frontend) for piece in pieces])

    def vector(self, audio: Audio) -> Vector:
        """The projected embeddings of the parts that score audio of its bandwidth, weighted and joined."""
        observation, vectors = self.observe(audio), []
        for name, weight in self.verifier.weights_for(observation.quality).items():
            if summed := vector_sum_of(observation.parts[name]):
                vectors.append(summed.mean * np.float32(weight**0.5))
        if not vectors:
            raise MissingSystem("This model has no embedder, so no vectors. Take its frames instead.")
        return np.concatenate(vectors)

    def _observe(self, speech: Speech, wideband_voiceprints: bool = False) -> Observation:
        observation = self.verifier.observe(speech, wideband_voiceprints=wideband_voiceprints)
        return replace(observation, source=speech.recording.source)

    def _cut(self, speech: Speech) -> Iterator[Speech]:
        frames, recording = np.flatnonzero(speech.mask), speech.recording
        if len(frames) < MIN_STRETCHES * _SHORTEST_STRETCH_FRAMES:
            return
        hop = recording.rate // 100
        for own in _spread(np.array_split(frames, max(len(frames) // _STRETCH_FRAMES, MIN_STRETCHES))):
            samples = slice(own[0] * hop, own[-1] * hop + recording.rate // 40)
            other_side = None if recording.other_side is None else recording.other_side[samples]
            yield Speech(
                replace(recording, samples=recording.samples[samples], other_side=other_side),
                speech.mask[own[0] : own[-1] + 1],
                replace(speech.quality, seconds=len(own) / 100),
            )


@stored("phrase-extractor")
@dataclass(frozen=True, eq=False)
class PhraseExtractor(Extractor):
    """For pass-phrases: a recording is one take, which means nothing in pieces."""

    def find_speech(self, audio: Audio) -> Iterator[Speech]:
        yield find_take(audio, min_seconds=self.min_seconds)

    def _cut(self, speech: Speech) -> Iterator[Speech]:
        return iter(())


def _spread[Item](items: Sequence[Item]) -> list[Item]:
    count = min(len(items), _MAX_STRETCHES)
    return [items[index * len(items) // count] for index in range(count)]
