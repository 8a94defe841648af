"""The models that made the voiceprints, by digest."""

import hashlib
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.store.schema import models, profiles


@dataclass(frozen=True)
class ModelEntry:
    digest: str  # of the extractor: voiceprints are bound to it
    name: str
    checksum: str  # of the whole archive: it changes with the calibration
    calibrated: bool  # for this store, so it is kept even while nobody uses it


def entries(connection: sa.Connection) -> dict[str, ModelEntry]:
    columns = sa.select(models.c.digest, models.c.name, models.c.checksum, models.c.calibrated)
    return {row.digest: ModelEntry(*row) for row in connection.execute(columns)}


def archive_of(connection: sa.Connection, digest: str) -> bytes:
    return bytes(connection.scalars(sa.select(models.c.archive).where(models.c.digest == digest)).one())


def put(connection: sa.Connection, digest: str, name: str, archive: bytes, *, calibrated: bool) -> None:
    """Add a model, or replace the one with this digest."""
    checksum = hashlib.sha256(archive).hexdigest()
    values = {"name": name, "checksum": checksum, "calibrated": calibrated, "archive": archive}
    if not connection.execute(models.update().where(models.c.digest == digest), values).rowcount:
        connection.execute(models.insert(), {"digest": digest, **values})


def drop_unused(connection: sa.Connection) -> None:
    used = sa.exists().where(profiles.c.model == models.c.digest)
    connection.execute(models.delete().where(~used, ~models.c.calibrated))
