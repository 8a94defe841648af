"""Who is enrolled, and the numbered versions of their voiceprints."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from itertools import batched
from typing import Any

import sqlalchemy as sa

from voxkernel.store import erasure
from voxkernel.store.groups import IDS_PER_QUERY, enrolled_by, mark_changed, within
from voxkernel.store.schema import (
    audit,
    challenges,
    fingerprints,
    memberships,
    profiles,
    state,
    versions,
    voices,
)

RECENT_VERSIONS = 10  # of each voiceprint, kept besides its enrolment
_VOICEPRINTS_PER_QUERY = 200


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
    upgrade_model: str | None = None  # the name of a better one, under which a voiceprint is being built
    upgrade_progress: float | None = None


_VERSION_COLUMNS = [versions.c[field.name] for field in fields(Version)]
_PROFILES = sa.select(
    *profiles.c["id", "name"],
    *voices.c["system", "model", "version_id"],
    *profiles.c["last_version", "rejections", "locked_until", "rejected_at"],
).join_from(profiles, voices)


def find(connection: sa.Connection, name: str, group: str | None = None) -> dict[str, Profile]:
    """The name's voiceprints by system; empty if nobody has it, or nobody in `group`."""
    found = _read(connection, within(_PROFILES.where(profiles.c.name == name), group))
    return {each.system: each for each in found}


def names(connection: sa.Connection, group: str | None, after: str = "") -> sa.Result[int, str]:
    """(id, name) of the people whose names follow `after`, by code point. Close it if you stop early."""
    name = profiles.c.name.collate("C") if connection.dialect.name == "postgresql" else profiles.c.name
    query = sa.select(*profiles.c["id", "name"]).where(name > after).order_by(name)
    if group is not None:
        query = query.join(memberships).where(memberships.c.group == group)
    return connection.execute(query)


def everyone(connection: sa.Connection) -> list[Profile]:
    """Every voiceprint, in order of name, whatever the database's collation."""
    return sorted(_read(connection, _PROFILES), key=lambda each: each.name)


def with_ids(
    connection: sa.Connection, profile_ids: Sequence[int], group: str | None = None
) -> Iterator[Profile]:
    """The voiceprints of those of them who exist and are in `group`, in any order."""
    for some in batched(profile_ids, IDS_PER_QUERY, strict=False):
        yield from _read(connection, within(_PROFILES.where(profiles.c.id.in_(some)), group))


def latest(
    connection: sa.Connection, system: str, model: str, count: int, group: str | None = None
) -> list[Profile]:
    """The last `count` people who were enrolled with this system and model."""
    wanted = enrolled_by(_PROFILES, system, model, group)
    newest = (voices if group is None else memberships).c.profile_id.desc()
    return _read(connection, wanted.order_by(newest).limit(count))


def generation(connection: sa.Connection) -> int:
    """A number that changes whenever somebody is added or removed, or their voiceprint or groups change."""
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


def add_version(connection: sa.Connection, profile_id: int, version: Version, voiceprint: bytes) -> int:
    """Make this the current voiceprint, and give its id. Old ones go, but not the first or last enrolment."""
    values = {"profile_id": profile_id, "voiceprint": voiceprint, **asdict(version)}
    version_id = _insert(connection, versions, values)
    _set_current(connection, profile_id, version.system, version_id)
    use_up_numbers(connection, profile_id, version.number)
    kept = history(connection, profile_id, version.system)
    enrolments = [key for key, each in kept.items() if each.cause in tuple(Cause)]
    stale = set(list(kept)[1:-RECENT_VERSIONS]) - set(enrolments[-1:])
    if stale:
        connection.execute(versions.delete().where(versions.c.id.in_(stale)))
    return version_id


def history(connection: sa.Connection, profile_id: int, system: str | None = None) -> dict[int, Version]:
    """The versions that are kept, of one voiceprint or of all, by id, oldest first."""
    query = sa.select(versions.c.id, *_VERSION_COLUMNS).where(versions.c.profile_id == profile_id)
    query = query.where(versions.c.system == system) if system else query
    return dict(map(_keyed_version, connection.execute(query.order_by(versions.c.number)).mappings()))


def versions_with_ids(connection: sa.Connection, version_ids: Sequence[int]) -> dict[int, Version]:
    query = sa.select(versions.c.id, *_VERSION_COLUMNS)
    return dict(
        _keyed_version(row)
        for some in batched(version_ids, IDS_PER_QUERY, strict=False)
        for row in connection.execute(query.where(versions.c.id.in_(some))).mappings()
    )


def voiceprints(connection: sa.Connection, version_ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """(id, bytes) of these versions, in any order, a few in memory at a time."""
    for some in batched(version_ids, _VOICEPRINTS_PER_QUERY, strict=False):
        wanted = versions.c.id.in_(some)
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
        for table in (audit, challenges, fingerprints, memberships, voices, versions):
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
    connection.execute(voices.insert().from_select(["profile_id", "system", "model", "version_id"], chosen))
    mark_changed(connection, profile_id)


def _advance(connection: sa.Connection) -> None:
    connection.execute(state.update().values(generation=state.c.generation + 1))
