"""Finding a person in the store by name, and reading and saving their voice."""

import time
import unicodedata
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from voxkernel import archive
from voxkernel.errors import BadRequest, StoreError, UnknownName
from voxkernel.service import trail
from voxkernel.service.caller import LIMIT
from voxkernel.store import profiles, rolls
from voxkernel.store.profiles import Profile, Version
from voxkernel.system.model import PASSPHRASE, SPEAKER
from voxkernel.system.prompts import Prompts
from voxkernel.system.sketches import sketch
from voxkernel.system.voice import Voice

PROMPTS = "prompts"
SYSTEMS = {SPEAKER: "free speech", PASSPHRASE: "a pass-phrase", PROMPTS: "prompts"}  # that one name may hold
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


def profiles_named(connection: sa.Connection, name: str) -> dict[str, Profile]:
    """The person's voiceprints, by system, in the order of SYSTEMS. It keeps to the caller's limit."""
    if not (held := profiles.find(connection, name, LIMIT.get())):
        raise UnknownName(f"Nobody is enrolled as {name!r}. See `voxkernel speakers list`, or enrol first.")
    return {system: held[system] for system in SYSTEMS if system in held}


def profile_named(connection: sa.Connection, name: str, system: str | None = None) -> Profile:
    """The person with their voiceprint of this system, or else with their first."""
    held = profiles_named(connection, name)
    if system and system not in held:
        kinds = " and ".join(SYSTEMS[each] for each in held)
        raise BadRequest(f"{name!r} is enrolled for {kinds}, not for {SYSTEMS[system]}. Enrol that first.")
    return held[system or next(iter(held))]


def job_of(system: str) -> str:
    """Which of a model's systems scores it: each prompt is a pass-phrase of one word."""
    return PASSPHRASE if system == PROMPTS else system


def still_scored_alike(connection: sa.Connection, before: Profile) -> Profile:
    """The profile as it is now, provided that what was heard for it earlier still fits."""
    profile = profiles_named(connection, before.name).get(before.system)
    if not profile or profile.model != before.model:
        raise StoreError(f"{before.name!r} was enrolled anew with another model meanwhile. Try again.")
    return profile


def current_voices(connection: sa.Connection, people: Sequence[Profile]) -> Iterator[tuple[int, Voice]]:
    """(version id, voice), in any order."""
    names = {profile.version_id: profile.name for profile in people}
    for version_id, data in profiles.voiceprints(connection, list(names)):
        yield version_id, unpack_voice(data, names[version_id], Voice)


def current_voice(connection: sa.Connection, profile: Profile) -> Voice:
    [(_, voice)] = current_voices(connection, [profile])
    return voice


def current_prompts(connection: sa.Connection, profile: Profile) -> Prompts:
    [(_, data)] = profiles.voiceprints(connection, [profile.version_id])
    return unpack_voice(data, profile.name, Prompts)


def save_voice(
    connection: sa.Connection,
    profile_id: int,
    system: str,
    model: str,
    voice: Voice | Prompts,
    *,
    cause: str,
    verb: str,
    score: float | None = None,
) -> int:
    """Store and record the person's next version, made by the model with this digest. Gives its number."""
    upgrade = voice.upgrade if isinstance(voice, Voice) else None
    prints = list(voice.words.values()) if isinstance(voice, Prompts) else [voice.voiceprint]
    version = Version(
        number=profiles.next_number(connection, profile_id),
        system=system,
        cause=cause,
        time=time.time(),
        score=score,
        files=sum(each.files for each in prints),
        speech_seconds=round(sum(each.quality.seconds for each in prints), 2),
        model=model,
        upgrade_model=upgrade.model if upgrade else None,
        upgrade_progress=upgrade.progress if upgrade else None,
    )
    version_id = profiles.add_version(connection, profile_id, version, archive.pack(voice))
    if system == SPEAKER:
        rolls.set_sketches(connection, {(profile_id, version_id): sketch(prints[0])})
    trail.record_change(connection, profile_id, verb, version.number, score)
    return version.number


def sketches_of(connection: sa.Connection, people: Sequence[Profile]) -> dict[tuple[int, int], bytes | None]:
    """Made afresh from the current voiceprints, as `rolls.set_sketches` takes them."""
    ids = {person.version_id: person.id for person in people}
    return {(ids[key], key): sketch(voice.voiceprint) for key, voice in current_voices(connection, people)}


def renew_sketch(connection: sa.Connection, name: str) -> None:
    """After a version has become current in another way than by `save_voice`."""
    if person := profiles.find(connection, name).get(SPEAKER):
        rolls.set_sketches(connection, sketches_of(connection, [person]))


def unpack_voice[Item](data: bytes, name: str, expected: type[Item], where: str = "The store") -> Item:
    return archive.unpack(data, expected, source=f"{where}: the voiceprint of {name!r}")
