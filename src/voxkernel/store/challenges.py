"""A name's challenges: those that are open, those that were spent in vain, and the last that were met."""

from collections.abc import Sequence

import sqlalchemy as sa

from voxkernel.store.profiles import Profile
from voxkernel.store.schema import challenges

_OPEN, _SPENT, _MET = "open", "spent", "met"
MET_KEPT = 360  # half of the orders that the fewest prompts give


def count_undecided(connection: sa.Connection, profile_id: int, now: float) -> int:
    undecided = challenges.c.state != _MET
    connection.execute(challenges.delete().where(undecided, challenges.c.expires <= now))
    counted = sa.select(sa.func.count()).where(undecided, challenges.c.profile_id == profile_id)
    return int(connection.scalars(counted).one())


def drop_undecided(connection: sa.Connection, profile_id: int) -> None:
    connection.execute(challenges.delete().where(challenges.c.state != _MET).filter_by(profile_id=profile_id))


def met(connection: sa.Connection, profile_id: int) -> list[list[int]]:
    query = sa.select(challenges.c.words).filter_by(profile_id=profile_id, state=_MET)
    return [_places(words) for words in connection.scalars(query)]


def add(
    connection: sa.Connection, profile: Profile, token: str, words: Sequence[int], expires: float
) -> None:
    values = {"token": token, "words": " ".join(map(str, words)), "expires": expires, "state": _OPEN}
    connection.execute(
        challenges.insert(), {"profile_id": profile.id, "version_id": profile.version_id, **values}
    )


def spend(connection: sa.Connection, profile: Profile, token: str, now: float) -> list[int] | None:
    """The places of its words, if it is open, in time, and was drawn from these very prompts."""
    wanted = challenges.update().filter_by(token=token, version_id=profile.version_id, state=_OPEN)
    spent = wanted.where(challenges.c.expires > now).values(state=_SPENT)
    words = connection.scalar(spent.returning(challenges.c.words))
    return None if words is None else _places(words)


def settle(connection: sa.Connection, profile_id: int, token: str, *, accepted: bool) -> None:
    if not accepted:
        connection.execute(challenges.delete().filter_by(token=token))
        return
    connection.execute(challenges.update().filter_by(token=token).values(state=_MET))
    own = sa.select(challenges.c.token).filter_by(profile_id=profile_id, state=_MET)
    oldest = own.order_by(challenges.c.expires.desc()).offset(MET_KEPT)
    connection.execute(challenges.delete().where(challenges.c.token.in_(connection.scalars(oldest).all())))


def _places(words: str) -> list[int]:
    return [int(word) for word in words.split()]
