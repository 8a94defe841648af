"""The pass-phrase verifier: templates, an HMM and a speaker network judge the voice, and the words can veto.

After Farrell, who fused the same three kinds of model. Each is scored as if it had seen three takes, however
many it has, so that impostors' scores stay where calibration found them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Frames, Indices, Pairs, Scores, Vector, groups, numbered
from voxkernel.embedders.projection import Projection
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.space import VectorSpace, VectorSum
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.errors import BadRecipe, CorpusTooSmall
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.models.gmm import DiagGmm, log_likelihoods
from voxkernel.models.hmm import (
    Hmm,
    HmmStats,
    Relevance,
    accumulate_states,
    adapt_hmm,
    decode,
    train_hmm,
    viterbi,
)
from voxkernel.models.ubm import fit_gmm, thinned
from voxkernel.passphrase.averaging import TAKES, Templates, Trace
from voxkernel.passphrase.views import View, ViewSettings

MODELS = ("templates", "hmm", "network", "words")  # the columns of `PhraseVerifier.each_score`

_SUMS = ("voice", "words", "states", "unit")  # the fields of a voiceprint that are sums over takes
_FRAMES_PER_STATE = 4
_MOST_STATES = 24
_UBM_FRAMES = 40_000
_NORMALIZING_PHRASES, _NORMALIZING_TESTS = 100, 32


@stored("phrase-take")
@dataclass(frozen=True, eq=False)
class PhraseTake:
    """The observation of one take."""

    voice: Trace
    words: Trace
    background: float  # a frame's mean log likelihood under the UBM
    vector: Vector


@stored("phrase-voiceprint")
@dataclass(frozen=True, eq=False)
class PhraseVoiceprint:
    voice: Templates
    words: Templates
    states: HmmStats
    unit: VectorSum  # the takes' embeddings; each counts as one second
    unit_length: float  # of their mean, when it held the first takes alone

    def __add__(self, other: PhraseVoiceprint) -> PhraseVoiceprint:
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in _SUMS})

    def __mul__(self, weight: float) -> PhraseVoiceprint:
        return replace(self, **{name: getattr(self, name) * weight for name in _SUMS})


@stored("phrase-network")
@dataclass(frozen=True, eq=False)
class FrameNetwork:
    """What models of 0.1.0 hold in place of a speaker network: one hidden layer, averaged over the frames."""

    weights: Floats  # (D, H)
    bias: Floats  # (H,)
    projection: Projection

    def embed(self, frames: Frames) -> Vector:
        return self.projection(
            np.maximum(frames @ self.weights + self.bias, 0).mean(axis=0, dtype=np.float32)
        )


@stored("phrase-fusion")
@dataclass(frozen=True, kw_only=True)
class Fusion:
    """The weights of the normalised scores."""

    templates: float = 0.62
    hmm: float = 0.045  # owners outscore impostors by four times as many deviations here
    network: float = 0.09
    words: float = 0.18
    likeness: float = 0.0  # against the product of both sides' mean frames, which a shared channel inflates
    veto_lead: float = 1.5  # the fused score can exceed the words' by this much at most
    sure_score: float = 2.95  # and above this, which is where acceptance begins,
    sure_lead: float = 0.9  # only by this much


@stored("phrase-verifier")
@dataclass(frozen=True, eq=False)
class PhraseVerifier:
    frontend: FrontEnd
    voice: View
    words: View
    ubm: DiagGmm
    relevance: Relevance
    network: VectorSpace | FrameNetwork
    fusion: Fusion
    moments: Doubles  # (2, 4): each model's mean and deviation on what it must refuse

    def observe(self, features: Features) -> PhraseTake:
        bands = features.frames(self.frontend)
        voice, words = (
            Trace(frames := view.frames(bands), view.rarity(frames)) for view in (self.voice, self.words)
        )
        background = float(log_likelihoods(self.ubm, voice.frames).mean())
        if isinstance(self.network, FrameNetwork):
            return PhraseTake(voice, words, background, self.network.embed(voice.frames))
        return PhraseTake(voice, words, background, self.network.observe(features).mean)

    def enroll(
        self, observations: Sequence[PhraseTake], prior: PhraseVoiceprint | None = None
    ) -> PhraseVoiceprint:
        voices, words = [take.voice for take in observations], [take.words for take in observations]
        frames, vectors = [trace.frames for trace in voices], np.array([take.vector for take in observations])
        unit = VectorSum(vectors.sum(axis=0), len(vectors))
        if prior is None:
            count = int(np.clip(np.median([len(x) for x in frames]) // _FRAMES_PER_STATE, 2, _MOST_STATES))
            states = train_hmm(self.ubm, frames, states=count, relevance=self.relevance)[1]
            length = float(np.linalg.norm(vectors[:TAKES].mean(axis=0)))
            return PhraseVoiceprint(Templates.of(voices), Templates.of(words), states, unit, length)
        hmm = self._hmm(prior)
        path = np.concatenate([decode(hmm, each)[1] for each in frames])
        return replace(
            prior,
            voice=prior.voice.with_takes(voices),
            words=prior.words.with_takes(words),
            states=prior.states + accumulate_states(self.ubm, np.concatenate(frames), path, len(hmm.states)),
            unit=prior.unit + unit,
        )

    def score(
        self, voiceprints: Sequence[PhraseVoiceprint], observations: Sequence[PhraseTake], pairs: Pairs
    ) -> Scores:
        """The fused score, held down by the words': the right voice cannot make up for a wrong phrase."""
        scores, fusion = self.each_score(voiceprints, observations, pairs), self.fusion
        fused = scores @ [fusion.templates, fusion.hmm, fusion.network, fusion.words]
        fused -= fusion.likeness * mean_likeness(voiceprints, observations, pairs)
        ceiling = np.clip(fusion.sure_score, scores[:, 3] + fusion.sure_lead, scores[:, 3] + fusion.veto_lead)
        return np.asarray(np.minimum(fused, ceiling))

    def each_score(
        self, voiceprints: Sequence[PhraseVoiceprint], observations: Sequence[PhraseTake], pairs: Pairs
    ) -> Doubles:
        """The normalised score of each of MODELS (N, 4)."""
        scores = np.empty((len(pairs), len(MODELS)))
        for model, at in groups(pairs[:, 0]):
            own, takes = voiceprints[model], [observations[test] for test in pairs[at, 1]]
            weights = own.unit.mean / max(float(np.linalg.norm(own.unit.mean)), own.unit_length)
            scores[at, 0] = own.voice.score([take.voice for take in takes])
            scores[at, 1] = self._likelihood_ratios(own, takes)
            scores[at, 2] = np.array([take.vector for take in takes], np.float64) @ weights
            scores[at, 3] = own.words.score([take.words for take in takes])
        return np.asarray((scores - self.moments[0]) / self.moments[1])

    def _hmm(self, own: PhraseVoiceprint) -> Hmm:
        return adapt_hmm(self.ubm, own.states * min(TAKES / own.voice.count, 1.0), self.relevance)

    def _likelihood_ratios(self, own: PhraseVoiceprint, takes: Sequence[PhraseTake]) -> Scores:
        """For a frame: of the best path through the HMM, to the UBM."""
        frames, lengths = [take.voice.frames for take in takes], [len(take.voice.frames) for take in takes]
        joined = np.concatenate(frames)
        table = np.column_stack([log_likelihoods(state, joined) for state in self._hmm(own).states])
        totals = np.array([viterbi(rows)[0] for rows in np.split(table, np.cumsum(lengths)[:-1])])
        return np.asarray(totals / lengths - [take.background for take in takes])


def mean_likeness(
    voiceprints: Sequence[PhraseVoiceprint], observations: Sequence[PhraseTake], pairs: Pairs
) -> Scores:
    """What all the frames of both sides have in common. It brings any two takes nearer, whoever speaks."""
    own = np.array([np.concatenate(x.voice.sums).mean(axis=0) / x.voice.count for x in voiceprints])
    heard = np.array([take.voice.frames.mean(axis=0) for take in observations])
    return np.asarray(np.einsum("nd,nd->n", own[pairs[:, 0]], heard[pairs[:, 1]]), np.float64)


@stored("phrase")
@dataclass(frozen=True, kw_only=True)
class PhraseSettings:
    voice: ViewSettings
    words: ViewSettings
    components: int = 32
    relevance: Relevance = field(default_factory=lambda: Relevance(2.0, 16.0))
    fusion: Fusion = field(default_factory=Fusion)

    def train(self, data: TrainingSet, network: VectorSpace | None = None) -> PhraseVerifier:
        """`network` is a free-speech system's, which is used as it is."""
        examples: Sequence[Any] = data.examples
        if network is None or data.frontend.kind != "fbank":
            raise BadRecipe(
                f'parts.{data.name}: a phrase needs system = "passphrase" and an fbank front end.'
            )
        rng, bands = np.random.default_rng(data.seed), [each.frames(data.frontend) for each in examples]
        phrases = np.unique([each.phrase for each in examples], return_inverse=True)[1]
        sittings = numbered((each.speaker, each.phrase, each.variation) for each in examples)
        voice, words = self.voice.train(bands, sittings), self.words.train(bands, sittings)
        takes = [voice.frames(each) for each in bands]
        ubm = fit_gmm(thinned(np.concatenate(takes), _UBM_FRAMES), self.components, rng, iterations=6)
        plain = np.outer([0, 1], np.ones(len(MODELS)))
        verifier = PhraseVerifier(
            data.frontend, voice, words, ubm, self.relevance, network, self.fusion, plain
        )
        return replace(verifier, moments=_moments(verifier, data, sittings, phrases, rng))


def _moments(
    verifier: PhraseVerifier, data: TrainingSet, sittings: Indices, phrases: Indices, rng: np.random.Generator
) -> Doubles:
    """Of the voice's models on strangers who say the phrase, and of the words' on the owner's other words."""
    enrolments = [at[:TAKES] for _, at in groups(sittings) if len(at) >= TAKES]
    speakers, strangers, other_words = data.speakers, [], []
    takes: dict[int, PhraseTake] = {}

    def observed(chosen: Indices) -> list[PhraseTake]:
        takes.update((at, verifier.observe(data.examples[at])) for at in chosen.tolist() if at not in takes)
        return [takes[at] for at in chosen]

    def scores(own: PhraseVoiceprint, wanted: Any) -> Doubles:
        tests = observed(rng.permutation(np.flatnonzero(wanted))[:_NORMALIZING_TESTS])
        return verifier.each_score([own], tests, np.indices((1, len(tests))).reshape(2, -1).T)

    for number in rng.permutation(len(enrolments))[:_NORMALIZING_PHRASES]:
        first, own = enrolments[number][0], verifier.enroll(observed(enrolments[number]))
        same_speaker, same_phrase = speakers == speakers[first], phrases == phrases[first]
        strangers += list(scores(own, same_phrase & ~same_speaker)[:, :3])
        other_words += list(scores(own, same_speaker & ~same_phrase)[:, 3:])
    if min(len(strangers), len(other_words)) < _NORMALIZING_TESTS:
        raise CorpusTooSmall(
            f"Too few people say one phrase {TAKES} times, and another phrase too. Add recordings, of "
            "phrases that everybody shares."
        )
    return np.hstack([[np.mean(x, axis=0), np.std(x, axis=0)] for x in (strangers, other_words)])
