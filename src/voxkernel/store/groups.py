"""Who is in which group. A group exists for as long as somebody is in it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import Any

import sqlalchemy as sa

from voxkernel.store.schema import memberships, state, voices

IDS_PER_QUERY = 500


def within[Query: sa.Select[Any]](query: Query, group: str | None) -> Query:
    """A query on `voices`, for the group's people alone. None is everybody."""
    if group is None:
        return query
    return query.where(memberships.c.group == group, memberships.c.profile_id == voices.c.profile_id)


def enrolled_by[Query: sa.Select[Any]](query: Query, system: str, model: str, group: str | None) -> Query:
    """`within`, for one model's voiceprints of one system."""
    # For a group, the index of models is hidden from SQLite, which would walk through everybody by it.
    column = voices.c.model if group is None else voices.c.model.concat("")
    return within(query.where(column == model, voices.c.system == system), group)


def sizes(connection: sa.Connection, only: str | None = None) -> dict[str, int]:
    """The people in each group, in order of its name."""
    query = sa.select(memberships.c.group, sa.func.count()).group_by(memberships.c.group)
    query = query if only is None else query.where(memberships.c.group == only)
    return dict(sorted(connection.execute(query).all()))


def exists(connection: sa.Connection, group: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(memberships.c.group == group))))


def of(connection: sa.Connection, profile_ids: Sequence[int]) -> defaultdict[int, list[str]]:
    """Each person's groups, in order."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    for some in batched(profile_ids, IDS_PER_QUERY, strict=False):
        rows = connection.execute(memberships.select().where(memberships.c.profile_id.in_(some)))
        for group, profile_id in sorted(rows):
            found[profile_id].append(group)
    return found


def add(connection: sa.Connection, profile_id: int, group: str) -> None:
    connection.execute(memberships.insert(), {"group": group, "profile_id": profile_id})
    mark_changed(connection, profile_id)


def remove(connection: sa.Connection, profile_id: int, group: str) -> None:
    connection.execute(memberships.delete().filter_by(group=group, profile_id=profile_id))
    mark_changed(connection, profile_id)


def mark_changed(connection: sa.Connection, profile_id: int) -> None:
    """Start a new generation, so that whoever keeps voiceprints in memory looks at this person again."""
    connection.execute(state.update().values(generation=state.c.generation + 1))
    now = sa.select(state.c.generation).scalar_subquery()
    connection.execute(voices.update().filter_by(profile_id=profile_id).values(changed=now))
