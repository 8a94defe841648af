"""The audit trail: what goes into it, for how long, and the trend of the scores in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median
from typing import Any

import sqlalchemy as sa

from voxkernel.service.decisions import Decision
from voxkernel.store import audit
from voxkernel.store.profiles import Version

MAX_AGE_SECONDS = 90 * 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Attempt:
    time: datetime
    verb: str  # "verify" or "identify"
    name: str | None  # None for a search that found nobody
    outcome: str  # "accepted", "rejected" or "locked"
    score: float | None
    threshold: float | None
    far: float | None


def record(
    connection: sa.Connection, profile_id: int | None, verb: str, decision: Decision | None, now: float
) -> None:
    """Add a decision or, with None, an attempt on a locked name."""
    if decision is None:
        event = audit.Event(time=now, verb=verb, outcome="locked")
    else:
        event = audit.Event(
            time=now,
            verb=verb,
            outcome="accepted" if decision else "rejected",
            score=decision.score,
            threshold=decision.threshold,
            far=decision.far,
        )
    audit.add(connection, profile_id, [event])
    audit.forget_before(connection, now - MAX_AGE_SECONDS)


def latest(connection: sa.Connection, profile_id: int | None, limit: int, now: float) -> tuple[Attempt, ...]:
    rows = audit.latest(connection, profile_id, since=now - MAX_AGE_SECONDS, limit=limit)
    return tuple(Attempt(**dated(event), name=name) for name, event in rows)


def dated(row: audit.Event | Version) -> dict[str, Any]:
    """The row's fields as the service shows them."""
    return {name: value for name, value in vars(row).items() if name != "model"} | {"time": moment(row.time)}


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


TREND_ATTEMPTS = 200  # that are looked at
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
