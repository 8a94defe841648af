"""Look after the people in a store."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import groupby

import sqlalchemy as sa

from voxkernel.errors import BadRequest, StaleVersion
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service import lockout, trail, transfer
from voxkernel.service.crosscheck import CrossCheck, cross_check
from voxkernel.service.registry import Registry
from voxkernel.service.trail import Entry, Trend, dated, moment
from voxkernel.service.voices import SYSTEMS, clean_name, job_of, profile_named, profiles_named
from voxkernel.store import audit, challenges, models, profiles, vocabularies
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Profile, Version
from voxkernel.system.model import Model
from voxkernel.system.system import DEFAULT_FAR

_ENTRIES_SHOWN = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Speaker:
    name: str
    system: str  # of the voiceprint that is described: "speaker", "passphrase" or "prompts"
    systems: tuple[str, ...]  # all that the name holds
    model: str
    enrol_again: bool  # 0.1.0 made its model, which often cannot vouch for a match
    version: int
    updated: datetime
    files: int
    speech_seconds: float
    more_speech_seconds: float  # advised; the profile works without it, but rejects its owner more often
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

    def list(self) -> tuple[Speaker, ...]:
        """Everybody, in order of name."""
        try:
            with self.store.reading() as connection:
                versions, people = profiles.current_versions(connection), profiles.everyone(connection)
                used = {
                    digest: self.registry.scoring(connection, digest) for digest in {x.model for x in people}
                }
        except NoStore as missing:
            _log.warning("%s", missing)
            return ()
        order = list(SYSTEMS)
        held = (
            sorted(own, key=lambda each: order.index(each.system))
            for _, own in groupby(people, lambda each: each.name)
        )
        return tuple(_speaker(own[0], [x.system for x in own], versions, used[own[0].model]) for own in held)

    def show(self, name: str) -> SpeakerHistory:
        """A person, the versions of their voiceprints, and the latest attempts and changes."""
        with self.store.reading() as connection:
            profile = profile_named(connection, clean_name(name))
            attempts = trail.latest(connection, profile.id, trail.TREND_ATTEMPTS, decisions=True)
            return SpeakerHistory(
                **asdict(describe(self.registry, connection, profile.name)),
                versions=tuple(Update(**dated(x)) for x in profiles.history(connection, profile.id).values()),
                attempts=attempts[-_ENTRIES_SHOWN:],
                changes=trail.latest(connection, profile.id, _ENTRIES_SHOWN, decisions=False),
                trend=trail.trend_of(attempts),
            )

    def audit(
        self, name: str | None = None, *, limit: int = 100, before: int | None = None
    ) -> tuple[Entry, ...]:
        """The latest decisions and changes, about one person or about everybody, oldest first.

        For the page before, give the first entry's `id` as `before`.
        """
        if not 1 <= limit < 2**31:
            raise BadRequest(f"limit is the number of entries to list: from 1 to two billion, not {limit}.")
        if before is not None and not 0 < before < 2**63:
            raise BadRequest(f"before is the id of an entry, not {before}.")
        with self.store.reading() as connection:
            if before is not None and not audit.has(connection, before):
                raise BadRequest(f"The trail has no entry {before} now. Start again from the latest page.")
            profile_id = None if name is None else profile_named(connection, clean_name(name)).id
            return trail.latest(connection, profile_id, limit, before=before)

    @one_blas_thread
    def check(self, *, far: float = DEFAULT_FAR) -> CrossCheck:
        """Score everybody's voiceprint against everybody else's: how often they match at `far`, and who."""
        return cross_check(self.registry, far)

    def delete(self, *names: str, keep_words: bool = False) -> None:
        """Erase these people, with their history and taught words: all of them, or none if one is unknown."""
        with self.store.erasing() as connection:
            people = {
                each.id: each.name for each in (profile_named(connection, clean_name(x)) for x in names)
            }
            profiles.delete(connection, people)
            vocabularies.delete(connection, () if keep_words else people.values())
            models.drop_unused(connection)
            for _ in people:
                trail.record_change(connection, None, "delete")

    def unlock(self, name: str) -> Speaker:
        """End a lock, and count rejections from zero again."""
        with self.store.writing() as connection:
            profile = profile_named(connection, clean_name(name))
            lockout.clear(connection, profile)
            challenges.drop_undecided(connection, profile.id)
            return describe(self.registry, connection, profile.name)

    def rollback(self, name: str, *, version: int | None = None, to: int | None = None) -> Speaker:
        """Undo the last update, or all those after version `to`. What is undone is erased.

        `version` names the update that you mean. If it is no longer the latest, nothing is undone.
        """
        with self.store.erasing() as connection:
            profile = profile_named(connection, clean_name(name))
            key, kept = _version_to_keep(profile.name, profiles.history(connection, profile.id), version, to)
            profiles.revert(connection, profile.id, kept.system, key)
            models.drop_unused(connection)
            trail.record_change(connection, profile.id, "rollback", kept.number)
            return describe(self.registry, connection, profile.name, kept.system)

    def export(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Write everything in the store, as it is at one moment, to one file."""
        return transfer.export(self.store, path, replace=replace)

    def import_(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Add everything in an export to the store, or nothing if a name is taken."""
        return transfer.import_(self.store, path, replace=replace)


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
    held = profiles_named(connection, name)
    profile = held[system or next(iter(held))]
    model = registry.scoring(connection, profile.model)
    return _speaker(profile, list(held), profiles.history(connection, profile.id, profile.system), model)


def _speaker(
    profile: Profile, systems: Sequence[str], versions: Mapping[int, Version], model: Model
) -> Speaker:
    version, now = versions[profile.version_id], time.time()
    until = profile.lock.locked_until if lockout.seconds_left(profile.lock, now) else None
    system = model.system(job_of(profile.system))
    return Speaker(
        name=profile.name,
        system=profile.system,
        systems=tuple(systems),
        model=model.name,
        enrol_again=system.outdated,
        version=version.number,
        updated=moment(version.time),
        files=version.files,
        speech_seconds=version.speech_seconds,
        more_speech_seconds=round(max(system.policy.advised_seconds - version.speech_seconds, 0.0), 2),
        rejections=lockout.rejections(profile.lock, now),
        locked_until=None if until is None else moment(until),
    )
