"""Make a profile, or add recordings to one."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np
import sqlalchemy as sa

from voxkernel import archive
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, NameTaken, StoreError
from voxkernel.service import screening
from voxkernel.service.catalog import Catalog, carry
from voxkernel.service.listening import EnrolmentFile, listen
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.voices import SPEAKER, Voice, current_voice, profile_named
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Cause, Version
from voxkernel.verifiers.system import System

MAX_FILES = 500  # in one call
FINGERPRINTS_KEPT = 20


@dataclass(frozen=True, kw_only=True)
class Enrolled(Speaker):
    warnings: tuple[str, ...]  # signs of a second voice that were too weak to refuse for


def enroll(
    store: Store, catalog: Catalog, name: str, recordings: Sequence[Audio], *, replace: bool, force: bool
) -> Enrolled:
    model = catalog.default
    try:
        with store.reading() as connection:
            _check_free(connection, name, replace)
            if model.digest in models.entries(connection):
                model = catalog.scoring(connection, model.digest)
    except NoStore:
        pass
    system = model.system(SPEAKER)
    files, warnings = _listen(system, recordings, force)
    voice = _extended(system, None, files)
    with (store.erasing if replace else store.writing)(create=True) as connection:
        _check_free(connection, name, replace)
        carry(connection, model)
        profile_id = profiles.start(connection, name, SPEAKER, model.digest)
        _save(connection, profile_id, voice, 1, Cause.ENROLL, None)
        if replace:
            models.drop_unused(connection)
        return Enrolled(**asdict(describe(connection, name)), warnings=tuple(warnings))


def append(
    store: Store, catalog: Catalog, name: str, recordings: Sequence[Audio], *, force: bool
) -> Enrolled:
    with store.reading() as connection:
        before = profile_named(connection, name)
        system = catalog.scoring(connection, before.model).system(before.system)
    files, warnings = _listen(system, recordings, force)
    with store.writing() as connection:  # from here on nobody else can update it
        profile = profile_named(connection, name)
        if (profile.model, profile.system) != (before.model, before.system):
            raise StoreError(f"{name!r} was enrolled anew with another model meanwhile. Try again.")
        prior = current_voice(connection, profile)
        score = screening.score_against(system, prior.voiceprint, [file.observation for file in files])
        if not force:
            screening.check_repeats(files, prior.fingerprints)
            warnings += screening.check_owner(score, files)
        number = profiles.history(connection, profile.id)[profile.version_id].number + 1
        _save(connection, profile.id, _extended(system, prior, files), number, Cause.APPEND, score)
        return Enrolled(**asdict(describe(connection, name)), warnings=tuple(warnings))


def as_recordings(audio: Audio | Iterable[Audio]) -> list[Audio]:
    """One recording or several, as a list. A tuple that ends in a number is one array with its rate."""
    given: Any = audio
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real)
    is_source = isinstance(given, str | os.PathLike | bytes | bytearray | memoryview | np.ndarray)
    is_one = is_pair or is_source or hasattr(given, "read") or not isinstance(given, Iterable)
    recordings = [given] if is_one else list(given)
    if not 1 <= len(recordings) <= MAX_FILES:
        raise BadRequest(f"An enrolment takes 1 to {MAX_FILES} recordings at a time, not {len(recordings)}.")
    return recordings


def _check_free(connection: sa.Connection, name: str, replace: bool) -> None:
    if not replace and profiles.find(connection, name):
        raise NameTaken(
            f"{name!r} is enrolled already. Use --append to add these recordings, or --replace to start "
            "again (append=True or replace=True)."
        )


def _listen(
    system: System, recordings: Sequence[Audio], force: bool
) -> tuple[list[EnrolmentFile], list[str]]:
    files, warnings = [], []
    for audio in recordings:
        file, stretches = listen(system, audio)
        if not force:
            warnings += screening.check_one_talker(system, file, stretches)
        files.append(file)
    if not force:
        screening.check_repeats(files)
        warnings += screening.check_one_person(system, files)
    return files, warnings


def _extended(system: System, prior: Voice | None, files: Sequence[EnrolmentFile]) -> Voice:
    voiceprint = system.enroll([file.observation for file in files], prior.voiceprint if prior else None)
    fingerprints = (*(prior.fingerprints if prior else ()), *(file.fingerprint for file in files))
    return Voice(voiceprint, fingerprints[-FINGERPRINTS_KEPT:])


def _save(
    connection: sa.Connection, profile_id: int, voice: Voice, number: int, cause: str, score: float | None
) -> None:
    files, seconds = voice.voiceprint.files, round(voice.voiceprint.quality.seconds, 2)
    version = Version(
        number=number, cause=cause, time=time.time(), score=score, files=files, speech_seconds=seconds
    )
    profiles.add_version(connection, profile_id, version, archive.pack(voice))
