"""Who is enrolled, and the numbered versions of each voiceprint."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from enum import StrEnum

import sqlalchemy as sa

from voxkernel.store import erasure
from voxkernel.store.schema import audit, profiles, state, versions

RECENT_VERSIONS = 10  # kept besides the enrolment
_IDS_PER_QUERY = 200


class Cause(StrEnum):
    """The causes that the store keeps for ever. Any other is an update, which later ones push out."""

    ENROLL = "enroll"
    APPEND = "append"
    MOVE = "new-model"


@dataclass(frozen=True)
class Profile:
    id: int
    name: str
    system: str  # "speaker" or "passphrase"
    model: str  # its digest
    version_id: int  # of the current voiceprint; never reused, so compare it to learn if anything changed
    rejections: int  # in a row
    locked_until: float | None


@dataclass(frozen=True, kw_only=True)
class Version:
    number: int  # from 1, the enrolment
    cause: str
    time: float
    score: float | None  # of the recording that caused it, against the version before
    files: int  # in the whole voiceprint
    speech_seconds: float
    model: str  # its digest


_VERSION_COLUMNS = [versions.c[field.name] for field in fields(Version)]


def find(connection: sa.Connection, name: str) -> Profile | None:
    row = connection.execute(profiles.select().where(profiles.c.name == name)).first()
    return None if row is None else Profile(*row)


def everyone(connection: sa.Connection) -> list[Profile]:
    """In order of name, whatever the database's collation."""
    return sorted((Profile(*row) for row in connection.execute(profiles.select())), key=lambda p: p.name)


def with_ids(connection: sa.Connection, profile_ids: Sequence[int]) -> Iterator[Profile]:
    """Those of them that exist, in any order."""
    for first in range(0, len(profile_ids), _IDS_PER_QUERY):
        wanted = profiles.c.id.in_(profile_ids[first : first + _IDS_PER_QUERY])
        yield from (Profile(*row) for row in connection.execute(profiles.select().where(wanted)).all())


def roll(connection: sa.Connection, system: str, model: str) -> dict[int, int]:
    """The current version's id by the profile's, in order, for everybody with this system and model."""
    wanted = profiles.c.system == system, profiles.c.model == model
    query = sa.select(profiles.c.id, profiles.c.version_id).where(*wanted).order_by(profiles.c.id)
    return dict(connection.execute(query).all())


def latest(connection: sa.Connection, system: str, model: str, count: int) -> list[Profile]:
    """The last `count` people who were enrolled with this system and model."""
    wanted = profiles.select().where(profiles.c.system == system, profiles.c.model == model)
    return [Profile(*row) for row in connection.execute(wanted.order_by(profiles.c.id.desc()).limit(count))]


def generation(connection: sa.Connection) -> int:
    """A number that changes whenever somebody is added or removed, or a current voiceprint changes."""
    return int(connection.scalars(sa.select(state.c.generation)).one())


def start(connection: sa.Connection, name: str, system: str, model: str) -> int:
    """The id of a profile with no versions and no lock: a new one, or the name's own, emptied."""
    values = {"system": system, "model": model, "version_id": None, "rejections": 0, "locked_until": None}
    if profile := find(connection, name):
        connection.execute(versions.delete().where(versions.c.profile_id == profile.id))
        connection.execute(profiles.update().where(profiles.c.id == profile.id), values)
        return profile.id
    return _insert(connection, profiles, {"name": name, **values})


def add_version(connection: sa.Connection, profile_id: int, version: Version, voiceprint: bytes) -> None:
    """Make this the current voiceprint. Old versions go, but not the first, nor the last one appended."""
    values = {"profile_id": profile_id, "voiceprint": voiceprint, **asdict(version)}
    _set_current(connection, profile_id, _insert(connection, versions, values))
    kept = history(connection, profile_id)
    enrolments = [key for key, each in kept.items() if each.cause in tuple(Cause)]
    stale = set(list(kept)[1:-RECENT_VERSIONS]) - set(enrolments[-1:])
    if stale:
        connection.execute(versions.delete().where(versions.c.id.in_(stale)))


def history(connection: sa.Connection, profile_id: int) -> dict[int, Version]:
    """The versions that are kept, by id, oldest first."""
    query = sa.select(versions.c.id, *_VERSION_COLUMNS).where(versions.c.profile_id == profile_id)
    return dict(map(_keyed_version, connection.execute(query.order_by(versions.c.number)).mappings()))


def current_versions(connection: sa.Connection) -> dict[int, Version]:
    """Everybody's current version, by id."""
    query = sa.select(versions.c.id, *_VERSION_COLUMNS).where(versions.c.id == profiles.c.version_id)
    return dict(map(_keyed_version, connection.execute(query).mappings()))


def voiceprints(connection: sa.Connection, version_ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """(id, bytes) of these versions, in any order, a few in memory at a time."""
    for first in range(0, len(version_ids), _IDS_PER_QUERY):
        wanted = versions.c.id.in_(version_ids[first : first + _IDS_PER_QUERY])
        for row in connection.execute(sa.select(versions.c.id, versions.c.voiceprint).where(wanted)).all():
            yield row.id, row.voiceprint


def revert(connection: sa.Connection, profile_id: int, version_id: int) -> None:
    """Make a kept version the current one, and forget those after it."""
    connection.execute(
        versions.delete().where(versions.c.profile_id == profile_id, versions.c.id > version_id)
    )
    _set_current(connection, profile_id, version_id)


def set_lock(connection: sa.Connection, profile_id: int, rejections: int, locked_until: float | None) -> None:
    values = {"rejections": rejections, "locked_until": locked_until}
    connection.execute(profiles.update().where(profiles.c.id == profile_id), values)


def delete(connection: sa.Connection, profile_ids: Iterable[int]) -> None:
    """Remove these people, their versions and their audit trail. Call it inside `Store.erasing`."""
    for profile_id in profile_ids:
        connection.execute(audit.delete().where(audit.c.profile_id == profile_id))
        connection.execute(versions.delete().where(versions.c.profile_id == profile_id))
        connection.execute(profiles.delete().where(profiles.c.id == profile_id))
    erasure.rewrite(connection, profiles)
    _advance(connection)


def _insert(connection: sa.Connection, table: sa.Table, values: dict[str, object]) -> int:
    key = connection.execute(table.insert(), values).inserted_primary_key
    assert key is not None
    return int(key[0])


def _keyed_version(row: sa.RowMapping) -> tuple[int, Version]:
    values = dict(row)
    return values.pop("id"), Version(**values)


def _set_current(connection: sa.Connection, profile_id: int, version_id: int) -> None:
    model = sa.select(versions.c.model).where(versions.c.id == version_id).scalar_subquery()
    connection.execute(
        profiles.update().where(profiles.c.id == profile_id).values(version_id=version_id, model=model)
    )
    _advance(connection)


def _advance(connection: sa.Connection) -> None:
    connection.execute(state.update().values(generation=state.c.generation + 1))
