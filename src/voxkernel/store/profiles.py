"""Who is enrolled, and the numbered versions of their voiceprints."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from voxkernel.store import erasure
from voxkernel.store.schema import audit, challenges, fingerprints, profiles, state, versions, voices

RECENT_VERSIONS = 10  # of each voiceprint, kept besides its enrolment
_IDS_PER_QUERY = 200


class Cause(StrEnum):
    """The causes that the store keeps for ever. Any other is an update, which later ones push out."""

    ENROLL = "enroll"
    APPEND = "append"
    MOVE = "new-model"


@dataclass(frozen=True)
class Lock:
    rejections: int = 0  # in a row
    locked_until: float | None = None
    rejected_at: float | None = None  # the last time


@dataclass(frozen=True)
class Profile:
    """A person, with one of their voiceprints."""

    id: int  # the person's
    name: str
    system: str  # "speaker", "passphrase" or "prompts"
    model: str  # its digest
    version_id: int  # of the current voiceprint; never reused, so compare it to learn if anything changed
    last_version: int  # the highest number that any of the person's versions has had
    lock: Lock


@dataclass(frozen=True, kw_only=True)
class Version:
    number: int  # from 1, over all of a person's voiceprints
    system: str
    cause: str
    time: float
    score: float | None  # of the recording that caused it, against the version before
    files: int  # in the whole voiceprint
    speech_seconds: float
    model: str  # its digest


_VERSION_COLUMNS = [versions.c[field.name] for field in fields(Version)]
_PROFILES = sa.select(
    *profiles.c["id", "name"],
    *voices.c["system", "model", "version_id"],
    *profiles.c["last_version", "rejections", "locked_until", "rejected_at"],
).join_from(profiles, voices)


def find(connection: sa.Connection, name: str) -> dict[str, Profile]:
    """The name's voiceprints by system; empty if nobody has it."""
    return {each.system: each for each in _read(connection, _PROFILES.where(profiles.c.name == name))}


def everyone(connection: sa.Connection) -> list[Profile]:
    """Every voiceprint, in order of name, whatever the database's collation."""
    return sorted(_read(connection, _PROFILES), key=lambda each: each.name)


def with_ids(connection: sa.Connection, system: str, profile_ids: Sequence[int]) -> Iterator[Profile]:
    """Those of them that exist, in any order."""
    for first in range(0, len(profile_ids), _IDS_PER_QUERY):
        wanted = profiles.c.id.in_(profile_ids[first : first + _IDS_PER_QUERY])
        yield from _read(connection, _PROFILES.where(wanted, voices.c.system == system))


def roll(connection: sa.Connection, system: str, model: str) -> dict[int, int]:
    """The current version's id by the profile's, in order, for everybody with this system and model."""
    query = sa.select(*voices.c["profile_id", "version_id"]).filter_by(system=system, model=model)
    return dict(connection.execute(query.order_by(voices.c.profile_id)).all())


def latest(connection: sa.Connection, system: str, model: str, count: int) -> list[Profile]:
    """The last `count` people who were enrolled with this system and model."""
    wanted = _PROFILES.where(voices.c.system == system, voices.c.model == model)
    return _read(connection, wanted.order_by(voices.c.profile_id.desc()).limit(count))


def generation(connection: sa.Connection) -> int:
    """A number that changes whenever somebody is added or removed, or a current voiceprint changes."""
    return int(connection.scalars(sa.select(state.c.generation)).one())


def start(connection: sa.Connection, name: str) -> int:
    """The person's id. Somebody new must get a version in the same transaction."""
    known = connection.scalar(sa.select(profiles.c.id).where(profiles.c.name == name))
    return int(known or _insert(connection, profiles, {"name": name, "rejections": 0}))


def next_number(connection: sa.Connection, profile_id: int) -> int:
    return 1 + int(connection.scalars(sa.select(profiles.c.last_version).filter_by(id=profile_id)).one())


def use_up_numbers(connection: sa.Connection, profile_id: int, last: int) -> None:
    behind = profiles.c.id == profile_id, profiles.c.last_version < last
    connection.execute(profiles.update().where(*behind).values(last_version=last))


def add_version(connection: sa.Connection, profile_id: int, version: Version, voiceprint: bytes) -> None:
    """Make this the current voiceprint. Old versions go, but not the first, nor the last one appended."""
    values = {"profile_id": profile_id, "voiceprint": voiceprint, **asdict(version)}
    _set_current(connection, profile_id, version.system, _insert(connection, versions, values))
    use_up_numbers(connection, profile_id, version.number)
    kept = history(connection, profile_id, version.system)
    enrolments = [key for key, each in kept.items() if each.cause in tuple(Cause)]
    stale = set(list(kept)[1:-RECENT_VERSIONS]) - set(enrolments[-1:])
    if stale:
        connection.execute(versions.delete().where(versions.c.id.in_(stale)))


def history(connection: sa.Connection, profile_id: int, system: str | None = None) -> dict[int, Version]:
    """The versions that are kept, of one voiceprint or of all, by id, oldest first."""
    query = sa.select(versions.c.id, *_VERSION_COLUMNS).where(versions.c.profile_id == profile_id)
    query = query.where(versions.c.system == system) if system else query
    return dict(map(_keyed_version, connection.execute(query.order_by(versions.c.number)).mappings()))


def current_versions(connection: sa.Connection) -> dict[int, Version]:
    """Everybody's current versions, by id."""
    query = sa.select(versions.c.id, *_VERSION_COLUMNS).where(versions.c.id == voices.c.version_id)
    return dict(map(_keyed_version, connection.execute(query).mappings()))


def voiceprints(connection: sa.Connection, version_ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """(id, bytes) of these versions, in any order, a few in memory at a time."""
    for first in range(0, len(version_ids), _IDS_PER_QUERY):
        wanted = versions.c.id.in_(version_ids[first : first + _IDS_PER_QUERY])
        for row in connection.execute(sa.select(versions.c.id, versions.c.voiceprint).where(wanted)).all():
            yield row.id, row.voiceprint


def revert(connection: sa.Connection, profile_id: int, system: str, version_id: int) -> None:
    """Make a kept version the current one, and forget those after it."""
    later = versions.delete().where(versions.c.id > version_id)
    connection.execute(later.filter_by(profile_id=profile_id, system=system))
    _set_current(connection, profile_id, system, version_id)


def drop(connection: sa.Connection, profile: Profile) -> None:
    """Remove one of a person's voiceprints, with its versions."""
    for table in (voices, versions):
        connection.execute(table.delete().filter_by(profile_id=profile.id, system=profile.system))
    _advance(connection)


def set_lock(connection: sa.Connection, profile_id: int, lock: Lock) -> None:
    connection.execute(profiles.update().where(profiles.c.id == profile_id), asdict(lock))


def delete(connection: sa.Connection, profile_ids: Iterable[int]) -> None:
    """Remove these people, and every row about them. Call it inside `Store.erasing`."""
    for profile_id in profile_ids:
        for table in (audit, challenges, fingerprints, voices, versions):
            connection.execute(table.delete().where(table.c.profile_id == profile_id))
        connection.execute(profiles.delete().where(profiles.c.id == profile_id))
    erasure.rewrite(connection, profiles)
    _advance(connection)


def _read(connection: sa.Connection, query: sa.Executable) -> list[Profile]:
    rows: Sequence[Any] = connection.execute(query).all()
    return [Profile(*row[:6], lock=Lock(*row[6:])) for row in rows]  # type: ignore[misc]


def _insert(connection: sa.Connection, table: sa.Table, values: dict[str, object]) -> int:
    key = connection.execute(table.insert(), values).inserted_primary_key
    assert key is not None
    return int(key[0])


def _keyed_version(row: sa.RowMapping) -> tuple[int, Version]:
    values = dict(row)
    return values.pop("id"), Version(**values)


def _set_current(connection: sa.Connection, profile_id: int, system: str, version_id: int) -> None:
    connection.execute(voices.delete().filter_by(profile_id=profile_id, system=system))
    chosen = sa.select(*versions.c["profile_id", "system", "model", "id"]).filter_by(id=version_id)
    connection.execute(voices.insert().from_select(list(voices.c), chosen))
    _advance(connection)


def _advance(connection: sa.Connection) -> None:
    connection.execute(state.update().values(generation=state.c.generation + 1))
