"""The models that made the voiceprints, and the store's own calibrations of them, by digest."""

import hashlib
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.store.schema import calibrations, models, versions


@dataclass(frozen=True)
class ModelEntry:
    digest: str  # of the extractor: voiceprints are bound to it
    name: str
    checksum: str  # of the whole archive, with the calibration that it came with
    overwritten: bool  # by 0.1.0, with a calibration for this store


def entries(connection: sa.Connection) -> dict[str, ModelEntry]:
    columns = sa.select(models.c.digest, models.c.name, models.c.checksum, models.c.calibrated)
    return {row.digest: ModelEntry(*row) for row in connection.execute(columns)}


def archive_of(connection: sa.Connection, digest: str) -> bytes:
    return bytes(connection.scalars(sa.select(models.c.archive).where(models.c.digest == digest)).one())


def put(
    connection: sa.Connection, digest: str, name: str, archive: bytes, *, overwritten: bool = False
) -> None:
    """Add a model, or replace the one with this digest."""
    checksum = hashlib.sha256(archive).hexdigest()
    values = {"name": name, "checksum": checksum, "calibrated": overwritten, "archive": archive}
    if not connection.execute(models.update().where(models.c.digest == digest), values).rowcount:
        connection.execute(models.insert(), {"digest": digest, **values})


def calibration_of(connection: sa.Connection, digest: str) -> bytes | None:
    archive = connection.scalar(sa.select(calibrations.c.archive).where(calibrations.c.digest == digest))
    return None if archive is None else bytes(archive)


def set_calibration(connection: sa.Connection, digest: str, archive: bytes | None) -> None:
    """None goes back to the model's own."""
    connection.execute(calibrations.delete().where(calibrations.c.digest == digest))
    if archive is not None:
        connection.execute(calibrations.insert(), {"digest": digest, "archive": archive})


def drop_unused(connection: sa.Connection) -> None:
    """A model that was calibrated for this store is kept even while nobody uses it."""
    used = sa.exists().where(versions.c.model == models.c.digest)
    calibrated = sa.exists().where(calibrations.c.digest == models.c.digest) | models.c.calibrated
    connection.execute(models.delete().where(~used, ~calibrated))
