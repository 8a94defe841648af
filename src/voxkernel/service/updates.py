"""Adding to a voiceprint from recordings that the caller vouches for: append and adapt."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, MixedSpeakers, RepeatedAudio, StaleVersion
from voxkernel.service import groups, lockout, replays
from voxkernel.service.enrolment import Enrolled, screen
from voxkernel.service.registry import Registry
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.upgrades import save_update, successor_of
from voxkernel.service.voices import PROMPTS, current_voice, profile_named, still_scored_alike
from voxkernel.store import profiles
from voxkernel.store.profiles import Cause, Profile
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.policy import check_one_talker
from voxkernel.system.system import System
from voxkernel.system.upgrading import Successor
from voxkernel.system.voice import Adaptation, Voice, enrolled, is_plainly_other, update
from voxkernel.verifiers.fused import Observation


@dataclass(frozen=True, kw_only=True)
class Adapted(Speaker):
    adapted: bool = True
    score: float  # of the recording, against the version before


def append(
    registry: Registry,
    name: str,
    recordings: Sequence[Audio],
    *,
    job: str | None,
    force: bool,
    far: float,
    join: Sequence[str],
    version: int | None,
) -> Enrolled:
    """`job` is what the caller says that the recordings are for, if they say; `version` likewise."""
    vouched = _Vouched.of(registry, name, job, recordings)
    system, files = vouched.system, vouched.files
    with registry.store.writing() as connection:  # from here on nobody else can update it
        profile = vouched.profile(connection)
        if version not in (None, now := profiles.history(connection, profile.id)[profile.version_id].number):
            raise StaleVersion(f"{name!r} is at version {now}, not {version}. Nothing was added: look again.")
        prior = current_voice(connection, profile)
        score = system.policy.score_files(system, prior.voiceprint, files)
        if not force:
            screen(system, files, prior)
        system, voice = vouched.save(
            registry, connection, enrolled(system, files, prior), Cause.APPEND, score
        )
        groups.join(connection, profile.id, join)
        person = describe(registry, connection, name, vouched.before.system)
    return Enrolled.of(person, system, [voice.voiceprint], far)


def adapt(registry: Registry, name: str, audio: Audio, *, job: str | None, force: bool) -> Adapted:
    vouched = _Vouched.of(registry, name, job, [audio])
    system, [file] = vouched.system, vouched.files
    if not force:
        check_one_talker(file)
    with registry.store.writing() as connection:  # from here on nobody else can update it
        profile = vouched.profile(connection)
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
        lockout.clear(connection, profile)
        return Adapted(**vars(describe(registry, connection, name, profile.system)), score=score)


@dataclass(frozen=True, eq=False)
class _Vouched:
    """Recordings for a profile that exists. They count towards a move to a better default model."""

    before: Profile
    system: System  # the profile's own
    files: list[ObservedFile]
    successor: Successor | None
    for_successor: list[Observation]

    @classmethod
    def of(cls, registry: Registry, name: str, job: str | None, recordings: Sequence[Audio]) -> _Vouched:
        with registry.store.reading() as connection:
            profile = profile_named(connection, name, job)
            if profile.system == PROMPTS:
                raise BadRequest(
                    f"{name!r} is enrolled for prompts alone. Add takes with --prompts --append."
                )
            groups.check_may_change(connection, profile)
            model = registry.scoring(connection, profile.model)
        system, successor = model.system(profile.system), successor_of(registry, profile, model)
        files, observations = [], list[Observation]()
        for audio in recordings:
            with rereadable(audio) as clip:
                files.append(system.extractor.observe_file(clip))
                observations += successor.observe(clip) if successor else ()
        return cls(profile, system, files, successor, observations)

    def profile(self, connection: sa.Connection) -> Profile:
        """As it is now."""
        profile = still_scored_alike(connection, self.before)
        groups.check_may_change(connection, profile)
        return profile

    def save(
        self, registry: Registry, connection: sa.Connection, voice: Voice, cause: str, score: float
    ) -> tuple[System, Voice]:
        """What was saved, and the system that scores it from now on."""
        profile, successor = self.profile(connection), self.successor
        if successor and self.for_successor:
            voice = successor.with_vouched(voice, self.for_successor)
        replays.keep_openings(connection, profile)
        moved = save_update(registry, connection, profile, voice, successor, cause=cause, score=score)
        replays.remember(
            connection, profile.id, profile.name, [x.fingerprint for x in self.files], vouched=True
        )
        return (successor.system, moved) if successor and moved else (self.system, voice)
