"""Rejections in a row lock a name, so that nobody can try voices until one passes."""

import math

import sqlalchemy as sa

from voxkernel.errors import Locked
from voxkernel.store import profiles
from voxkernel.store.profiles import Profile

REJECTIONS_TO_LOCK = 5
FIRST_LOCK_SECONDS = 60
LONGEST_LOCK_SECONDS = 24 * 3600


def lock_seconds(rejections: int) -> float:
    """How long the name is locked after this many in a row: each one past the fifth doubles it."""
    if rejections < REJECTIONS_TO_LOCK:
        return 0
    return min(FIRST_LOCK_SECONDS << min(rejections - REJECTIONS_TO_LOCK, 32), LONGEST_LOCK_SECONDS)


def seconds_left(profile: Profile, now: float) -> float:
    return max((profile.locked_until or now) - now, 0)


def refusal(profile: Profile, now: float) -> Locked:
    seconds = math.ceil(seconds_left(profile, now))
    wait = f"{seconds} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
    return Locked(
        f"{profile.name!r} is locked after {profile.rejections} rejections in a row. "
        f"Wait {wait}, or run `voxkernel speakers unlock NAME`."
    )


def count_attempt(connection: sa.Connection, profile: Profile, now: float, *, accepted: bool) -> None:
    rejections = 0 if accepted else profile.rejections + 1
    if rejections != profile.rejections:
        seconds = lock_seconds(rejections)
        profiles.set_lock(connection, profile.id, rejections, now + seconds if seconds else None)
