"""Is this the person whom the caller names?"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import sqlalchemy as sa

from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, StoreError, UnusableAudio
from voxkernel.frontend.fingerprint import Spectrogram
from voxkernel.scoring.metrics import Cost
from voxkernel.service import challenges, lockout, replays, trail
from voxkernel.service.decisions import Decision
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.replays import Memory
from voxkernel.service.upgrades import save_update, successor_of
from voxkernel.service.voices import (
    PROMPTS,
    current_prompts,
    current_voice,
    profile_named,
    profiles_named,
)
from voxkernel.store import challenges as stored_challenges
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.system.distributions import Distributions, expected_scores
from voxkernel.system.extractors import ObservedFile, several_talkers
from voxkernel.system.model import PASSPHRASE, SPEAKER, Model
from voxkernel.system.peers import Peers
from voxkernel.system.prompts import WORD_RATES, measure_answer
from voxkernel.system.system import System
from voxkernel.system.voice import Adaptation, Voice, may_adapt_alone, update
from voxkernel.verifiers.protocol import ONE_PAIR


@dataclass(frozen=True, eq=False)
class Claim:
    """One of the name's voiceprints, and what scores it."""

    profile: Profile
    model: Model
    voice: Voice
    peers: Peers | None

    @classmethod
    def of(cls, registry: Registry, gallery: Gallery, connection: sa.Connection, profile: Profile) -> Claim:
        model = registry.scoring(connection, profile.model)
        peers = (
            gallery.peers(connection, model.system(), profile.model) if profile.system == SPEAKER else None
        )
        return cls(profile, model, current_voice(connection, profile), peers)

    @property
    def system(self) -> System:
        return self.model.system(self.profile.system)

    def observe(self, audio: Audio, adapt: bool) -> ObservedFile:
        due = adapt and may_adapt_alone(self.system, self.voice, time.time())
        return self.system.extractor.observe_file(audio, stretches=due)

    def decide(self, file: ObservedFile, far: float, cost: Cost | None, searched: float) -> Decision:
        if file.several_talkers:
            raise several_talkers(file.source)
        trial = self.system.measure([self.voice.voiceprint], [file.observation], ONE_PAIR, peers=self.peers)
        rows = self.system.judge(trial, far=far, cost=cost, searched=searched, peers=self.peers)
        return Decision.of(rows, 0, file.observation, name=self.profile.name, model=self.model.name)

    def learn(self, voice: Voice, file: ObservedFile) -> Voice | None:
        return update(self.system, voice, file, time.time(), supervised=False, peers=self.peers)


def verify(
    registry: Registry,
    gallery: Gallery,
    name: str,
    audio: Audio,
    *,
    far: float,
    cost: Cost | None,
    adapt: bool,
    allow_repeats: bool,
    passphrase: bool,
    looks: float = 1,
    counted: bool = False,
) -> Decision:
    """Read the profile; decode, find the speech and embed it; score; calibrate; look for a copy; settle.

    A live session spends `far / looks` on this look, and may have `counted` as a rejection already.
    """
    store = registry.store
    with store.reading() as connection:
        claims = [Claim.of(registry, gallery, connection, x) for x in claimed(connection, name, passphrase)]
        memory = Memory.of(connection, claims[0].profile, (each.voice for each in claims))
    if not counted:
        check_unlocked(store, claims[0].profile)
    with rereadable(audio) as clip:
        heard = _observed(claims, clip, adapt)
        decided = [(claim.decide(file, far, cost, looks * len(heard)), claim, file) for claim, file in heard]
        decision, claim, file = max(
            decided, key=lambda each: (each[0].accepted, each[0].score - each[0].threshold)
        )
        copy = memory.holds(file)
        learnt = claim.learn(claim.voice, file) if decision and adapt and not copy else None
        successor = successor_of(registry, claim.profile, claim.model) if learnt else None
        for_successor = successor.observe(clip) if successor else []
    with store.writing() as connection:
        profile = still_there(connection, claim.profile)
        copy = copy or Memory.of(connection, profile, after=memory.last).holds(file)  # sent twice at once
        told = _settle(
            connection,
            profile,
            decision.refused("replay") if copy and not allow_repeats else decision,
            counted,
        )
        if told and not copy:
            replays.remember(connection, profile.id, name, [file.fingerprint], vouched=False)
            if (
                learnt and profile.version_id != claim.profile.version_id
            ):  # it must pass the gate that is there now
                same_model = profile.model == claim.profile.model
                learnt = claim.learn(current_voice(connection, profile), file) if same_model else None
            if learnt:
                if successor and for_successor:
                    learnt = successor.with_login(learnt, *for_successor)
                cause = Adaptation.UNSUPERVISED.value
                save_update(registry, connection, profile, learnt, successor, cause=cause, score=told.score)
                told = replace(told, adapted=True)
    if told is None:
        raise lockout.refusal(profile, time.time())
    return told


def answer(
    registry: Registry, name: str, audio: Audio, challenge: str, *, far: float, cost: Cost | None
) -> Decision:
    """Is it this voice, saying the challenge's words in order? The figures are means over the words."""
    store = registry.store
    with store.reading() as connection:
        profile = profile_named(connection, name, PROMPTS)
        model, prompts = registry.scoring(connection, profile.model), current_prompts(connection, profile)
    check_unlocked(store, profile)
    system, asked = model.system(PASSPHRASE), challenges.spend(store, profile, challenge)
    [speech] = system.extractor.find_speech(audio)
    trials, right_words = measure_answer(system, prompts, asked, speech)
    if not cost:
        system.check_far(far, trials)
    rows = system.judge(trials, far=min(WORD_RATES * far, max(far, 0.5)), cost=cost)
    score, threshold = fmean(rows.scores), fmean(rows.thresholds)
    decision = Decision(
        accepted=right_words and score >= threshold,
        reason="wrong_words" if not right_words else "other_voice" if score < threshold else None,
        score=score,
        threshold=threshold,
        far=float(rows.far.max()) if cost else far,
        expected_frr=fmean(rows.expected_frr),
        condition=str(rows.conditions[0]),
        speech_seconds=round(speech.quality.seconds, 2),
        name=name,
        model=model.name,
    )
    with store.writing() as connection:
        profile = still_there(connection, profile)
        told = _settle(connection, profile, decision)
        stored_challenges.settle(connection, profile.id, challenge, accepted=bool(told))
        if told:  # or it could log in once more, as free speech
            replays.remember(
                connection, profile.id, name, [Spectrogram.of(speech).fingerprint()], vouched=False
            )
    if told is None:
        raise lockout.refusal(profile, time.time())
    return told


def distributions(registry: Registry, gallery: Gallery, name: str, audio: Audio) -> Distributions:
    with registry.store.reading() as connection:
        claims = [Claim.of(registry, gallery, connection, x) for x in claimed(connection, name, False)]
    trials = [
        (claim.system, claim.system.measure([claim.voice.voiceprint], [file.observation], ONE_PAIR))
        for claim, file in _observed(claims, audio, adapt=False)
    ]
    return expected_scores(*max(trials, key=lambda each: each[0].llr(each[1])[0]))


def claimed(connection: sa.Connection, name: str, passphrase: bool) -> list[Profile]:
    if passphrase:
        return [profile_named(connection, name, PASSPHRASE)]
    if held := [each for each in profiles_named(connection, name).values() if each.system != PROMPTS]:
        return held
    raise BadRequest(f"{name!r} is enrolled for prompts alone. Draw a challenge, and verify with it.")


def _observed(claims: Sequence[Claim], audio: Audio, adapt: bool) -> list[tuple[Claim, ObservedFile]]:
    """By each system that can use it: a word is too short for free speech, a talk too long for a phrase."""
    if len(claims) == 1:
        return [(claims[0], claims[0].observe(audio, adapt))]
    heard, refusals = [], []
    with rereadable(audio) as clip:
        for claim in claims:
            try:
                heard.append((claim, claim.observe(clip, adapt)))
            except UnusableAudio as refusal:
                refusals.append(refusal)
    if not heard:
        raise refusals[0]
    return heard


def check_unlocked(store: Store, profile: Profile) -> None:
    if lockout.seconds_left(profile.lock, now := time.time()):
        with store.writing() as connection:
            trail.record(connection, profile_named(connection, profile.name).id, "verify", None, now)
        raise lockout.refusal(profile, now)


def still_there(connection: sa.Connection, scored: Profile) -> Profile:
    profile = profiles_named(connection, scored.name).get(scored.system)
    if not profile or scored.version_id not in profiles.history(connection, profile.id, scored.system):
        raise StoreError(f"The voiceprint of {scored.name!r} was replaced meanwhile. Try again.")
    return profile


def _settle(
    connection: sa.Connection, profile: Profile, decision: Decision, counted: bool = False
) -> Decision | None:
    """Record and count the attempt. None if the name is locked by now: the result is then not told.

    Attempts are scored side by side but settled one at a time, so a burst gets no more tries than a queue.
    """
    locked = lockout.seconds_left(profile.lock, now := time.time())
    trail.record(connection, profile.id, "verify", None if locked and not counted else decision, now)
    if locked and not counted:
        return None
    if counted and not decision:
        until = profile.lock.locked_until if locked else None
    else:
        until = lockout.count_attempt(connection, profile, now, accepted=decision.accepted)
    return replace(decision, locked_until=trail.moment(until)) if until else decision
