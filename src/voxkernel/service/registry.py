"""Which model enrols, which one scores a stored voiceprint, and a store's own calibration of it."""

import os
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import sqlalchemy as sa
from cachetools import LRUCache, cached

from voxkernel import archive
from voxkernel.errors import BadRequest
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore, Store
from voxkernel.system.model import SPEAKER, Model, ModelSource, load_model

_MODELS_IN_MEMORY = 8  # shared by every store in the process


class Registry:
    def __init__(self, store: Store, source: ModelSource) -> None:
        self.store = store
        self._source = source or os.environ.get("VOXKERNEL_MODEL")

    @cached_property
    def default(self) -> Model:
        """The model for new enrolments."""
        return load_model(self._source)

    def scoring(self, connection: sa.Connection, digest: str) -> Model:
        """The model for voiceprints with this digest.

        Copies with one digest differ only in calibration. The first choice is the one fitted for
        this store, then the one that the caller named, then the one that came with an enrolment.
        """
        entry = models.entries(connection)[digest]
        if (
            self._source
            and not entry.overwritten
            and digest in map(self.default.digest_of, self.default.systems)
        ):
            model = self.default.only(digest)
        else:
            model = _stored_model(connection, entry, self.store.label)
        calibration = models.calibration_of(connection, digest)
        return _recalibrated(model, calibration, self.store.label) if calibration else model

    def enrolling(self, job: str) -> Model:
        """The default model's system for this job, with any calibration that the store has for it."""
        digest = self.default.digest_of(job)
        with suppress(NoStore), self.store.reading() as connection:
            if digest in models.entries(connection):
                return self.scoring(connection, digest)
        return self.default.only(digest)

    def carry(self, connection: sa.Connection, digest: str) -> None:
        """Put the default model's system with this digest in the store, unless it is there."""
        if digest not in models.entries(connection):
            models.put(connection, digest, self.default.name, self.default.only(digest).to_bytes())

    def in_use(self) -> Model:
        """For free speech: the model that was named, or else the one that scores this store's people."""
        with suppress(NoStore), self.store.reading() as connection:
            used = {
                digest
                for digest in models.entries(connection)
                if profiles.latest(connection, SPEAKER, digest, 1)
            }
            if not self._source and used and self.default.digest_of(SPEAKER) not in used:
                if len(used) == 1:
                    return self.scoring(connection, used.pop())
                raise BadRequest(
                    f"{self.store.label}: holds several models. Name the one to calibrate with --model."
                )
        return self.default.joined(self.enrolling(SPEAKER))

    def adopt(self, model: Model) -> None:
        """From now on, its calibration decides for every voiceprint that it made or will make."""
        digest = model.digest_of(SPEAKER)
        with self.store.writing(create=True) as connection:
            self.carry(connection, digest)
            models.set_calibration(connection, digest, archive.pack(model.system().calibrations))

    def reset(self) -> None:
        """Drop the store's own calibration of the model that was named, or else of every model."""
        with self.store.writing() as connection:
            entries = models.entries(connection)
            if self._source:
                digest = self.default.digest_of(SPEAKER)
                if digest not in entries:
                    raise BadRequest(
                        f"{self.store.label}: has no model {self.default.name!r}. Leave out --model."
                    )
                models.put(connection, digest, self.default.name, self.default.only(digest).to_bytes())
                models.set_calibration(connection, digest, None)
                return
            for digest, entry in entries.items():
                if entry.overwritten:
                    raise BadRequest(
                        f"{self.store.label}: voxkernel 0.1.0 wrote its calibration over the model "
                        f"{entry.name!r}. Give that model's file, as it was trained, with --model."
                    )
                models.set_calibration(connection, digest, None)


@cached(LRUCache(_MODELS_IN_MEMORY), key=lambda _, entry, __: entry.checksum, lock=threading.Lock())
def _stored_model(connection: sa.Connection, entry: models.ModelEntry, label: str) -> Model:
    return Model.from_bytes(
        models.archive_of(connection, entry.digest), source=f"{label}: the model {entry.name}"
    )


@cached(
    LRUCache(_MODELS_IN_MEMORY),
    key=lambda model, own, _: (model.name, model.digest, model.system(), own),
    lock=threading.Lock(),
)
def _recalibrated(model: Model, calibrations: bytes, label: str) -> Model:
    own = archive.unpack(calibrations, tuple, source=f"{label}: its calibration of {model.name}")
    return model.recalibrated(replace(model.system(), calibrations=own))
