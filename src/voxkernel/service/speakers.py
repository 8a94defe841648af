"""Look after the people in a store."""

import logging
import os
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import batched, islice

import sqlalchemy as sa

from voxkernel.errors import BadRequest, StaleVersion
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service import groups, lockout, trail, transfer
from voxkernel.service.caller import LIMIT
from voxkernel.service.crosscheck import CrossCheck, cross_check
from voxkernel.service.groups import Group
from voxkernel.service.registry import Registry
from voxkernel.service.trail import Entry, Trend, dated, moment
from voxkernel.service.voices import SYSTEMS, clean_name, job_of, profile_named, renew_sketch
from voxkernel.store import audit, challenges, models, profiles, vocabularies
from voxkernel.store import groups as stored_groups
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Profile, Version
from voxkernel.system.model import Model
from voxkernel.system.system import DEFAULT_FAR
from voxkernel.system.voice import Upgrade

_ENTRIES_SHOWN = 20
_PEOPLE_AT_ONCE = 2000
# Letters whose marks Unicode does not part from them, as people type them on other keyboards.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđðħıŧ", "olddhit", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Speaker:
    name: str
    system: str  # of the voiceprint that is described: "speaker", "passphrase" or "prompts"
    systems: tuple[str, ...]  # all that the name holds
    groups: tuple[str, ...]
    model: str
    upgrade: Upgrade | None  # a voiceprint under a better model, which is not ready yet
    enrol_again: bool  # 0.1.0 made its model, which often cannot vouch for a match
    version: int
    updated: datetime
    files: int
    speech_seconds: float
    more_speech_seconds: float  # advised; the profile works without it, but rejects its owner more often
    unfinished: bool  # a second or more of that is missing
    rejections: int  # in a row
    locked_until: datetime | None


@dataclass(frozen=True, kw_only=True)
class Update:
    """One version of a voiceprint."""

    number: int
    system: str
    cause: str
    time: datetime
    score: float | None  # of the new speech against the version before
    files: int
    speech_seconds: float


@dataclass(frozen=True, kw_only=True)
class SpeakerHistory(Speaker):
    versions: tuple[Update, ...]
    attempts: tuple[Entry, ...]  # the latest decisions, oldest first
    changes: tuple[Entry, ...]  # the latest, likewise
    trend: Trend | None


@dataclass(frozen=True)
class Speakers:
    registry: Registry

    @property
    def store(self) -> Store:
        return self.registry.store

    def list(
        self,
        *,
        group: str | None = None,
        search: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> tuple[Speaker, ...]:
        """Everybody, or a group, in order of name. `search` is part of a name, in any case and accents.

        With `limit` it is one page. For the next, give the last name as `after`.
        """
        if limit is not None:
            _check_limit(limit)
        wanted, after = _folded((search or "").strip()), clean_name(after) if after else ""
        try:
            with self.store.reading() as connection:
                with profiles.names(connection, groups.chosen(connection, group), after) as rows:
                    ids = [*islice((key for key, name in rows if wanted in _folded(name)), limit)]
                return tuple(_described(self.registry, connection, ids))
        except NoStore as missing:
            _log.warning("%s", missing)
            return ()

    def groups(self) -> tuple[Group, ...]:
        """Every group that somebody is in, in order of name."""
        with self.store.reading() as connection:
            sizes = stored_groups.sizes(connection, LIMIT.get())
        return tuple(Group(name=name, people=people) for name, people in sizes.items())

    def join(self, name: str, group: str) -> Speaker:
        """Put a person in a group, besides any that they are in."""
        groups.check_unlimited("change who is in a group")
        with self.store.writing() as connection:
            person = profile_named(connection, clean_name(name))
            groups.join(connection, person.id, [groups.clean_group(group)])
            return describe(self.registry, connection, person.name)

    def leave(self, name: str, group: str) -> Speaker:
        """Take a person out of a group. They stay enrolled."""
        groups.check_unlimited("change who is in a group")
        with self.store.writing() as connection:
            person, group = profile_named(connection, clean_name(name)), groups.clean_group(group)
            if group not in stored_groups.of(connection, [person.id])[person.id]:
                raise BadRequest(f"{person.name!r} is not in the group {group!r}. Check its spelling.")
            groups.leave(connection, person.id, [group])
            return describe(self.registry, connection, person.name)

    def show(self, name: str) -> SpeakerHistory:
        """A person, the versions of their voiceprints, and the latest attempts and changes."""
        with self.store.reading() as connection:
            profile = profile_named(connection, clean_name(name))
            attempts = trail.latest(connection, profile.id, trail.TREND_ATTEMPTS, decisions=True)
            return SpeakerHistory(
                **vars(describe(self.registry, connection, profile.name)),
                versions=tuple(Update(**dated(x)) for x in profiles.history(connection, profile.id).values()),
                attempts=attempts[-_ENTRIES_SHOWN:],
                changes=trail.latest(connection, profile.id, _ENTRIES_SHOWN, decisions=False),
                trend=trail.trend_of(attempts),
            )

    def audit(
        self, name: str | None = None, *, limit: int = 100, before: int | None = None, verb: str | None = None
    ) -> tuple[Entry, ...]:
        """The latest decisions and changes, about one person or about everybody, oldest first.

        For the page before, give the first entry's `id` as `before`. `verb` keeps one kind of entry.
        """
        _check_limit(limit)
        if verb not in (None, *trail.VERBS):
            raise BadRequest(f"No entry has the verb {verb!r}. Choose from: {', '.join(trail.VERBS)}.")
        if before is not None and not 0 < before < 2**63:
            raise BadRequest(f"before is the id of an entry, not {before}.")
        with self.store.reading() as connection:
            if before is not None and not audit.has(connection, before, LIMIT.get()):
                raise BadRequest(f"The trail has no entry {before} now. Start again from the latest page.")
            profile_id = None if name is None else profile_named(connection, clean_name(name)).id
            return trail.latest(connection, profile_id, limit, before=before, verb=verb)

    @one_blas_thread
    def check(self, *, far: float = DEFAULT_FAR, group: str | None = None) -> CrossCheck:
        """Score everybody's voiceprint against everybody else's: how often they match at `far`, and who."""
        return cross_check(self.registry, far, group)

    def delete(self, *names: str, keep_words: bool = False) -> None:
        """Erase these people, with their history and taught words: all of them, or none if one is unknown."""
        with self.store.erasing() as connection:
            people = {each.id: each.name for each in (_to_change(connection, x) for x in names)}
            profiles.delete(connection, people)
            vocabularies.delete(connection, () if keep_words else people.values())
            models.drop_unused(connection)
            for _ in people:
                trail.record_change(connection, None, "delete", group=LIMIT.get())

    def unlock(self, name: str) -> Speaker:
        """End a lock, and count rejections from zero again."""
        with self.store.writing() as connection:
            profile = _to_change(connection, name)
            lockout.clear(connection, profile)
            challenges.drop_undecided(connection, profile.id)
            return describe(self.registry, connection, profile.name)

    def rollback(self, name: str, *, version: int | None = None, to: int | None = None) -> Speaker:
        """Undo the last update, or all those after version `to`. What is undone is erased.

        `version` names the update that you mean. If it is no longer the latest, nothing is undone.
        """
        with self.store.erasing() as connection:
            profile = _to_change(connection, name)
            key, kept = _version_to_keep(profile.name, profiles.history(connection, profile.id), version, to)
            profiles.revert(connection, profile.id, kept.system, key)
            renew_sketch(connection, profile.name)
            models.drop_unused(connection)
            trail.record_change(connection, profile.id, "rollback", kept.number)
            return describe(self.registry, connection, profile.name, kept.system)

    def export(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Write everything in the store, as it is at one moment, to one file."""
        groups.check_unlimited("export")
        return transfer.export(self.store, path, replace=replace)

    def import_(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Add everything in an export to the store, or nothing if a name is taken."""
        groups.check_unlimited("import")
        return transfer.import_(self.store, path, replace=replace)


def _to_change(connection: sa.Connection, name: str) -> Profile:
    person = profile_named(connection, clean_name(name))
    groups.check_may_change(connection, person)
    return person


def _check_limit(limit: int) -> None:
    if not 1 <= limit < 2**31:
        raise BadRequest(f"limit is the number of entries to list: from 1 to two billion, not {limit}.")


def _folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return "".join(each for each in letters if not unicodedata.combining(each)).translate(_PLAIN_LETTERS)


def _version_to_keep(
    name: str, history: Mapping[int, Version], undo: int | None, to: int | None
) -> tuple[int, Version]:
    by_number = {version.number: version for version in history.values()}
    for number in {undo, to} - {None} - by_number.keys():
        error = StaleVersion if number == undo else BadRequest
        raise error(f"{name!r} has no version {number}, only: {', '.join(map(str, by_number))}.")
    system = by_number[undo or to or max(by_number)].system
    own = [(key, version) for key, version in history.items() if version.system == system]
    if undo not in (None, latest := own[-1][1].number):
        raise StaleVersion(
            f"{name!r} is at version {latest} by now, not {undo}. Nothing was undone: look again."
        )
    if kept := [(key, version) for key, version in own if version.number == to] if to else own[-2:-1]:
        return kept[0]
    if to:
        raise BadRequest(f"Versions {undo} and {to} of {name!r} are of different voiceprints.")
    raise BadRequest(f"{name!r} has had no update since enrolling {SYSTEMS[system]}: nothing to undo.")


def describe(registry: Registry, connection: sa.Connection, name: str, system: str | None = None) -> Speaker:
    [person] = _described(registry, connection, [profile_named(connection, name).id], system)
    return person


def _described(
    registry: Registry, connection: sa.Connection, profile_ids: Sequence[int], system: str | None = None
) -> Iterator[Speaker]:
    """In that order, each by their voiceprint of this system, or else by their first."""
    model_with: Callable[[str], Model] = cache(partial(registry.scoring, connection))
    for some in batched(profile_ids, _PEOPLE_AT_ONCE, strict=False):
        held: defaultdict[int, dict[str, Profile]] = defaultdict(dict)
        for each in profiles.with_ids(connection, some):
            held[each.id][each.system] = each
        systems = {key: tuple(x for x in SYSTEMS if x in held[key]) for key in some}
        people = [held[key][system or systems[key][0]] for key in some]
        versions = profiles.versions_with_ids(connection, [each.version_id for each in people])
        own = stored_groups.of(connection, some)
        for x in people:
            yield _speaker(x, systems[x.id], own[x.id], versions[x.version_id], model_with(x.model))


def _speaker(
    profile: Profile, systems: Sequence[str], own_groups: Sequence[str], version: Version, model: Model
) -> Speaker:
    now = time.time()
    until = profile.lock.locked_until if lockout.seconds_left(profile.lock, now) else None
    system = model.system(job_of(profile.system))
    missing = round(max(system.policy.advised_seconds - version.speech_seconds, 0.0), 2)
    return Speaker(
        name=profile.name,
        system=profile.system,
        systems=tuple(systems),
        groups=groups.shown(own_groups),
        model=model.name,
        upgrade=Upgrade(version.upgrade_model, version.upgrade_progress or 0)
        if version.upgrade_model
        else None,
        enrol_again=system.outdated,
        version=version.number,
        updated=moment(version.time),
        files=version.files,
        speech_seconds=version.speech_seconds,
        more_speech_seconds=missing,
        unfinished=missing >= 1,
        rejections=lockout.rejections(profile.lock, now),
        locked_until=None if until is None else moment(until),
    )
