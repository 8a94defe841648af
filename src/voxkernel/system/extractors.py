"""Extractors: everything that a voiceprint depends on, from finding the speech to the raw score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Vector, total
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadArchive, MissingSystem, MixedSpeakers
from voxkernel.frontend.copies import Probe, has_copy, probes_of
from voxkernel.frontend.fingerprint import Fingerprint, Spectrogram, joined, likeness
from voxkernel.frontend.speech import ConditionRule, Speech, speech_pieces, with_condition
from voxkernel.frontend.stretches import MOST_STRETCHES, Stretch, stretches_of
from voxkernel.passphrase.takes import find_take
from voxkernel.system.talkers import detector
from voxkernel.verifiers.cosine import vector_sum_of
from voxkernel.verifiers.fused import Fused, Observation

# The code that extractors run, such as speech detection, has this version. A change that moves any
# stored voiceprint's score needs a new one, beside the old code. `tests/released` pins the scores.
VERSION = 1

_MAX_PROBES = 4
_SAME_RECORDING = 0.42  # likeness of fingerprints


@dataclass(frozen=True, eq=False)
class ObservedFile:
    """All that is kept of a recording that a profile may learn from."""

    observation: Observation
    fingerprint: Fingerprint
    several_talkers: bool = False
    stretches: Sequence[Observation] = ()  # if asked for: all of it, a second or so at a time
    probes: Sequence[Probe] = ()  # to look for earlier copies of it with

    @property
    def source(self) -> str:
        return self.observation.source

    def repeats(self, openings: Sequence[Fingerprint]) -> bool:
        """Whether it is a copy of one of these."""
        if not openings or (self.probes and self.fingerprint.is_phrase):
            return has_copy(self.probes, openings)
        alike = likeness(self.fingerprint.opening, openings).max() > _SAME_RECORDING
        return bool(alike) or has_copy(self.probes, openings)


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

    def observe_speech(self, speech: Speech) -> Observation:
        """`observe`, for speech that the caller has found already."""
        return self.verifier.observe(with_condition(speech, self.rule))

    def observe_one_talker(self, audio: Audio) -> Observation:
        """`observe`, but it raises MixedSpeakers if several people talk."""
        pieces = ((self._observe(speech), self._track(speech)) for speech in self.find_speech(audio))
        whole, track = next(pieces)
        tracks = [track]
        for observation, track in pieces:
            whole += observation
            tracks.append(track)
        if detector().has_several(np.concatenate(tracks)):
            raise several_talkers(whole.source)
        return whole

    def observe_file(self, audio: Audio, *, stretches: bool = False) -> ObservedFile:
        """`observe`, with what shows a copy or a second talker. The audio is read only once."""
        whole, prints, probes, tracks, cuts = None, [], [], [], list[Observation]()
        for speech in self.find_speech(audio):
            piece, spectrogram = self._observe(speech), Spectrogram.of(speech)
            whole = whole + piece if whole else piece
            prints.append(spectrogram.fingerprint())
            probes += probes_of(spectrogram)
            tracks.append(self._track(speech))
            cuts += map(self.verifier.observe, self._stretches(speech) if stretches else ())
            _join_shortest(cuts)
        assert whole  # or finding the speech would have refused
        several = detector().has_several(np.concatenate(tracks))
        return ObservedFile(whole, joined(prints), several, cuts, probes[:: -(-len(probes) // _MAX_PROBES)])

    def observe_briefly(self, audio: Audio) -> ObservedFile:
        """As much of `observe_file` as adaptation needs, for lists of many thousand recordings."""
        file = self.observe_file(audio, stretches=True)
        return replace(file, fingerprint=file.fingerprint.opening, probes=())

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

    def _stretches(self, speech: Speech) -> list[Stretch]:
        return stretches_of(speech)

    def _track(self, speech: Speech) -> Floats:
        return detector().track(speech)


@stored("phrase-extractor")
@dataclass(frozen=True, eq=False)
class PhraseExtractor(Extractor):
    """For pass-phrases: a recording is one take, which means nothing in pieces."""

    def find_speech(self, audio: Audio) -> Iterator[Speech]:
        yield find_take(audio, min_seconds=self.min_seconds)

    def _stretches(self, speech: Speech) -> list[Stretch]:
        return []

    def _track(self, speech: Speech) -> Floats:
        return np.zeros(0)


def several_talkers(source: str) -> MixedSpeakers:
    return MixedSpeakers(
        f"{source}: several people seem to talk in it, so no one answer would be true. Give one person's "
        "speech: a timeline of who speaks when shows where to cut."
    )


def _join_shortest(stretches: list[Observation]) -> None:
    """Join neighbours until few enough are left, so that they still cover all of a long recording."""
    while len(stretches) > MOST_STRETCHES:
        at = int(np.convolve([each.quality.seconds for each in stretches], [1, 1], "valid").argmin())
        stretches[at : at + 2] = [total(stretches[at : at + 2])]
