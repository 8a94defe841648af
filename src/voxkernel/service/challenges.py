"""Prompts and challenges: words of a person's own, asked for in a fresh order."""

import secrets
import time
from dataclasses import dataclass
from datetime import datetime

from voxkernel.errors import BadChallenge, Locked
from voxkernel.service import lockout, trail
from voxkernel.service.voices import PROMPTS, current_prompts, profile_named
from voxkernel.store import challenges
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.system.prompts import ASKED

SECONDS = 120  # that a challenge is good for
MOST_OPEN = 100  # that got no decision in that time; or one could draw until a stolen answer fits
_TOKEN_BYTES = 16


@dataclass(frozen=True, kw_only=True)
class Challenge:
    challenge: str  # give it to `verify`
    prompt: tuple[str, ...]
    expires: datetime

    def __str__(self) -> str:
        return f"Say: {', '.join(self.prompt)}\nChallenge {self.challenge}, good once and for {SECONDS} s."


def draw(store: Store, name: str) -> Challenge:
    with store.writing() as connection:
        profile, now = profile_named(connection, name, PROMPTS), time.time()
        if lockout.seconds_left(profile.lock, now):
            raise lockout.refusal(profile, now)
        if challenges.count_undecided(connection, profile.id, now) >= MOST_OPEN:
            raise Locked(
                f"{name!r} has {MOST_OPEN} unanswered challenges. Wait {SECONDS} s, or unlock the name."
            )
        words, met = list(current_prompts(connection, profile).words), challenges.met(connection, profile.id)
        # An order that was met is not asked for again, since somebody may have recorded that answer.
        while (asked := secrets.SystemRandom().sample(range(len(words)), ASKED)) in met:
            pass
        token = secrets.token_hex(_TOKEN_BYTES)
        challenges.add(connection, profile, token, asked, now + SECONDS)
    return Challenge(
        challenge=token, prompt=tuple(words[at] for at in asked), expires=trail.moment(now + SECONDS)
    )


def spend(store: Store, profile: Profile, token: str) -> list[int]:
    """The places of the words that it asked for. Whatever the answer then is, it cannot be used again."""
    asked = None
    if token.isascii() and token.isalnum():
        with store.writing() as connection:
            asked = challenges.spend(connection, profile, token, time.time())
    if asked is None:
        raise BadChallenge(
            f"{profile.name!r} has no such challenge: each is good once, and for {SECONDS} s. Draw a new one."
        )
    return asked
