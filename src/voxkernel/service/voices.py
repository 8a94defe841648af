"""What the store's opaque bytes hold for a person, and finding them by name."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel import archive
from voxkernel.errors import StoreError, UnknownName
from voxkernel.service.fingerprint import Fingerprint
from voxkernel.store import profiles
from voxkernel.store.profiles import Profile, Version
from voxkernel.verifiers.adaptation import Lineage
from voxkernel.verifiers.fused import Voiceprint

SPEAKER = "speaker"  # the system of a profile that takes any words


@archive.stored("voice")
@dataclass(frozen=True, eq=False)
class Voice:
    voiceprint: Voiceprint
    fingerprints: tuple[Fingerprint, ...]  # of the latest files enrolled
    enrolment: Voiceprint | None = None  # what was enrolled, once `voiceprint` has adapted away from it
    learnt: tuple[Fingerprint, ...] = ()  # of the latest recordings that it adapted to
    adapted_at: float | None = None

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.enrolment or self.voiceprint, self.voiceprint, self.adapted_at)


def profile_named(connection: sa.Connection, name: str) -> Profile:
    profile = profiles.find(connection, name)
    if profile is None:
        raise UnknownName(f"Nobody is enrolled as {name!r}. See `voxkernel speakers list`, or enrol first.")
    return profile


def still_scored_alike(connection: sa.Connection, before: Profile) -> Profile:
    """The profile as it is now, provided that what was heard for it earlier still fits."""
    profile = profile_named(connection, before.name)
    if (profile.model, profile.system) != (before.model, before.system):
        raise StoreError(f"{before.name!r} was enrolled anew with another model meanwhile. Try again.")
    return profile


def current_voices(connection: sa.Connection, people: Sequence[Profile]) -> Iterator[tuple[int, Voice]]:
    """(version id, voice), in any order."""
    names = {profile.version_id: profile.name for profile in people}
    for version_id, data in profiles.voiceprints(connection, list(names)):
        yield version_id, unpack_voice(data, names[version_id])


def current_voice(connection: sa.Connection, profile: Profile) -> Voice:
    [(_, voice)] = current_voices(connection, [profile])
    return voice


def save_voice(
    connection: sa.Connection, profile_id: int, voice: Voice, cause: str, score: float | None
) -> None:
    """Store it as the profile's next version."""
    number = 1 + max((each.number for each in profiles.history(connection, profile_id).values()), default=0)
    files, seconds = voice.voiceprint.files, round(voice.voiceprint.quality.seconds, 2)
    version = Version(
        number=number, cause=cause, time=time.time(), score=score, files=files, speech_seconds=seconds
    )
    profiles.add_version(connection, profile_id, version, archive.pack(voice))


def unpack_voice(data: bytes, name: str, where: str = "The store") -> Voice:
    return archive.unpack(data, Voice, source=f"{where}: the voiceprint of {name!r}")
