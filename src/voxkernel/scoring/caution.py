"""How far below the false-accept rate that was asked for a threshold aims.

New speakers bring new sound-alikes. Simulated noise and telephones are narrower than real ones, and
strangers who share either sound more alike than the calibration trials show.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles

_ALWAYS_ON_OWN_TRIALS = 1.3


@stored("caution")
@dataclass(frozen=True, kw_only=True)
class Caution:
    """The terms of a sum, by which the rate is divided."""

    always: float = 0.9
    short: float = 1.6  # over the test's seconds of speech
    noisy: float = 4.0  # times the noisiness of both sides
    telephone: float = 0.7  # if one side is a call; four times if both are

    def __post_init__(self) -> None:
        if not (self.always > 0 and all(0 <= term <= 1000 for term in astuple(self))):
            raise ValueError("always must be above 0, and every term from 0 to 1000")

    def factor(self, measures: Doubles) -> Doubles:
        """For each trial's measures (N, 6), at least 1."""
        noisy, telephones = noisiness(measures).prod(axis=1), measures[:, 2] + measures[:, 5]
        terms = self.short / measures[:, 3] + self.noisy * noisy + self.telephone * telephones**2
        return np.asarray(np.maximum(self.always + terms, 1))

    def on_own_trials(self) -> "Caution":
        """The user's trials have their real telephones, but fewer speakers."""
        return replace(self, always=max(self.always, _ALWAYS_ON_OWN_TRIALS), telephone=0.0)


def noisiness(measures: Doubles) -> Doubles:
    """Of each side (N, 2): near 0 in quiet, a half at an SNR of 18 dB, and near 1 in loud noise."""
    return np.asarray(1 / (1 + np.exp((measures[:, [1, 4]] - 18) / 6)))
