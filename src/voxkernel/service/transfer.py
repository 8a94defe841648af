"""Export and import. An export is itself a SQLite store, in one file, so one copy serves both ways."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from voxkernel.errors import BadRequest, NameTaken
from voxkernel.outputs import atomic_path
from voxkernel.service import groups, trail
from voxkernel.service.voices import PROMPTS, clean_name, renew_sketch, unpack_voice
from voxkernel.store import audit, fingerprints, models, profiles, vocabularies
from voxkernel.store import groups as stored_groups
from voxkernel.store.backends import Sqlite
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Profile
from voxkernel.system.model import Model
from voxkernel.system.prompts import Prompts
from voxkernel.system.voice import Voice

_NAMES_SHOWN = 10

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Transfer:
    speakers: int
    vocabularies: int
    models: int
    actions_left_out: int = 0  # a file must not bring programs to run


def export(store: Store, path: str | os.PathLike[str], *, replace: bool) -> Transfer:
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        raise BadRequest(f"{path}: not a file. Name the file to write.")
    if isinstance(store.backend, Sqlite) and target.resolve() == store.backend.path:
        raise BadRequest(f"{path}: that is the store itself. Name another file.")
    if target.exists() and not replace:
        raise BadRequest(f"{path}: exists already. Name another file, or use --replace (replace=True).")
    with store.reading() as source, atomic_path(target, may_replace="export") as scratch:
        file = Sqlite(scratch, label=str(path), journal="DELETE")  # no log beside it: it can be read anywhere
        with Store(file) as copy, copy.writing(create=True) as destination:
            return _copy(source, destination, store.label, replace=False, imported=False)


def import_(store: Store, path: str | os.PathLike[str], *, replace: bool) -> Transfer:
    file = Sqlite(Path(path))
    if isinstance(store.backend, Sqlite) and file.path == store.backend.path:
        raise BadRequest(f"{path}: that is the store itself. Name an export.")
    with Store(file, read_only=True) as exported:
        try:
            exported.open()
        except NoStore:
            raise BadRequest(
                f"{path}: missing or empty. Name a file from `voxkernel speakers export`."
            ) from None
        with exported.reading() as source:
            _check_contents(source, exported.label)
            with store.erasing(create=True) as destination:
                if not replace:
                    _check_free(source, destination, exported.label)
                return _copy(source, destination, exported.label, replace=replace, imported=True)


def _check_contents(source: sa.Connection, label: str) -> None:
    """Read everything once before the store is touched, so that damage is blamed on the right file."""
    for digest in models.entries(source):
        Model.from_bytes(models.archive_of(source, digest), source=f"{label}: a model in it")
    for group in stored_groups.sizes(source):
        groups.clean_group(group)
    for person in profiles.everyone(source):
        for _, data in profiles.voiceprints(source, list(profiles.history(source, person.id, person.system))):
            unpack_voice(data, clean_name(person.name), Prompts if person.system == PROMPTS else Voice, label)


def _people(connection: sa.Connection) -> list[Profile]:
    return list({each.id: each for each in profiles.everyone(connection)}.values())


def _check_free(source: sa.Connection, destination: sa.Connection, label: str) -> None:
    taken = [person.name for person in _people(source) if profiles.find(destination, person.name)]
    users = set(vocabularies.users(source)) & set(vocabularies.users(destination))
    taken += [f"the words of {user}" for user in sorted(users)]
    if taken:
        more = f" and {len(taken) - _NAMES_SHOWN} more" if len(taken) > _NAMES_SHOWN else ""
        raise NameTaken(
            f"{label}: the store already has {', '.join(taken[:_NAMES_SHOWN])}{more}. Nothing was imported. "
            "Use --replace (replace=True) to overwrite them."
        )


def _copy(
    source: sa.Connection, destination: sa.Connection, label: str, *, replace: bool, imported: bool
) -> Transfer:
    entries, people, users = models.entries(source), _people(source), vocabularies.users(source)
    present = models.entries(destination)
    for digest, entry in entries.items():
        theirs, ours = (models.calibration_of(side, digest) for side in (source, destination))
        if digest in present and (present[digest].checksum, ours) == (entry.checksum, theirs):
            continue
        if digest not in present or (replace and (theirs or entry.overwritten)):
            models.put(
                destination,
                digest,
                entry.name,
                models.archive_of(source, digest),
                overwritten=entry.overwritten,
            )
            models.set_calibration(destination, digest, theirs)
        else:
            _log.warning("%s: the store keeps its own calibration of the model %s.", label, entry.name)
    for person in people:
        _copy_person(source, destination, person, imported=imported)
    actions = sum(_copy_words(source, destination, user, label, imported=imported) for user in users)
    _copy_events(source, None, destination, None)
    models.drop_unused(destination)
    return Transfer(len(people), len(users), len(entries), actions)


def _copy_words(
    source: sa.Connection, destination: sa.Connection, user: str, label: str, *, imported: bool
) -> int:
    """Gives the number of actions that were left out."""
    from voxkernel.words.transfer import disarmed

    data = vocabularies.find(source, user) or b""
    data, left_out = disarmed(data, source=f"{label}: the words of {user!r}") if imported else (data, ())
    vocabularies.put(destination, user, data)
    return len(left_out)


def _copy_person(
    source: sa.Connection, destination: sa.Connection, person: Profile, *, imported: bool
) -> None:
    """What the destination remembers of the person's recordings stays, so that none becomes good again."""
    for old in profiles.find(destination, person.name).values():
        profiles.drop(destination, old)
    profile_id = profiles.start(destination, person.name)
    profiles.set_lock(destination, profile_id, person.lock)
    profiles.use_up_numbers(destination, profile_id, person.last_version)
    history = profiles.history(source, person.id)
    voiceprints = dict(profiles.voiceprints(source, list(history)))
    for key, version in history.items():
        profiles.add_version(destination, profile_id, version, voiceprints[key])
    renew_sketch(destination, person.name)
    theirs, ours = (
        set(stored_groups.of(side, [key])[key])
        for side, key in ((source, person.id), (destination, profile_id))
    )
    groups.leave(destination, profile_id, sorted(ours - theirs))
    for group in theirs - ours:  # the events that are copied say when
        stored_groups.add(destination, profile_id, group)
    present = set(fingerprints.reels(destination, profile_id).values())
    for reel in fingerprints.reels(source, person.id).values():
        if reel not in present:
            fingerprints.add(destination, profile_id, reel)
    _copy_events(source, person.id, destination, profile_id)
    if imported:
        trail.record_change(destination, profile_id, "import", max(each.number for each in history.values()))


def _copy_events(source: sa.Connection, old: int | None, destination: sa.Connection, new: int | None) -> None:
    """Restoring a backup over its own store must not list a decision twice."""
    present = set(audit.events_of(destination, new))
    audit.add(destination, new, (event for event in audit.events_of(source, old) if event not in present))
