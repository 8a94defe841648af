"""Teaching a profile from recordings that the caller vouches for: enrol, append and adapt."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import sqlalchemy as sa

from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, MixedSpeakers, NameTaken, RepeatedAudio, TooLittleSpeech
from voxkernel.service.registry import Registry
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.voices import current_voice, profile_named, save_voice, still_scored_alike
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore
from voxkernel.store.profiles import Cause, Profile
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.model import SPEAKER, Model
from voxkernel.system.policy import PASS_PHRASES, check_one_talker, check_repeats
from voxkernel.system.system import System
from voxkernel.system.voice import Adaptation, Voice, enrolled, is_plainly_other, update
from voxkernel.verifiers.fused import Observation

MAX_FILES = 500  # in one call


@dataclass(frozen=True, kw_only=True)
class Enrolled(Speaker):
    warnings: tuple[str, ...]  # signs of a second voice that were too weak to refuse for


@dataclass(frozen=True, kw_only=True)
class Adapted(Speaker):
    adapted: bool = True
    score: float  # of the recording, against the version before


def enroll(
    registry: Registry, name: str, recordings: Sequence[Audio], *, job: str, replace: bool, force: bool
) -> Enrolled:
    store, model = registry.store, registry.enrolling(job)
    with suppress(NoStore), store.reading() as connection:
        _check_free(connection, name, replace)
    system = model.system(job)
    system.policy.check_count(len(recordings))
    try:
        files = [system.extractor.observe_file(audio, stretches=not force) for audio in recordings]
    except TooLittleSpeech as error:
        if job == SPEAKER and len(recordings) >= PASS_PHRASES.fewest_files:
            raise TooLittleSpeech(f"{error} For takes of a spoken password, use --passphrase.") from error
        raise
    warnings = [] if force else _screen(system, files, None)
    voice = enrolled(system, files)
    with (store.erasing if replace else store.writing)(create=True) as connection:
        _check_free(connection, name, replace)
        registry.carry(connection, model.digest)
        profile_id = profiles.start(connection, name, job, model.digest)
        save_voice(connection, profile_id, model.digest, voice, Cause.ENROLL, None)
        if replace:
            models.drop_unused(connection)
        return Enrolled(**asdict(describe(registry, connection, name)), warnings=tuple(warnings))


def append(
    registry: Registry, name: str, recordings: Sequence[Audio], *, job: str | None, force: bool
) -> Enrolled:
    """`job` is what the caller says that the recordings are for, if they say."""
    vouched = _Vouched.of(registry, name, recordings, force)
    system, files = vouched.system, vouched.files
    if job not in (None, vouched.before.system):
        raise BadRequest(
            f"{name!r} is enrolled for free speech. For a pass-phrase, use --replace or another name."
        )
    with registry.store.writing() as connection:  # from here on nobody else can update it
        profile = still_scored_alike(connection, vouched.before)
        prior = current_voice(connection, profile)
        score = system.policy.score_files(system, prior.voiceprint, files)
        warnings = [] if force else _screen(system, files, prior)
        vouched.save(registry, connection, enrolled(system, files, prior), Cause.APPEND, score)
        return Enrolled(**asdict(describe(registry, connection, name)), warnings=tuple(warnings))


def adapt(registry: Registry, name: str, audio: Audio, *, force: bool) -> Adapted:
    vouched = _Vouched.of(registry, name, [audio], force)
    system, [file] = vouched.system, vouched.files
    check_one_talker(system, file)
    with registry.store.writing() as connection:  # from here on nobody else can update it
        profile = still_scored_alike(connection, vouched.before)
        voice = current_voice(connection, profile)
        score = system.policy.score_files(system, voice.voiceprint, [file])
        if not force and is_plainly_other(system, voice, file.observation):
            raise MixedSpeakers(
                f"{file.source}: plainly not the {system.policy.subject} that is enrolled as {name!r} "
                f"(score {score:.1f}). Check the name. If it is right, use --force (force=True)."
            )
        if not (learnt := update(system, voice, file, time.time(), supervised=True)):
            raise RepeatedAudio(
                f"{file.source}: the voiceprint has learnt from this recording already, and no recording "
                "counts twice. Give a new one; to end a lock without one, run `voxkernel speakers unlock`."
            )
        vouched.save(registry, connection, learnt, Adaptation.SUPERVISED.value, score)
        profiles.set_lock(connection, profile.id, 0, None)
        return Adapted(**asdict(describe(registry, connection, name)), score=score)


@dataclass(frozen=True, eq=False)
class _Vouched:
    """Recordings for a profile that exists. If its model is outdated, they move it to the default model."""

    before: Profile
    system: System  # the profile's own
    files: list[ObservedFile]
    newer: Model | None
    newer_observations: list[Observation]

    @classmethod
    def of(cls, registry: Registry, name: str, recordings: Sequence[Audio], force: bool) -> _Vouched:
        with registry.store.reading() as connection:
            profile = profile_named(connection, name)
            system = registry.scoring(connection, profile.model).system(profile.system)
        default = registry.default.systems.get(profile.system) if system.outdated else None
        newer = registry.enrolling(profile.system) if default and not default.outdated else None
        files, observations = [], []
        for audio in recordings:
            with rereadable(audio) as clip:
                files.append(system.extractor.observe_file(clip, stretches=not force))
                if newer:  # without the file's name, since it may be stored
                    observations.append(replace(newer.system(profile.system).observe(clip), source="audio"))
        return cls(profile, system, files, newer, observations)

    def save(
        self, registry: Registry, connection: sa.Connection, voice: Voice, cause: str, score: float
    ) -> None:
        """Save `voice` or, once the newer model has recordings enough, that model's own enrolment of them."""
        digest = self.before.model
        if self.newer:
            system = self.newer.system(self.before.system)
            waiting = (*voice.waiting.get(self.newer.digest, ()), *self.newer_observations)
            if len(waiting) < system.policy.fewest_files:
                voice = replace(voice, waiting={self.newer.digest: waiting})
            else:
                voice = Voice(system.enroll(waiting), voice.fingerprints, learnt=voice.learnt)
                digest, cause = self.newer.digest, Cause.MOVE
                registry.carry(connection, digest)
        save_voice(connection, self.before.id, digest, voice, cause, score)


def _screen(system: System, files: Sequence[ObservedFile], prior: Voice | None) -> list[str]:
    check_repeats(files, (*prior.fingerprints, *prior.learnt) if prior else ())
    return system.policy.check_files(system, files, prior.voiceprint if prior else None)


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
