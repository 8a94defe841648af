"""The trail of decisions and changes: when, about whom, by whom, and with what score. Never any audio."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields

import sqlalchemy as sa

from voxkernel.store.schema import audit, memberships, profiles

DECIDING = ("verify", "identify", "timeline", "listen")  # every other verb is a change to a person


@dataclass(frozen=True, kw_only=True)
class Event:
    time: float
    verb: str
    outcome: str
    score: float | None = None
    threshold: float | None = None
    far: float | None = None
    reason: str | None = None
    version: int | None = None
    caller: str | None = None
    group: str | None = None


_COLUMNS = [audit.c[field.name] for field in fields(Event)]
_IS_DECISION = audit.c.verb.in_(DECIDING)


def add(connection: sa.Connection, profile_id: int | None, events: Iterable[Event]) -> None:
    if rows := [{"profile_id": profile_id, **asdict(event)} for event in events]:
        connection.execute(audit.insert(), rows)


def forget_decisions_before(connection: sa.Connection, time: float) -> None:
    connection.execute(audit.delete().where(audit.c.time < time, _IS_DECISION))


def has(connection: sa.Connection, event_id: int, group: str | None = None) -> bool:
    query = sa.select(audit.c.id).where(audit.c.id == event_id, _shown_to(group))
    return connection.scalar(query) is not None


def events_of(connection: sa.Connection, profile_id: int | None) -> list[Event]:
    """One person's events, or with None those about nobody; oldest first."""
    query = sa.select(*_COLUMNS).where(audit.c.profile_id == profile_id).order_by(audit.c.time, audit.c.id)
    return [Event(**row) for row in connection.execute(query).mappings()]


def latest(
    connection: sa.Connection,
    profile_id: int | None,
    *,
    decisions_since: float,
    limit: int,
    before: int | None = None,
    decisions: bool | None = None,
    verb: str | None = None,
    group: str | None = None,
) -> list[tuple[int, str | None, Event]]:
    """(id, name, event) for the last events of one person, or with None of everybody; oldest first.

    `before` is an event's id. `decisions` keeps those alone or, if False, the changes alone.
    `group` keeps what a caller who is limited to it may see.
    """
    query = sa.select(audit.c.id, profiles.c.name, *_COLUMNS).select_from(audit.outerjoin(profiles))
    query = query.where(~_IS_DECISION | (audit.c.time >= decisions_since), _shown_to(group))
    if verb is not None:
        query = query.where(audit.c.verb == verb)
    if profile_id is not None:
        query = query.where(audit.c.profile_id == profile_id)
    if decisions is not None:
        query = query.where(_IS_DECISION if decisions else ~_IS_DECISION)
    if before is not None:  # an import adds old events with new ids, so the order is by time
        time = sa.select(audit.c.time).where(audit.c.id == before).correlate(None).scalar_subquery()
        query = query.where(sa.tuple_(audit.c.time, audit.c.id) < sa.tuple_(time, sa.literal(before)))
    query = query.order_by(audit.c.time.desc(), audit.c.id.desc()).limit(limit)
    rows = [dict(row) for row in connection.execute(query).mappings()]
    return [(row.pop("id"), row.pop("name"), Event(**row)) for row in reversed(rows)]


def _shown_to(group: str | None) -> sa.ColumnElement[bool]:
    """What concerns the group's people, but not their other groups; and its own events about nobody."""
    if group is None:
        return sa.true()
    is_member = sa.exists().where(
        memberships.c.group == group, memberships.c.profile_id == audit.c.profile_id
    )
    own = audit.c.group == group
    return (is_member & (own | audit.c.group.is_(None))) | (own & audit.c.profile_id.is_(None))
