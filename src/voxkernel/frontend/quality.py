"""How much speech there is, and how good: what calibration needs to know."""

from dataclasses import dataclass

from voxkernel.archive import stored


@stored("quality")
@dataclass(frozen=True)
class Quality:
    seconds: float  # of speech
    narrowband: bool  # the signal stops near 4 kHz, whatever the file's rate
    snr_db: float  # speech level over the noise floor

    def __add__(self, other: "Quality") -> "Quality":
        seconds = self.seconds + other.seconds
        snr_db = (self.seconds * self.snr_db + other.seconds * other.snr_db) / max(seconds, 1e-9)
        return Quality(seconds, self.narrowband or other.narrowband, snr_db)
