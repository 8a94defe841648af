"""Is this the person whom the caller names?"""

import time
from collections.abc import Callable
from dataclasses import replace

from voxkernel.audio.recording import Audio
from voxkernel.errors import StoreError
from voxkernel.scoring.metrics import Cost
from voxkernel.service import lockout, trail
from voxkernel.service.decisions import Decision
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.voices import current_voice, profile_named, save_voice
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.system.distributions import Distributions, expected_scores
from voxkernel.system.voice import Adaptation, Voice, may_adapt_alone, update
from voxkernel.verifiers.protocol import ONE_PAIR


def verify(
    registry: Registry,
    gallery: Gallery,
    name: str,
    audio: Audio,
    *,
    far: float,
    cost: Cost | None,
    adapt: bool,
) -> Decision:
    """Read the profile; decode, find the speech and embed it; score; calibrate; settle."""
    store, now = registry.store, time.time()
    with store.reading() as connection:
        profile = profile_named(connection, name)
        model, voice = registry.scoring(connection, profile.model), current_voice(connection, profile)
        system = model.system(profile.system)
        peers = gallery.peers(connection, system, profile.model)
    if lockout.seconds_left(profile, now):
        with store.writing() as connection:
            trail.record(connection, profile_named(connection, name).id, "verify", None, now)
        raise lockout.refusal(profile, now)
    file = system.extractor.observe_file(audio) if adapt and may_adapt_alone(system, voice, now) else None
    observation = file.observation if file else system.observe(audio, against=[voice.voiceprint])
    trial = system.measure([voice.voiceprint], [observation], ONE_PAIR, peers=peers)
    rows = system.judge(trial, far=far, cost=cost, peers=peers)
    decision = Decision.of(rows, 0, observation, name=name, model=model.name)

    def learn(current: Voice) -> Voice | None:
        return (
            update(system, current, file, now, supervised=False, peers=peers) if decision and file else None
        )

    return _settle(store, profile, decision, learn(voice), learn)


def distributions(registry: Registry, name: str, audio: Audio) -> Distributions:
    with registry.store.reading() as connection:
        profile = profile_named(connection, name)
        system = registry.scoring(connection, profile.model).system(profile.system)
        voiceprints = [current_voice(connection, profile).voiceprint]
    observation = system.observe(audio, against=voiceprints)
    return expected_scores(system, system.measure(voiceprints, [observation], ONE_PAIR))


def _settle(
    store: Store,
    scored: Profile,
    decision: Decision,
    learnt: Voice | None,
    learn: Callable[[Voice], Voice | None],
) -> Decision:
    """Count the attempt, store any update that was worked out beforehand, and only then tell the result.

    Attempts are scored side by side but settled one at a time. One that finds the name locked
    by then is not told its result, so a burst gets no more tries than a queue would.
    """
    with store.writing() as connection:
        profile, now = profile_named(connection, scored.name), time.time()
        if scored.version_id not in profiles.history(connection, profile.id):
            raise StoreError(f"The voiceprint of {scored.name!r} was replaced meanwhile. Try again.")
        locked = lockout.seconds_left(profile, now)
        trail.record(connection, profile.id, "verify", None if locked else decision, now)
        if not locked:
            lockout.count_attempt(connection, profile, now, accepted=decision.accepted)
            if (
                learnt and profile.version_id != scored.version_id
            ):  # it must pass the gate of what is there now
                learnt = learn(current_voice(connection, profile)) if profile.model == scored.model else None
            if learnt:
                save_voice(
                    connection,
                    profile.id,
                    profile.model,
                    learnt,
                    Adaptation.UNSUPERVISED.value,
                    decision.score,
                )
                decision = replace(decision, adapted=True)
    if locked:
        raise lockout.refusal(profile, now)
    return decision
