"""Adding to a voiceprint from recordings that the caller vouches for: append and adapt."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa

from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, MixedSpeakers, RepeatedAudio
from voxkernel.service import lockout, replays
from voxkernel.service.enrolment import Enrolled, screen
from voxkernel.service.registry import Registry
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.voices import PROMPTS, current_voice, profile_named, save_voice, still_scored_alike
from voxkernel.store.profiles import Cause, Profile
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.model import Model
from voxkernel.system.policy import check_one_talker
from voxkernel.system.system import System
from voxkernel.system.voice import Adaptation, Voice, enrolled, is_plainly_other, update
from voxkernel.verifiers.fused import Observation


@dataclass(frozen=True, kw_only=True)
class Adapted(Speaker):
    adapted: bool = True
    score: float  # of the recording, against the version before


def append(
    registry: Registry, name: str, recordings: Sequence[Audio], *, job: str | None, force: bool, far: float
) -> Enrolled:
    """`job` is what the caller says that the recordings are for, if they say."""
    vouched = _Vouched.of(registry, name, job, recordings)
    system, files = vouched.system, vouched.files
    with registry.store.writing() as connection:  # from here on nobody else can update it
        prior = current_voice(connection, still_scored_alike(connection, vouched.before))
        score = system.policy.score_files(system, prior.voiceprint, files)
        if not force:
            screen(system, files, prior)
        system, voice = vouched.save(
            registry, connection, enrolled(system, files, prior), Cause.APPEND, score
        )
        person = describe(registry, connection, name, vouched.before.system)
    return Enrolled.of(person, system, [voice.voiceprint], far)


def adapt(registry: Registry, name: str, audio: Audio, *, job: str | None, force: bool) -> Adapted:
    vouched = _Vouched.of(registry, name, job, [audio])
    system, [file] = vouched.system, vouched.files
    if not force:
        check_one_talker(file)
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
        lockout.clear(connection, profile)
        return Adapted(**asdict(describe(registry, connection, name, profile.system)), score=score)


@dataclass(frozen=True, eq=False)
class _Vouched:
    """Recordings for a profile that exists. If its model is outdated, they move it to the default model."""

    before: Profile
    system: System  # the profile's own
    files: list[ObservedFile]
    newer: Model | None
    newer_observations: list[Observation]

    @classmethod
    def of(cls, registry: Registry, name: str, job: str | None, recordings: Sequence[Audio]) -> _Vouched:
        with registry.store.reading() as connection:
            profile = profile_named(connection, name, job)
            if profile.system == PROMPTS:
                raise BadRequest(
                    f"{name!r} is enrolled for prompts alone. Add takes with --prompts --append."
                )
            system = registry.scoring(connection, profile.model).system(profile.system)
        default = registry.default.systems.get(profile.system) if system.outdated else None
        newer = registry.enrolling(profile.system) if default and not default.outdated else None
        files, observations = [], []
        for audio in recordings:
            with rereadable(audio) as clip:
                files.append(system.extractor.observe_file(clip))
                if newer:  # without the file's name, since it may be stored
                    observations.append(replace(newer.system(profile.system).observe(clip), source="audio"))
        return cls(profile, system, files, newer, observations)

    def save(
        self, registry: Registry, connection: sa.Connection, voice: Voice, cause: str, score: float
    ) -> tuple[System, Voice]:
        """Save `voice` or, once the newer model has recordings enough, that model's own enrolment of them."""
        profile, digest, used = self.before, self.before.model, self.system
        verb = "append" if cause == Cause.APPEND else "adapt"
        if self.newer:
            system = self.newer.system(profile.system)
            waiting = (*voice.waiting.get(self.newer.digest, ()), *self.newer_observations)
            if len(waiting) < system.policy.fewest_files:
                voice = replace(voice, waiting={self.newer.digest: waiting})
            else:
                voice = Voice(system.enroll(waiting), voice.fingerprints, learnt=voice.learnt)
                digest, cause, used = self.newer.digest, Cause.MOVE, system
                registry.carry(connection, digest)
        replays.keep_openings(connection, profile)
        save_voice(connection, profile.id, profile.system, digest, voice, cause=cause, verb=verb, score=score)
        replays.remember(
            connection, profile.id, profile.name, [x.fingerprint for x in self.files], vouched=True
        )
        return used, voice
