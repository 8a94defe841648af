"""Groups of people, and what a caller who is limited to one may do.

Such a caller finds nobody else by name (`voices.profiles_named`), and lists and searches ask `chosen`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.errors import BadRequest, Forbidden, UnknownName
from voxkernel.service import trail
from voxkernel.service.caller import LIMIT
from voxkernel.service.voices import clean_name
from voxkernel.store import groups, profiles
from voxkernel.store.profiles import Profile

MOST_AT_ONCE = 100


@dataclass(frozen=True, kw_only=True)
class Group:
    name: str
    people: int


def clean_group(group: str) -> str:
    """As a person's name, but without the marks that part a group from a name or a key."""
    try:
        group = clean_name(group)
    except BadRequest as error:
        raise BadRequest(f"That is not a group's name. {error}") from None
    if {":", ","} & set(group):
        raise BadRequest(f"A group's name has no colon or comma, unlike {group!r}. Give one group at a time.")
    if LIMIT.get() not in (None, group):
        raise Forbidden(f"This key is limited to the group {LIMIT.get()!r}. Leave out the group.")
    return group


def to_join(given: Iterable[str] | str) -> tuple[str, ...]:
    """The groups that an enrolment puts its person in."""
    wanted = {clean_group(each) for each in ([given] if isinstance(given, str) else given)}
    if len(wanted) > MOST_AT_ONCE:
        raise BadRequest(f"Give at most {MOST_AT_ONCE} groups at a time, not {len(wanted)}.")
    return (limit,) if (limit := LIMIT.get()) else tuple(sorted(wanted))


def chosen(connection: sa.Connection, group: str | None) -> str | None:
    """The group to list or search; None is everybody. A misspelt watch list must not answer "nobody"."""
    group = LIMIT.get() if group is None else clean_group(group)
    if group is not None and group != LIMIT.get() and not groups.exists(connection, group):
        raise UnknownName(f"Nobody is in the group {group!r}. See `voxkernel speakers groups`.")
    return group


def shown(own: Iterable[str]) -> tuple[str, ...]:
    """Those of a person's groups that the caller may know of."""
    return tuple(each for each in own if LIMIT.get() in (None, each))


def join(connection: sa.Connection, profile_id: int, wanted: Iterable[str]) -> None:
    for group in sorted({*wanted} - {*groups.of(connection, [profile_id])[profile_id]}):
        groups.add(connection, profile_id, group)
        trail.record_change(connection, profile_id, "join", group=group)


def leave(connection: sa.Connection, profile_id: int, unwanted: Iterable[str]) -> None:
    for group in unwanted:
        groups.remove(connection, profile_id, group)
        trail.record_change(connection, profile_id, "leave", group=group)


def check_unlimited(action: str) -> None:
    if LIMIT.get() is not None:
        raise Forbidden(f"A key that is limited to a group cannot {action}. Use the server's full key.")


def check_may_change(connection: sa.Connection, person: Profile) -> None:
    """One group must not put its own voice on a name that another group trusts, nor erase or unlock it."""
    if LIMIT.get() is not None and groups.of(connection, [person.id])[person.id] != [LIMIT.get()]:
        check_unlimited(f"change {person.name!r}, whom its group shares")


def check_may_enroll(connection: sa.Connection, name: str) -> None:
    """A group's new names begin with its own, or "taken" would tell who else is enrolled."""
    if (limit := LIMIT.get()) is None:
        return
    if held := profiles.find(connection, name, limit):
        check_may_change(connection, next(iter(held.values())))
    elif not name.startswith(f"{limit}:"):
        raise Forbidden(f"With this key, a new name begins with its group. Enrol {f'{limit}:{name}'!r}.")
    elif profiles.find(connection, name):
        check_unlimited(f"enrol {name!r}, who is outside its group")
