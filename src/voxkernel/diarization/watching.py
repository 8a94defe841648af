"""Whether the talker of a stream is still the one who was accepted."""

import numpy as np

from voxkernel.arrays import Floats
from voxkernel.diarization.space import talker_space, turn_weights
from voxkernel.frontend.speech import Speech

_LEAST_SECONDS = 0.5  # of speech in a block
_BIAS, _ALARM = 4.0, 15.0  # log likelihood ratios, chosen on held-out speakers


class Watch:
    """Evidence of another voice adds up, and the same voice clears it (CUSUM, Page 1954)."""

    BLOCK_SECONDS = 2.0

    def __init__(self, accepted: Speech) -> None:
        self._space = talker_space(accepted.quality.narrowband)
        rows = self._space.track(accepted)
        self._weight = turn_weights(np.array([len(rows)]))
        self._mean: Floats = rows.mean(axis=0, keepdims=True)
        self._doubt = 0.0

    def is_another(self, speech: Speech) -> bool:
        """Take the next block."""
        if speech.quality.seconds < _LEAST_SECONDS:
            return False
        rows = self._space.track(speech)
        likeness = float(self._space.likeness(rows, self._weight, self._mean)[0])
        self._doubt = max(self._doubt + _BIAS - likeness, 0)
        if not self._doubt:
            weight = turn_weights(np.array([len(rows)]))
            self._weight = self._weight + weight
            self._mean = self._mean + (rows.mean(axis=0) - self._mean) * weight / self._weight
        return self._doubt > _ALARM
