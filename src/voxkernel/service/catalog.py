"""Which model enrols, and which one scores a stored voiceprint."""

import os
import threading
from functools import cached_property

import sqlalchemy as sa

from voxkernel.recipes.model import Model, ModelSource, load_model
from voxkernel.store import models

_MODELS_IN_MEMORY = 8
_loaded: dict[str, Model] = {}  # by checksum, last used last; shared by every store in the process
_loading = threading.Lock()


class Catalog:
    def __init__(self, source: ModelSource, store_label: str) -> None:
        self._source = source or os.environ.get("VOXKERNEL_MODEL")
        self._store_label = store_label

    @property
    def named(self) -> bool:
        """Whether the caller chose the model."""
        return bool(self._source)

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
        if self._source and self.default.digest == digest and not entry.calibrated:
            return self.default
        with _loading:
            model = _loaded.pop(entry.checksum, None) or self._read(connection, entry)
            _loaded[entry.checksum] = model
            if len(_loaded) > _MODELS_IN_MEMORY:
                del _loaded[next(iter(_loaded))]
            return model

    def _read(self, connection: sa.Connection, entry: models.ModelEntry) -> Model:
        source = f"{self._store_label}: the model {entry.name}"
        return Model.from_bytes(models.archive_of(connection, entry.digest), source=source)


def carry(connection: sa.Connection, model: Model) -> None:
    """Put the model in the store, unless a copy is there: that one may have been calibrated."""
    if model.digest not in models.entries(connection):
        models.put(connection, model.digest, model.name, model.to_bytes(), calibrated=False)
