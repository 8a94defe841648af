"""Is this the person whom the caller names?"""

import time
from dataclasses import replace

from voxkernel.audio.recording import Audio
from voxkernel.errors import StoreError
from voxkernel.scoring.metrics import Cost
from voxkernel.service import lockout, trail
from voxkernel.service.adaptation import Proposal, propose
from voxkernel.service.catalog import Catalog
from voxkernel.service.comparison import ONE_PAIR
from voxkernel.service.decisions import Decision
from voxkernel.service.listening import hear_file
from voxkernel.service.voices import current_voice, profile_named
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.verifiers.adaptation import is_due


def verify(
    store: Store, catalog: Catalog, name: str, audio: Audio, *, far: float, cost: Cost | None, adapt: bool
) -> Decision:
    with store.reading() as connection:
        profile = profile_named(connection, name)
        model = catalog.scoring(connection, profile.model)
        voice = current_voice(connection, profile)
    if lockout.seconds_left(profile, now := time.time()):
        with store.writing() as connection:
            trail.record(connection, profile_named(connection, name).id, "verify", None, now)
        raise lockout.refusal(profile, now)
    system = model.system(profile.system)
    file = hear_file(system, audio, lazily=True) if adapt and is_due(voice.lineage, now) else None
    heard = file.observation if file else system.observe(audio, lazily=True)
    rows = system.decide([voice.voiceprint], [heard], ONE_PAIR, far=far, cost=cost)
    decision = Decision.of(rows, 0, heard, name=name, model=model.name)
    return _settle(
        store, profile, decision, propose(system, profile, voice, file) if decision and file else None
    )


def _settle(store: Store, scored: Profile, decision: Decision, update: Proposal | None) -> Decision:
    """Count the attempt, store any update, and only then tell the result.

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
            if update:
                decision = replace(decision, adapted=update.store(connection, profile, decision.score))
    if locked:
        raise lockout.refusal(profile, now)
    return decision
