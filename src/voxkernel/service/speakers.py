"""Look after the people in a store."""

import logging
import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from voxkernel.errors import BadRequest
from voxkernel.service import lockout, trail, transfer, trend
from voxkernel.service.names import clean_name
from voxkernel.service.trail import Attempt, dated, moment
from voxkernel.service.trend import Trend
from voxkernel.service.voices import SPEAKER, profile_named
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Profile, Version

ADVISED_SPEECH_SECONDS = 15
_ATTEMPTS_SHOWN = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Speaker:
    name: str
    system: str
    model: str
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
    store: Store

    def list(self) -> tuple[Speaker, ...]:
        """Everybody, in order of name."""
        try:
            with self.store.reading() as connection:
                versions, entries = profiles.current_versions(connection), models.entries(connection)
                people = profiles.everyone(connection)
        except NoStore as missing:
            _log.warning("%s", missing)
            return ()
        return tuple(_speaker(person, versions, entries) for person in people)

    def show(self, name: str) -> SpeakerHistory:
        """A person, the versions of their voiceprint, and the latest attempts on their name."""
        with self.store.reading() as connection:
            profile = profile_named(connection, clean_name(name))
            versions = profiles.history(connection, profile.id)
            attempts = trail.latest(connection, profile.id, trend.ATTEMPTS, time.time())
            return SpeakerHistory(
                **asdict(_speaker(profile, versions, models.entries(connection))),
                versions=tuple(Update(**dated(version)) for version in versions.values()),
                attempts=attempts[-_ATTEMPTS_SHOWN:],
                trend=trend.trend_of(attempts),
            )

    def audit(self, name: str | None = None, *, limit: int = 100) -> tuple[Attempt, ...]:
        """The latest decisions about one person or about everybody, oldest first."""
        if not 1 <= limit < 2**31:
            raise BadRequest(f"limit is the number of decisions to list: from 1 to two billion, not {limit}.")
        with self.store.reading() as connection:
            profile_id = None if name is None else profile_named(connection, clean_name(name)).id
            return trail.latest(connection, profile_id, limit, time.time())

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
            return describe(connection, profile.name)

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
            return describe(connection, profile.name)

    def export(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Write everything in the store, as it is at one moment, to one file."""
        return transfer.export(self.store, path, replace=replace)

    def import_(self, path: str | os.PathLike[str], *, replace: bool = False) -> transfer.Transfer:
        """Add everything in an export to the store, or nothing if a name is taken."""
        return transfer.import_(self.store, path, replace=replace)


def describe(connection: sa.Connection, name: str) -> Speaker:
    profile = profile_named(connection, name)
    return _speaker(profile, profiles.history(connection, profile.id), models.entries(connection))


def _speaker(
    profile: Profile, versions: Mapping[int, Version], entries: Mapping[str, models.ModelEntry]
) -> Speaker:
    version = versions[profile.version_id]
    until = profile.locked_until if lockout.seconds_left(profile, time.time()) else None
    advised = ADVISED_SPEECH_SECONDS if profile.system == SPEAKER else 0
    return Speaker(
        name=profile.name,
        system=profile.system,
        model=entries[profile.model].name,
        version=version.number,
        updated=moment(version.time),
        files=version.files,
        speech_seconds=version.speech_seconds,
        more_speech_seconds=round(max(advised - version.speech_seconds, 0.0), 2),
        rejections=profile.rejections,
        locked_until=None if until is None else moment(until),
    )
