"""The challenges that have been drawn and not yet answered."""

from collections.abc import Sequence

import sqlalchemy as sa

from voxkernel.store.profiles import Profile
from voxkernel.store.schema import challenges


def count_open(connection: sa.Connection, profile_id: int, now: float) -> int:
    connection.execute(challenges.delete().where(challenges.c.expires <= now))
    return int(
        connection.scalars(sa.select(sa.func.count()).where(challenges.c.profile_id == profile_id)).one()
    )


def add(
    connection: sa.Connection, profile: Profile, token: str, words: Sequence[int], expires: float
) -> None:
    values = {"token": token, "words": " ".join(map(str, words)), "expires": expires}
    connection.execute(
        challenges.insert(), {"profile_id": profile.id, "version_id": profile.version_id, **values}
    )


def take(connection: sa.Connection, profile: Profile, token: str, now: float) -> list[int] | None:
    """The places of its words, if it was drawn from these very prompts and is in time. It is then gone."""
    wanted = challenges.c.token == token, challenges.c.version_id == profile.version_id
    words = connection.scalar(sa.select(challenges.c.words).where(*wanted, challenges.c.expires > now))
    connection.execute(challenges.delete().where(*wanted))
    return None if words is None else [int(word) for word in words.split()]
