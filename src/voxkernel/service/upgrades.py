"""Which people move to the default model, and saving an update that may complete such a move."""

import logging

import sqlalchemy as sa

from voxkernel.service import trail
from voxkernel.service.registry import Registry
from voxkernel.service.voices import save_voice
from voxkernel.store import models
from voxkernel.store.profiles import Cause, Profile
from voxkernel.system.model import SPEAKER, Model, embedded_model
from voxkernel.system.upgrading import Successor, is_better
from voxkernel.system.voice import Voice

_log = logging.getLogger(__name__)


def successor_of(registry: Registry, profile: Profile, model: Model) -> Successor | None:
    """The default model's system, if this profile of `model` should move to it. Call it in no transaction."""
    default, job = registry.default, profile.system
    if job not in default.systems or (digest := default.digest_of(job)) == profile.model:
        return None
    if not model.system(job).outdated and model.name != default.name and default is embedded_model():
        return None  # somebody chose the person's model, and has only left it unnamed in this call
    old, new = model.system(job), registry.enrolling(job).system(job)
    with registry.store.reading() as connection:
        old_fitted, new_fitted = (models.calibration_of(connection, x) for x in (profile.model, digest))
    if not is_better(new, old):
        cause = "is not shown to reject fewer owners, or cannot decide in all conditions at as low a rate"
    elif old_fitted and not new_fitted and not old.outdated:
        cause = "has not been calibrated for this store, as theirs has"
    else:
        return Successor(new, default.name, digest, urgent=old.outdated)
    if job == SPEAKER:
        _log.warning(
            "People stay with the model %s: the default model, %s, %s.", model.name, default.name, cause
        )
    return None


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
