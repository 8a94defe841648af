"""Everybody's current voiceprints at once, as a search needs them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched

import sqlalchemy as sa

from voxkernel.store.groups import IDS_PER_QUERY, enrolled_by
from voxkernel.store.schema import voices


def roll(connection: sa.Connection, system: str, model: str, group: str | None, ids: range) -> dict[int, int]:
    """The current version's id by the profile's, in order, for the people whose ids lie in this range."""
    query = sa.select(*voices.c["profile_id", "version_id"]).where(
        voices.c.profile_id.between(ids[0], ids[-1])
    )
    query = enrolled_by(query, system, model, group)
    return dict(connection.execute(query.order_by(voices.c.profile_id)).all())


def count(connection: sa.Connection, system: str, model: str, group: str | None) -> int:
    query = sa.select(sa.func.count()).select_from(voices)
    return int(connection.scalars(enrolled_by(query, system, model, group)).one())


def last_id(connection: sa.Connection) -> int:
    return int(connection.scalar(sa.select(sa.func.max(voices.c.profile_id))) or 0)


def changed_since(connection: sa.Connection, generation: int) -> Sequence[int]:
    """The ids of people whose voiceprint or groups have changed. Those who were deleted are not in it."""
    return connection.scalars(sa.select(voices.c.profile_id).where(voices.c.changed > generation)).all()


def sketches(
    connection: sa.Connection, system: str, profile_ids: Sequence[int]
) -> Iterator[tuple[int, bytes | None]]:
    """(id, sketch) of these people, in any order."""
    query = sa.select(*voices.c["profile_id", "sketch"]).filter_by(system=system)
    query = query.where(voices.c.profile_id.in_(sa.bindparam("ids", expanding=True)))
    for some in batched(profile_ids, IDS_PER_QUERY, strict=False):
        yield from connection.execute(query, {"ids": some}).all()


def set_sketches(connection: sa.Connection, new: Mapping[tuple[int, int], bytes | None]) -> None:
    """By the ids of the profile and of the version. One that is no longer current is passed over."""
    same = voices.c.profile_id == sa.bindparam("person"), voices.c.version_id == sa.bindparam("version")
    rows = [{"person": person, "version": version, "sketch": x} for (person, version), x in new.items()]
    connection.execute(voices.update().where(*same), rows)
