"""The trail of decisions: when, about whom, and with what score. Never any audio."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields

import sqlalchemy as sa

from voxkernel.store.schema import audit, profiles


@dataclass(frozen=True, kw_only=True)
class Event:
    time: float
    verb: str
    outcome: str
    score: float | None = None
    threshold: float | None = None
    far: float | None = None


_COLUMNS = [audit.c[field.name] for field in fields(Event)]


def add(connection: sa.Connection, profile_id: int | None, events: Iterable[Event]) -> None:
    if rows := [{"profile_id": profile_id, **asdict(event)} for event in events]:
        connection.execute(audit.insert(), rows)


def forget_before(connection: sa.Connection, time: float) -> None:
    connection.execute(audit.delete().where(audit.c.time < time))


def events_of(connection: sa.Connection, profile_id: int | None) -> list[Event]:
    """One person's events, or with None the searches that found nobody; oldest first."""
    query = sa.select(*_COLUMNS).where(audit.c.profile_id == profile_id).order_by(audit.c.time, audit.c.id)
    return [Event(**row) for row in connection.execute(query).mappings()]


def latest(
    connection: sa.Connection, profile_id: int | None, *, since: float, limit: int
) -> list[tuple[str | None, Event]]:
    """(name, event) for the last events of one person, or with None of everybody; oldest first."""
    query = sa.select(profiles.c.name, *_COLUMNS).select_from(audit.outerjoin(profiles))
    if profile_id is not None:
        query = query.where(audit.c.profile_id == profile_id)
    query = query.where(audit.c.time >= since).order_by(audit.c.time.desc(), audit.c.id.desc()).limit(limit)
    rows = [dict(row) for row in connection.execute(query).mappings()]
    return [(row.pop("name"), Event(**row)) for row in reversed(rows)]
