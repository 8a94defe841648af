"""Make a profile, or add recordings to one."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np
import sqlalchemy as sa

from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, NameTaken, TooLittleSpeech
from voxkernel.service import passphrases, screening
from voxkernel.service.catalog import Catalog, carry
from voxkernel.service.listening import EnrolmentFile, listen
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.voices import (
    Voice,
    current_voice,
    profile_named,
    save_voice,
    still_scored_alike,
)
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore, Store
from voxkernel.store.profiles import Cause
from voxkernel.verifiers.passphrase import PASSPHRASE, is_passphrase
from voxkernel.verifiers.phrase_templates import TAKES
from voxkernel.verifiers.system import System

MAX_FILES = 500  # in one call
FINGERPRINTS_KEPT = 20


@dataclass(frozen=True, kw_only=True)
class Enrolled(Speaker):
    warnings: tuple[str, ...]  # signs of a second voice that were too weak to refuse for


def enroll(
    store: Store,
    catalog: Catalog,
    name: str,
    recordings: Sequence[Audio],
    *,
    job: str,
    replace: bool,
    force: bool,
) -> Enrolled:
    model = catalog.default
    try:
        with store.reading() as connection:
            _check_free(connection, name, replace)
            if model.digest in models.entries(connection):
                model = catalog.scoring(connection, model.digest)
    except NoStore:
        pass
    system = model.system(job)
    if job == PASSPHRASE:
        passphrases.check_count(len(recordings))
    try:
        files, warnings = _listen(system, recordings, force)
    except TooLittleSpeech as error:
        if job == PASSPHRASE or len(recordings) < TAKES:
            raise
        raise TooLittleSpeech(f"{error} For takes of a spoken password, use --passphrase.") from error
    if job == PASSPHRASE and not force:
        warnings += passphrases.check_takes(system, files, None)
    voice = extended(system, None, files)
    with (store.erasing if replace else store.writing)(create=True) as connection:
        _check_free(connection, name, replace)
        carry(connection, model)
        profile_id = profiles.start(connection, name, job, model.digest)
        save_voice(connection, profile_id, voice, Cause.ENROLL, None)
        if replace:
            models.drop_unused(connection)
        return Enrolled(**asdict(describe(connection, name)), warnings=tuple(warnings))


def append(
    store: Store, catalog: Catalog, name: str, recordings: Sequence[Audio], *, passphrase: bool, force: bool
) -> Enrolled:
    with store.reading() as connection:
        before = profile_named(connection, name)
        system = catalog.scoring(connection, before.model).system(before.system)
    if passphrase and before.system != PASSPHRASE:
        raise BadRequest(
            f"{name!r} is enrolled for free speech. For a pass-phrase, use --replace or another name."
        )
    files, warnings = _listen(system, recordings, force)
    with store.writing() as connection:  # from here on nobody else can update it
        profile = still_scored_alike(connection, before)
        prior = current_voice(connection, profile)
        score = screening.score_against(system, prior.voiceprint, [file.observation for file in files])
        if not force:
            screening.check_repeats(files, (*prior.fingerprints, *prior.learnt))
            warnings += (
                passphrases.check_takes(system, files, prior.voiceprint)
                if profile.system == PASSPHRASE
                else screening.check_owner(score, files)
            )
        save_voice(connection, profile.id, extended(system, prior, files), Cause.APPEND, score)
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
        warnings += [] if is_passphrase(system) else screening.check_one_person(system, files)
    return files, warnings


def extended(system: System, prior: Voice | None, files: Sequence[EnrolmentFile]) -> Voice:
    observations, fingerprints = (
        [file.observation for file in files],
        tuple(file.fingerprint for file in files),
    )
    if prior is None:
        return Voice(system.enroll(observations), fingerprints[-FINGERPRINTS_KEPT:])
    return dataclasses.replace(
        prior,
        voiceprint=system.enroll(observations, prior.voiceprint),
        enrolment=prior.enrolment and system.enroll(observations, prior.enrolment),
        fingerprints=(*prior.fingerprints, *fingerprints)[-FINGERPRINTS_KEPT:],
    )
