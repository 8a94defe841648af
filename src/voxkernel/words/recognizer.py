"""Which taught word a sound is, and whether it is any of them."""

from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple, get_args

import numpy as np

from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.cache import Cache
from voxkernel.errors import BadRequest
from voxkernel.frontend.endpoints import NARROW_HZ, band_centres
from voxkernel.kernels.dtw import DtwKernel
from voxkernel.models.templates import FrameSpace, even_pace, fit_space
from voxkernel.words import classifiers
from voxkernel.words.bursts import core, readings
from voxkernel.words.classifiers import Classifier
from voxkernel.words.confidence import Judge
from voxkernel.words.options import Method
from voxkernel.words.sounds import Masking, WordSound, masking_for, phonetic_frames
from voxkernel.words.vocabulary import Vocabulary

_FRAMES = (50, 140)  # that every sound is brought to: within these, two thirds of those of the longer takes
_PACED_SHARE = 0.72  # of them are aligned
_PHONETIC_SHARE = 0.6  # of the squared distance between frames; the rest is the cepstra's
_OTHER_READING = 1.03  # times nearer to a take than the core, for another reading of a sound to count
_CLEAN_DB, _NOISIER_DB = 50.0, 10.0  # signal to noise: more makes no difference; so much less does
_RUNNERS_UP = 3

# A small vocabulary is filled up with decoys, which show what "some other sound" is like in this voice.
_LEAST_CLASSES = 12
_DECOYS = ((3, True), (-3, True), (4, False), (-4, False), (6, True), (-6, True), (7, False), (-7, False))


@dataclass(frozen=True)
class Candidate:
    word: str
    confidence: float  # from 0 to 1; it orders guesses well, but is not a calibrated probability


class Guess(NamedTuple):
    word: str | None  # None for "not one of mine"
    confidence: float  # of the best guess, even if that was not enough
    runners_up: tuple[Candidate, ...]  # the likeliest words other than `word`


class Match(NamedTuple):
    """A sound, against the takes and the decoys."""

    frames: Frames
    distances: Doubles  # (N,)
    scores: Doubles  # (W,), the classifier's
    judge: Judge
    noisier: bool  # than the takes


@dataclass(frozen=True, eq=False)
class _Fitted:
    space: FrameSpace
    classify: Classifier
    judge: Judge


class Recognizer:
    """Fits itself to the takes once for each kind of noise and bandwidth that it meets."""

    def __init__(self, vocabulary: Vocabulary, method: Method = "kernel", cache: Cache | None = None) -> None:
        if method not in get_args(Method):
            raise BadRequest(f"There is no method {method!r}. Choose from {', '.join(get_args(Method))}.")
        self.vocabulary, self._method, self._cache = vocabulary, method, cache
        taught = [core(take.sound) for take in vocabulary.takes]
        decoys = _decoys([taught[at] for at in np.unique(vocabulary.labels, return_index=True)[1]])
        self._sounds = taught + decoys
        self._labels: Indices = np.r_[vocabulary.labels, len(vocabulary.words) + np.arange(len(decoys))]
        self._snr_db = float(np.median([sound.snr_db for sound in taught]))
        self._narrowband = bool(np.mean([sound.narrowband for sound in taught]) > 0.1)
        longer = np.quantile([len(sound.power) for sound in taught], 0.75)
        self._length = int(np.clip(longer * 2 / 3, *_FRAMES))
        self._fitted: dict[tuple[Masking, int], _Fitted] = {}

    def guess(self, sound: WordSound, min_confidence: float) -> Guess:
        best, *others = self.rank(sound, _RUNNERS_UP + 1)
        if best.confidence >= min_confidence:
            return Guess(best.word, best.confidence, tuple(others))
        return Guess(None, best.confidence, (best, *others)[:_RUNNERS_UP])

    def rank(self, sound: WordSound, top: int = 1) -> list[Candidate]:
        """The likeliest words, best first. None is given more confidence than the one before."""
        match = self.match(sound)
        best = np.argsort(-match.scores, kind="stable")[:top]
        judged = [match.judge(match.frames, match.distances, at, noisier=match.noisier) for at in best]
        confidences = np.minimum.accumulate(judged)
        words = self.vocabulary.words
        return [Candidate(words[at], round(float(c), 4)) for at, c in zip(best, confidences, strict=True)]

    def match(self, sound: WordSound) -> Match:
        """By whichever reading of the sound comes nearest to a take."""
        ways = readings(sound)
        snr_db = ways[0].snr_db
        masking, bands = self._setting(snr_db, sound.narrowband)
        fitted = self._fit(masking, bands)
        frames = [self._joined(fitted.space, *self._heard(way, masking, bands)) for way in ways]
        distances = fitted.judge.kernel.distances(frames)
        nearest = distances[:, : len(self.vocabulary.takes)].min(axis=1)
        nearest[1:] *= _OTHER_READING
        at = int(nearest.argmin())
        noisier = masking != masking_for(self._snr_db) or snr_db < min(self._snr_db, _CLEAN_DB) - _NOISIER_DB
        scores = fitted.classify(frames[at], distances[at])
        return Match(frames[at], distances[at], scores, fitted.judge, noisier)

    def prepare(self) -> None:
        """Fit now for sounds like the takes."""
        self.rank(self._sounds[0])

    def take_distances(self) -> Doubles:
        """The DTW distances among the takes (N, N), and then any decoys."""
        return np.asarray(self._fit(*self._setting(np.inf, False)).judge.kernel.distances_)

    def _setting(self, snr_db: float, narrowband: bool) -> tuple[Masking, int]:
        """The masking and the number of bands that suit both a sound and the takes."""
        hz = band_centres(self.vocabulary.bands)
        bands = int((hz < NARROW_HZ - 200).sum()) if narrowband or self._narrowband else len(hz)
        return masking_for(min(snr_db, self._snr_db)), bands

    def _fit(self, masking: Masking, bands: int) -> _Fitted:
        if (masking, bands) not in self._fitted:  # two threads may both do this, with the same result
            heard = [self._heard(sound, masking, bands) for sound in self._sounds]
            space = fit_space([cepstra for cepstra, _ in heard], self._labels, shrinkage=masking.shrinkage)
            takes = [self._joined(space, *each) for each in heard]
            kernel = DtwKernel().fit(takes)
            judge = Judge(kernel, takes, self._labels, len(self.vocabulary.words))
            self._fitted[masking, bands] = _Fitted(space, self._classifier(kernel, takes), judge)
        return self._fitted[masking, bands]

    def _classifier(self, kernel: DtwKernel, takes: list[Frames]) -> Classifier:
        words = len(self.vocabulary.words)
        match self._method:
            case "kernel":
                return classifiers.kernel_svms(kernel, self._labels, words, self._cache)
            case "dtw":
                return classifiers.nearest_template(takes, self._labels, words)
            case "hmm":
                return classifiers.whole_word_hmms(takes, self._labels, words)

    def _heard(self, sound: WordSound, masking: Masking, bands: int) -> tuple[Frames, Frames]:
        spectra = masking.spectra(sound, bands)
        return masking.cepstra(spectra[:, :bands], self._length), phonetic_frames(spectra, self._length)

    def _joined(self, space: FrameSpace, cepstra: Frames, phonetic: Frames) -> Frames:
        frames = np.hstack([space(cepstra) * (1 - _PHONETIC_SHARE) ** 0.5, phonetic * _PHONETIC_SHARE**0.5])
        return even_pace(frames, round(_PACED_SHARE * self._length))


def _decoys(firsts: list[WordSound]) -> list[WordSound]:
    """From the first take of each word."""
    wanted = islice(product(_DECOYS, firsts), max(_LEAST_CLASSES - len(firsts), 0))
    return [sound.altered(shift, backwards=backwards) for (shift, backwards), sound in wanted]
