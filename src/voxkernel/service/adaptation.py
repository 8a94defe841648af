"""Keeping a profile up to date: what may be learnt, and storing it as a version."""

import time
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa

from voxkernel.audio.recording import Audio
from voxkernel.errors import MixedSpeakers, RepeatedAudio
from voxkernel.service import screening
from voxkernel.service.catalog import Catalog
from voxkernel.service.fingerprint import likeness
from voxkernel.service.listening import EnrolmentFile, listen
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.voices import Voice, current_voice, profile_named, save_voice, still_scored_alike
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.verifiers.adaptation import Mode, Policy, is_plainly_other, policy_for, update
from voxkernel.verifiers.system import System

# By the time that a recording is forgotten, a thousandth of its weight is left: it never counts double.
UPDATES_REMEMBERED = 64
PERHAPS_SAME_RECORDING = 0.38  # likeness of fingerprints; to skip an update by mistake costs little


@dataclass(frozen=True, kw_only=True)
class Adapted(Speaker):
    adapted: bool = True
    score: float  # of the recording, against the version before


def learn(
    system: System,
    voice: Voice,
    file: EnrolmentFile,
    now: float,
    *,
    supervised: bool,
    policy: Policy | None = None,
) -> Voice | None:
    """The voice after one more recording; None if that is a repeat, or does not pass the gate."""
    policy = policy or policy_for(system)
    lineage = update(system, voice.lineage, file.observation, now, supervised=supervised, policy=policy)
    limit = screening.SAME_RECORDING if supervised else PERHAPS_SAME_RECORDING
    if lineage is None or likeness([file.fingerprint], [*voice.fingerprints, *voice.learnt]).max() > limit:
        return None
    return replace(
        voice,
        voiceprint=lineage.current,
        enrolment=lineage.enrolment,
        adapted_at=lineage.adapted_at,
        learnt=(*voice.learnt, file.fingerprint)[-UPDATES_REMEMBERED:],
    )


def adapt(store: Store, catalog: Catalog, name: str, audio: Audio, *, force: bool) -> Adapted:
    with store.reading() as connection:
        before = profile_named(connection, name)
        system = catalog.scoring(connection, before.model).system(before.system)
    file, stretches = listen(system, audio)
    if not force:
        screening.check_one_talker(system, file, stretches)
    with store.writing() as connection:  # from here on nobody else can update it
        profile = still_scored_alike(connection, before)
        voice = current_voice(connection, profile)
        score = screening.score_against(system, voice.voiceprint, [file.observation])
        if not force and is_plainly_other(system, voice.lineage, file.observation):
            what = "voice" if profile.system == "speaker" else "voice or phrase"
            raise MixedSpeakers(
                f"{file.source}: plainly not the {what} that is enrolled as {name!r} (score {score:.1f}). "
                "Check the name. If it is right, use --force (force=True)."
            )
        if not (learnt := learn(system, voice, file, time.time(), supervised=True)):
            raise RepeatedAudio(
                f"{file.source}: the voiceprint has learnt from this recording already, and no recording "
                "counts twice. Give a new one; to end a lock without one, run `voxkernel speakers unlock`."
            )
        save_voice(connection, profile.id, learnt, Mode.SUPERVISED.value, score)
        profiles.set_lock(connection, profile.id, 0, None)
        return Adapted(**asdict(describe(connection, name)), score=score)


@dataclass(frozen=True, eq=False)
class Proposal:
    """An unsupervised update, worked out before the store is locked for it."""

    system: System
    file: EnrolmentFile
    version_id: int  # that it builds on
    learnt: Voice

    def store(self, connection: sa.Connection, profile: Profile, score: float) -> bool:
        """If the profile has changed meanwhile, the recording must pass the gate of what it now is."""
        learnt: Voice | None = self.learnt
        if profile.version_id != self.version_id:
            learnt = learn(
                self.system, current_voice(connection, profile), self.file, time.time(), supervised=False
            )
        if learnt:
            save_voice(connection, profile.id, learnt, Mode.UNSUPERVISED.value, score)
        return learnt is not None


def propose(system: System, profile: Profile, voice: Voice, file: EnrolmentFile) -> Proposal | None:
    """What an accepted recording would make of the voice, if it passes the gate."""
    learnt = learn(system, voice, file, time.time(), supervised=False)
    return Proposal(system, file, profile.version_id, learnt) if learnt else None
