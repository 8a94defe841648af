"""The audit trail: what goes into it, for how long, and the trend of the scores in it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import median
from typing import Any

import sqlalchemy as sa

from voxkernel.service.caller import CALLER, LIMIT
from voxkernel.service.decisions import Decision
from voxkernel.store import audit
from voxkernel.store.profiles import Version

MAX_AGE_SECONDS = 90 * 24 * 3600  # of a decision; a change stays for as long as the person does
VERBS = (
    *audit.DECIDING,
    *("enroll", "append", "replace", "adapt", "upgrade", "rollback", "import"),
    *("join", "leave", "lock", "unlock", "delete"),
)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A decision, or a change to a person."""

    id: int  # give it as `before` for the page before
    time: datetime
    verb: str  # "verify" for a login; "identify", "timeline" or "listen" for a search; or the kind of change
    name: str | None  # None for a search that found nobody, and for a deletion
    outcome: str  # "accepted", "rejected" or "locked"; "done" for a change
    reason: str | None  # of a rejection
    score: float | None
    threshold: float | None
    far: float | None
    version: int | None  # the one that a change left current
    caller: str | None  # "python", "command", "api-key" or "verify-key"; None if 0.1.0 wrote it
    group: str | None  # the one that was searched, joined or left, or that the caller was limited to


def record(
    connection: sa.Connection,
    profile_id: int | None,
    verb: str,
    decision: Decision | None,
    now: float,
    group: str | None = None,
) -> None:
    """Add a decision or, with None, an attempt on a locked name or a search that had no candidate."""
    outcome = "locked" if verb == "verify" else "rejected"
    event = audit.Event(time=now, verb=verb, outcome=outcome, caller=CALLER.get(), group=group or LIMIT.get())
    if decision is not None:
        told = {name: getattr(decision, name) for name in ("score", "threshold", "far", "reason")}
        event = replace(event, outcome="accepted" if decision else "rejected", **told)
    audit.add(connection, profile_id, [event])
    audit.forget_decisions_before(connection, now - MAX_AGE_SECONDS)


def record_change(
    connection: sa.Connection,
    profile_id: int | None,
    verb: str,
    version: int | None = None,
    score: float | None = None,
    group: str | None = None,
) -> None:
    event = audit.Event(
        time=time.time(),
        verb=verb,
        outcome="done",
        version=version,
        score=score,
        caller=CALLER.get(),
        group=group,
    )
    audit.add(connection, profile_id, [event])


def latest(
    connection: sa.Connection,
    profile_id: int | None,
    limit: int,
    *,
    before: int | None = None,
    decisions: bool | None = None,
    verb: str | None = None,
) -> tuple[Entry, ...]:
    since = time.time() - MAX_AGE_SECONDS
    rows = audit.latest(
        connection,
        profile_id,
        decisions_since=since,
        limit=limit,
        before=before,
        decisions=decisions,
        verb=verb,
        group=LIMIT.get(),
    )
    return tuple(Entry(**dated(event), id=key, name=name) for key, name, event in rows)


def dated(row: audit.Event | Version) -> dict[str, Any]:
    """The row's fields as the service shows them."""
    hidden = "model", "upgrade_model", "upgrade_progress"
    return {name: value for name, value in vars(row).items() if name not in hidden} | {
        "time": moment(row.time)
    }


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


def trend_of(attempts: Sequence[Entry]) -> Trend | None:
    """The oldest accepted verifications against the latest; None until there are two."""
    scores = [
        x.score for x in attempts if x.verb == "verify" and x.outcome == "accepted" and x.score is not None
    ]
    if not (count := min(len(scores) // 2, _WINDOW)):
        return None
    return Trend(earlier=median(scores[:count]), recent=median(scores[-count:]), attempts=count)
