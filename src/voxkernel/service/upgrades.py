"""Which people move to the default model, and saving an update that may complete such a move."""

import sqlalchemy as sa

from voxkernel.service import trail
from voxkernel.service.registry import Registry
from voxkernel.service.voices import save_voice
from voxkernel.store import models
from voxkernel.store.profiles import Cause, Profile
from voxkernel.system.model import Model, embedded_model
from voxkernel.system.upgrading import Successor, is_better
from voxkernel.system.voice import Voice


def successor_of(registry: Registry, profile: Profile, model: Model) -> Successor | None:
    """The default model's system, if this profile of `model` should move to it. Call it in no transaction."""
    default, job = registry.default, profile.system
    if job not in default.systems or (digest := default.digest_of(job)) == profile.model:
        return None
    old, new = model.system(job), registry.enrolling(job).system(job)
    if not is_better(new, old):
        return None
    if not old.outdated:
        if model.name != default.name and default is embedded_model():
            return None  # somebody chose the person's model, and has only left it unnamed in this call
        with registry.store.reading() as connection:
            if models.calibration_of(connection, profile.model) and not models.calibration_of(
                connection, digest
            ):
                return None  # the store's own thresholds would be lost
    return Successor(new, default.name, digest, urgent=old.outdated)


def save_update(
    registry: Registry,
    connection: sa.Connection,
    profile: Profile,
    voice: Voice,
    successor: Successor | None,
    *,
    cause: str,
    score: float,
) -> Voice | None:
    """Save `voice` or, once it has gathered enough, its successor's. Gives the latter."""
    verb, digest = "append" if cause == Cause.APPEND else "adapt", profile.model
    if successor and (moved := successor.taken_over(voice)):
        voice, digest, cause = moved, successor.digest, Cause.MOVE
        registry.carry(connection, digest)
    number = save_voice(
        connection, profile.id, profile.system, digest, voice, cause=cause, verb=verb, score=score
    )
    if cause != Cause.MOVE:
        return None
    trail.record_change(connection, profile.id, "upgrade", number)
    return voice
