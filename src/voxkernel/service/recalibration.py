"""A store's own calibration of a model."""

from voxkernel.errors import BadRequest
from voxkernel.recipes.model import Model
from voxkernel.service.catalog import Catalog
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore, Store


def model_in_use(store: Store, catalog: Catalog) -> Model:
    """The model that was named; or else the one that scores this store's voiceprints."""
    try:
        with store.reading() as connection:
            used = {profile.model for profile in profiles.everyone(connection)}
            if not catalog.named and len(used) == 1:
                return catalog.scoring(connection, used.pop())
            if not catalog.named and used and catalog.default.digest not in used:
                raise BadRequest(
                    f"{store.label}: holds several models. Name the one to calibrate with --model."
                )
            if catalog.default.digest in models.entries(connection):
                return catalog.scoring(connection, catalog.default.digest)
    except NoStore:
        pass
    return catalog.default


def adopt(store: Store, model: Model) -> None:
    """From now on, this calibration decides for every voiceprint that the model made or will make."""
    with store.writing(create=True) as connection:
        models.put(connection, model.digest, model.name, model.to_bytes(), calibrated=True)


def restore(store: Store, model: Model) -> None:
    """Drop the store's own calibration for the one that `model` has."""
    with store.writing() as connection:
        if model.digest not in models.entries(connection):
            raise BadRequest(
                f"{store.label}: does not use the model {model.name!r}. Name its own with --model."
            )
        models.put(connection, model.digest, model.name, model.to_bytes(), calibrated=False)
