"""Look after the people in a store."""

import logging
import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from voxkernel.errors import BadRequest
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service import lockout, trail, transfer
from voxkernel.service.crosscheck import CrossCheck, cross_check
from voxkernel.service.registry import Registry
from voxkernel.service.trail import Attempt, Trend, dated, moment
from voxkernel.service.voices import clean_name, profile_named
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Profile, Version
from voxkernel.system.model import Model
from voxkernel.system.system import DEFAULT_FAR

_ATTEMPTS_SHOWN = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Speaker:
    name: str
    system: str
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
    cause: str
    time: datetime
    score: float | None  # of the new speech against the version before
    files: int
    speech_seconds: float


@dataclass(frozen=True, kw_only=True)
class SpeakerHistory(Speaker):
    versions: tuple[Update, ...]
    attempts: tuple[Attempt, ...]  # the latest, oldest first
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
        return tuple(_speaker(person, versions, used[person.model]) for person in people)

    def show(self, name: str) -> SpeakerHistory:
        """A person, the versions of their voiceprint, and the latest attempts on their name."""
        with self.store.reading() as connection:
            profile = profile_named(connection, clean_name(name))
            versions = profiles.history(connection, profile.id)
            attempts = trail.latest(connection, profile.id, trail.TREND_ATTEMPTS, time.time())
            return SpeakerHistory(
                **asdict(_speaker(profile, versions, self.registry.scoring(connection, profile.model))),
                versions=tuple(Update(**dated(version)) for version in versions.values()),
                attempts=attempts[-_ATTEMPTS_SHOWN:],
                trend=trail.trend_of(attempts),
            )

    def audit(self, name: str | None = None, *, limit: int = 100) -> tuple[Attempt, ...]:
        """The latest decisions about one person or about everybody, oldest first."""
        if not 1 <= limit < 2**31:
            raise BadRequest(f"limit is the number of decisions to list: from 1 to two billion, not {limit}.")
        with self.store.reading() as connection:
            profile_id = None if name is None else profile_named(connection, clean_name(name)).id
            return trail.latest(connection, profile_id, limit, time.time())

    @one_blas_thread
    def check(self, *, far: float = DEFAULT_FAR) -> CrossCheck:
        """Score everybody's voiceprint against everybody else's: how often they match at `far`, and who."""
        return cross_check(self.registry, far)

    def delete(self, *names: str) -> None:
        """Erase these people, with their versions and audit trail: all of them, or none if one is unknown."""
        with self.store.erasing() as connection:
            profiles.delete(connection, [profile_named(connection, clean_name(name)).id for name in names])
            models.drop_unused(connection)

    def unlock(self, name: str) -> Speaker:
        """End a lock, and count rejections from zero again."""
        with self.store.writing() as connection:
            profile = profile_named(connection, clean_name(name))
            profiles.set_lock(connection, profile.id, 0, None)
            return describe(self.registry, connection, profile.name)

    def rollback(self, name: str, *, to: int | None = None) -> Speaker:
        """Undo the last update, or all those after version `to`. What is undone is erased."""
        with self.store.erasing() as connection:
            profile = profile_named(connection, clean_name(name))
            kept = {version.number: key for key, version in profiles.history(connection, profile.id).items()}
            if to is None and len(kept) == 1:
                raise BadRequest(f"{profile.name!r} has had no update since enrolment: nothing to undo.")
            number = list(kept)[-2] if to is None else to
            if number not in kept:
                raise BadRequest(f"{profile.name!r} has no version {to}, only: {', '.join(map(str, kept))}.")
            profiles.revert(connection, profile.id, kept[number])
            models.drop_unused(connection)
            return describe(self.registry, connection, profile.name)

    def export(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Write everything in the store, as it is at one moment, to one file."""
        return transfer.export(self.store, path, replace=replace)

    def import_(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Add everything in an export to the store, or nothing if a name is taken."""
        return transfer.import_(self.store, path, replace=replace)


def describe(registry: Registry, connection: sa.Connection, name: str) -> Speaker:
    profile = profile_named(connection, name)
    return _speaker(
        profile, profiles.history(connection, profile.id), registry.scoring(connection, profile.model)
    )


def _speaker(profile: Profile, versions: Mapping[int, Version], model: Model) -> Speaker:
    version = versions[profile.version_id]
    until = profile.locked_until if lockout.seconds_left(profile, time.time()) else None
    system = model.system(profile.system)
    return Speaker(
        name=profile.name,
        system=profile.system,
        model=model.name,
        enrol_again=system.outdated,
        version=version.number,
        updated=moment(version.time),
        files=version.files,
        speech_seconds=version.speech_seconds,
        more_speech_seconds=round(max(system.policy.advised_seconds - version.speech_seconds, 0.0), 2),
        rejections=profile.rejections,
        locked_until=None if until is None else moment(until),
    )
