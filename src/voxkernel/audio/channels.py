"""Several channels as one voice."""

import numpy as np

from voxkernel.arrays import Samples
from voxkernel.errors import NeedsChannel


class Mixer:
    def __init__(self, rate: int, name: str) -> None:
        self._rate, self._name = rate, name

    def mix(self, channels: list[Samples]) -> Samples:
        lead = max(channels, key=lambda channel: float(channel @ channel))
        for other in channels:
            power = float(other @ other)
            if power > 1e-3 * (lead @ lead) and abs(other @ lead) < 0.3 * np.sqrt(power * (lead @ lead)):
                raise NeedsChannel(f"{self._name}: the channels hold different talkers. Use --channel.")
        return lead
