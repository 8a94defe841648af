"""The audit trail: what goes into it, and for how long."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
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
    return {**asdict(row), "time": moment(row.time)}


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
