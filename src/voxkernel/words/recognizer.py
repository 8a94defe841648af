"""Which taught word a sound is, and whether it is any of them."""

from dataclasses import dataclass
from itertools import islice, product
from typing import get_args

import numpy as np

from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.cache import Cache
from voxkernel.errors import BadRequest
from voxkernel.frontend.endpoints import NARROW_HZ, band_centres
from voxkernel.kernels.dtw import DtwKernel
from voxkernel.models.templates import FrameSpace, even_pace, fit_space
from voxkernel.words import classifiers
from voxkernel.words.classifiers import Classifier, WordSvms, confidence
from voxkernel.words.options import Method
from voxkernel.words.sounds import Masking, WordSound, masking_for
from voxkernel.words.vocabulary import Vocabulary

_FRAMES = (50, 140)  # that every sound is brought to: within these, two thirds of those of the longer takes
_PACED_SHARE = 0.72  # of them are aligned

# A small vocabulary is filled up with decoys, which show what "some other sound" is like in this voice.
_LEAST_CLASSES = 12
_DECOYS = ((3, True), (-3, True), (4, False), (-4, False), (6, True), (-6, True), (7, False), (-7, False))


@dataclass(frozen=True)
class Candidate:
    word: str
    confidence: float  # from 0 to 1; it orders guesses well, but is not a calibrated probability


@dataclass(frozen=True, eq=False)
class _Fitted:
    space: FrameSpace
    svms: WordSvms
    classify: Classifier


class Recognizer:
    """Fits itself to the takes once for each kind of noise and bandwidth that it meets."""

    def __init__(self, vocabulary: Vocabulary, method: Method = "kernel", cache: Cache | None = None) -> None:
        if method not in get_args(Method):
            raise BadRequest(f"There is no method {method!r}. Choose from {', '.join(get_args(Method))}.")
        self.vocabulary, self._method, self._cache = vocabulary, method, cache
        taught = [take.sound for take in vocabulary.takes]
        decoys = _decoys(vocabulary)
        self._sounds = taught + decoys
        self._labels: Indices = np.r_[vocabulary.labels, len(vocabulary.words) + np.arange(len(decoys))]
        self._snr_db = float(np.median([sound.snr_db for sound in taught]))
        self._narrowband = bool(np.mean([sound.narrowband for sound in taught]) > 0.1)
        longer = np.quantile([len(sound.power) for sound in taught], 0.75)
        self._length = int(np.clip(longer * 2 / 3, *_FRAMES))
        self._fitted: dict[tuple[Masking, int], _Fitted] = {}

    def rank(self, sound: WordSound, top: int = 1) -> list[Candidate]:
        """The likeliest words, best first."""
        masking, bands = self._setting(sound.snr_db, sound.narrowband)
        fitted = self._fit(masking, bands)
        frames = self._paced(fitted.space, masking.frames(sound, bands, self._length))
        distances = fitted.svms.kernel.distances([frames])[0]
        best = np.argsort(-fitted.classify(frames, distances), kind="stable")[:top]
        confidences = confidence(fitted.svms, self._labels, frames, distances, best)
        words = self.vocabulary.words
        return [Candidate(words[at], round(float(c), 4)) for at, c in zip(best, confidences, strict=True)]

    def take_distances(self) -> Doubles:
        """The DTW distances among the takes (N, N), and then any decoys."""
        return np.asarray(self._fit(*self._setting(np.inf, False)).svms.kernel.distances_)

    def _setting(self, snr_db: float, narrowband: bool) -> tuple[Masking, int]:
        """The masking and the number of bands that suit both a sound and the takes."""
        hz = band_centres(self.vocabulary.bands)
        bands = int((hz < NARROW_HZ - 200).sum()) if narrowband or self._narrowband else len(hz)
        return masking_for(min(snr_db, self._snr_db)), bands

    def _fit(self, masking: Masking, bands: int) -> _Fitted:
        if (masking, bands) not in self._fitted:  # two threads may both do this, with the same result
            heard = [masking.frames(sound, bands, self._length) for sound in self._sounds]
            space = fit_space(heard, self._labels, shrinkage=masking.shrinkage)
            takes = [self._paced(space, frames) for frames in heard]
            svms = classifiers.kernel_svms(
                DtwKernel().fit(takes), self._labels, len(self.vocabulary.words), self._cache
            )
            self._fitted[masking, bands] = _Fitted(space, svms, self._classifier(svms, takes))
        return self._fitted[masking, bands]

    def _classifier(self, svms: WordSvms, takes: list[Frames]) -> Classifier:
        match self._method:
            case "kernel":
                return svms
            case "dtw":
                return classifiers.nearest_template(takes, self._labels, len(self.vocabulary.words))
            case "hmm":
                return classifiers.whole_word_hmms(takes, self._labels, len(self.vocabulary.words))

    def _paced(self, space: FrameSpace, frames: Frames) -> Frames:
        return even_pace(space(frames), round(_PACED_SHARE * self._length))


def _decoys(vocabulary: Vocabulary) -> list[WordSound]:
    firsts = [vocabulary.takes_of(word)[0].sound for word in vocabulary.words[:_LEAST_CLASSES]]
    wanted = islice(product(_DECOYS, firsts), _LEAST_CLASSES - len(firsts))
    return [sound.altered(shift, backwards=backwards) for (shift, backwards), sound in wanted]
