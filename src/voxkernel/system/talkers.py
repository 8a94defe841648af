"""Whether one person talks in a recording, or several.

The embedded network gives a vector for every 0.2 s, whichever model then decides. The vectors are split into
the two sets of turns that differ most, and the difference is weighed against how far one voice wanders within
a recording (a two-covariance model). `tools/train_talker_detector.py` fits that.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from voxkernel import archive
from voxkernel.arrays import Floats, Mask, Vectors
from voxkernel.embedders.onnx import EMBEDDED, PRESETS, OnnxEmbedder, load_network
from voxkernel.embedders.projection import unit_length
from voxkernel.frontend.runs import best_path, smooth
from voxkernel.frontend.speech import Speech

DETECTOR = EMBEDDED.with_name("talkers.vox")
# Lengths are in rows of a track, of 0.2 s.
_LEAST_TALK = 5  # of each talker
_ENOUGH_TALK = 20  # past this, a difference is no surer: one voice drifts too
_SWITCH, _TURN = 8.0, 2.0  # log odds: the cost of a change of talker in the search, and in the result


@archive.stored("talker-detector")
@dataclass(frozen=True, eq=False)
class TalkerDetector:
    network: str  # the digest of the one that it was fitted to
    transform: Floats  # (D, K), to where one voice wanders by 1 a row in every direction
    variances: Floats  # (K,), between voices
    limit: float  # the separation that honest recordings stay under

    def track(self, speech: Speech) -> Floats:
        """(rows, K). If the embedded network has just heard this speech, it does not run again."""
        if (track := speech.track(PRESETS["voxkernel"], self.network)) is None:
            track = embedded_track(speech)
        return unit_length(track) @ self.transform

    def has_several(self, track: Floats) -> bool:
        return self.separation(track) > self.limit

    def separation(self, track: Floats) -> float:
        """Of the best split: the log likelihood ratio of two voices to one, over the root of their talk."""
        if len(track) < 2 * _LEAST_TALK:
            return 0.0
        track = track - track.mean(axis=0)
        slow = smooth(smooth(track * np.sqrt(self.variances / (self.variances + 0.1))))
        best = 0.0, 1.0
        for second in np.linalg.svd(slow, full_matrices=False)[0][:, :2].T > 0:
            for _ in range(3):
                if min(second.sum(), (~second).sum()) < _LEAST_TALK:
                    break
                evidence, talk, leaning = self._weigh(track, second)
                best = max(best, (evidence - _TURN * np.count_nonzero(np.diff(second)), talk))
                if np.array_equal(better := best_path(leaning, _SWITCH), second):
                    break
                second = better
        evidence, talk = best
        return float(evidence / talk * np.sqrt(min(talk, _ENOUGH_TALK)))

    def _weigh(self, track: Floats, second: Mask) -> tuple[float, float, Floats]:
        """A split's log likelihood ratio, the talk that it rests on, and each row's odds for the second."""
        one, other = track[~second].mean(axis=0), track[second].mean(axis=0)
        noise, spread = 1 / second.sum() + 1 / (~second).sum(), 2 * self.variances
        shrunk = (other - one) * spread / (noise + spread)
        evidence = (shrunk @ (other - one) / noise - np.log1p(spread / noise).sum()) / 2
        return float(evidence), float(1 / noise), (track - (one + other) / 2) @ shrunk


@cache
def detector() -> TalkerDetector:
    return archive.unpack(DETECTOR.read_bytes(), TalkerDetector, source=str(DETECTOR))


@cache
def embedded_network() -> OnnxEmbedder:
    return load_network("embedded")


def embedded_track(speech: Speech) -> Vectors:
    track = embedded_network().embed_with_track(speech.frames(PRESETS["voxkernel"]))[1]
    assert track is not None
    return track
