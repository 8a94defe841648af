"""What the store's opaque bytes hold for a person, and finding them by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel import archive
from voxkernel.errors import UnknownName
from voxkernel.service.fingerprint import Fingerprint
from voxkernel.store import profiles
from voxkernel.store.profiles import Profile
from voxkernel.verifiers.fused import Voiceprint

SPEAKER = "speaker"  # the system of a profile that takes any words


@archive.stored("voice")
@dataclass(frozen=True, eq=False)
class Voice:
    voiceprint: Voiceprint
    fingerprints: tuple[Fingerprint, ...]  # of the latest files in it


def profile_named(connection: sa.Connection, name: str) -> Profile:
    profile = profiles.find(connection, name)
    if profile is None:
        raise UnknownName(f"Nobody is enrolled as {name!r}. See `voxkernel speakers list`, or enrol first.")
    return profile


def current_voices(connection: sa.Connection, people: Sequence[Profile]) -> Iterator[tuple[int, Voice]]:
    """(version id, voice), in any order."""
    names = {profile.version_id: profile.name for profile in people}
    for version_id, data in profiles.voiceprints(connection, list(names)):
        yield version_id, unpack_voice(data, names[version_id])


def current_voice(connection: sa.Connection, profile: Profile) -> Voice:
    [(_, voice)] = current_voices(connection, [profile])
    return voice


def unpack_voice(data: bytes, name: str, where: str = "The store") -> Voice:
    return archive.unpack(data, Voice, source=f"{where}: the voiceprint of {name!r}")
