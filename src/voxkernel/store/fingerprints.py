"""The fingerprints of a person's recordings, as opaque bytes, several recordings to a row."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from voxkernel.store.schema import fingerprints


@dataclass(frozen=True)
class Reel:
    vouched: bool  # enrolled or adapted to, as against accepted by `verify`
    seconds: float
    archive: bytes


_REELS = sa.select(*fingerprints.c["id", "vouched", "seconds", "archive"]).order_by(fingerprints.c.id)


def reels(connection: sa.Connection, profile_id: int, *, after: int = 0) -> dict[int, Reel]:
    """By id, oldest first. A reel that grows gets a new id."""
    query = _REELS.where(fingerprints.c.profile_id == profile_id, fingerprints.c.id > after)
    return {key: Reel(*values) for key, *values in connection.execute(query)}


def lengths(connection: sa.Connection, profile_id: int, *, vouched: bool) -> dict[int, float]:
    """The seconds on each reel, by id, oldest first."""
    query = sa.select(*fingerprints.c["id", "seconds"]).filter_by(profile_id=profile_id, vouched=vouched)
    return dict(connection.execute(query.order_by(fingerprints.c.id)).all())


def reel(connection: sa.Connection, key: int) -> Reel:
    return Reel(*connection.execute(_REELS.where(fingerprints.c.id == key)).one()[1:])


def add(connection: sa.Connection, profile_id: int, new: Reel) -> None:
    connection.execute(fingerprints.insert(), {"profile_id": profile_id, **asdict(new)})


def delete(connection: sa.Connection, keys: list[int]) -> None:
    connection.execute(fingerprints.delete().where(fingerprints.c.id.in_(keys)))
