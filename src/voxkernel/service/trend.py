"""Whether a person's scores are drifting."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from voxkernel.service.trail import Attempt

ATTEMPTS = 200  # that are looked at
_WINDOW = 10


@dataclass(frozen=True, kw_only=True)
class Trend:
    """Median scores. Rejected attempts may be impostors', so they are left out."""

    earlier: float
    recent: float
    attempts: int  # in each of the two

    def __str__(self) -> str:
        each = f"the median of {self.attempts}" if self.attempts > 1 else "one attempt"
        return f"Trend of accepted scores: from {self.earlier:.2f} to {self.recent:.2f} ({each} at each end)."


def trend_of(attempts: Sequence[Attempt]) -> Trend | None:
    """The oldest accepted verifications against the latest; None until there are two."""
    scores = [
        x.score for x in attempts if x.verb == "verify" and x.outcome == "accepted" and x.score is not None
    ]
    if not (count := min(len(scores) // 2, _WINDOW)):
        return None
    return Trend(earlier=median(scores[:count]), recent=median(scores[-count:]), attempts=count)
