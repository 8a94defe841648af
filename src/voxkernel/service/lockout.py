"""Rejections in a row lock a name, so that nobody can try voices until one passes."""

import math

import sqlalchemy as sa

from voxkernel.errors import Locked
from voxkernel.service import trail
from voxkernel.store import profiles
from voxkernel.store.profiles import Lock, Profile

REJECTIONS_TO_LOCK = 5
FIRST_LOCK_SECONDS = 60
LONGEST_LOCK_SECONDS = 24 * 3600
EXPIRY_SECONDS = 24 * 3600  # each such time without a rejection or a lock forgives one rejection


def lock_seconds(rejections: int) -> float:
    """How long the name is locked after this many in a row: each one past the fifth doubles it."""
    if rejections < REJECTIONS_TO_LOCK:
        return 0
    return min(FIRST_LOCK_SECONDS << min(rejections - REJECTIONS_TO_LOCK, 32), LONGEST_LOCK_SECONDS)


def seconds_left(lock: Lock, now: float) -> float:
    return max((lock.locked_until or now) - now, 0)


def rejections(lock: Lock, now: float) -> int:
    """Those that have not expired."""
    quiet = now - max(lock.rejected_at or 0, lock.locked_until or 0)
    return max(lock.rejections - max(int(quiet // EXPIRY_SECONDS), 0), 0)


def refusal(profile: Profile, now: float) -> Locked:
    seconds = math.ceil(seconds_left(profile.lock, now))
    wait = f"{seconds} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
    return Locked(
        f"{profile.name!r} is locked after {profile.lock.rejections} rejections in a row. "
        f"Wait {wait}, or run `voxkernel speakers unlock NAME`."
    )


def count_attempt(connection: sa.Connection, profile: Profile, now: float, *, accepted: bool) -> float | None:
    """The time until which this attempt has locked the name, if it has."""
    count = rejections(profile.lock, now) + 1
    lock = (
        Lock() if accepted else Lock(count, now + lock_seconds(count) if lock_seconds(count) else None, now)
    )
    if lock != profile.lock:
        profiles.set_lock(connection, profile.id, lock)
    if lock.locked_until:
        trail.record_change(connection, profile.id, "lock")
    return lock.locked_until


def clear(connection: sa.Connection, profile: Profile) -> None:
    """Somebody has vouched for the person: end any lock, and count from zero again."""
    if profile.lock != Lock():
        profiles.set_lock(connection, profile.id, Lock())
    if profile.lock.rejections:
        trail.record_change(connection, profile.id, "unlock")
