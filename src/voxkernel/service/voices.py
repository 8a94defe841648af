"""Finding a person in the store by name, and reading and saving their voice."""

import time
import unicodedata
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from voxkernel import archive
from voxkernel.errors import BadRequest, StoreError, UnknownName
from voxkernel.store import profiles
from voxkernel.store.profiles import Profile, Version
from voxkernel.system.voice import Voice

MAX_NAME_LENGTH = 200
# Controls, lone surrogates (bytes that were not text), and line and paragraph separators.
_FORBIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# These make text display in another order. Joiners and direction marks are spelling, and may stay.
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def clean_name(name: str) -> str:
    """The name as it is stored: NFC, without spaces around it. Case matters."""
    if not isinstance(name, str):
        raise BadRequest(f"A name must be text, not {type(name).__name__}. Write an ID as '007'.")
    name = unicodedata.normalize("NFC", name).strip()
    if len(name) > MAX_NAME_LENGTH:
        raise BadRequest(f"The name has {len(name)} characters. Use at most {MAX_NAME_LENGTH}.")
    categories = set(map(unicodedata.category, name))
    if categories & _FORBIDDEN_CATEGORIES or _DIRECTION_OVERRIDES & set(name):
        raise BadRequest(f"The name {name!a} holds a control character. Use printable text.")
    if categories <= {"Cf", "Zs"}:
        raise BadRequest("The name is empty. Give a name or an ID.")
    return name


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
    connection: sa.Connection, profile_id: int, model: str, voice: Voice, cause: str, score: float | None
) -> None:
    """Store it as the profile's next version, made by the model with this digest."""
    number = 1 + max((each.number for each in profiles.history(connection, profile_id).values()), default=0)
    files, seconds = voice.voiceprint.files, round(voice.voiceprint.quality.seconds, 2)
    version = Version(
        number=number,
        cause=cause,
        time=time.time(),
        score=score,
        files=files,
        speech_seconds=seconds,
        model=model,
    )
    profiles.add_version(connection, profile_id, version, archive.pack(voice))


def unpack_voice(data: bytes, name: str, where: str = "The store") -> Voice:
    return archive.unpack(data, Voice, source=f"{where}: the voiceprint of {name!r}")
