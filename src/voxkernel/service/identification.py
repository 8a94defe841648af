"""Whose voice is this, if anybody's?"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, StoreError
from voxkernel.recipes.model import Model
from voxkernel.scoring.metrics import Cost
from voxkernel.service import trail
from voxkernel.service.catalog import Catalog
from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.gallery import Gallery, Shelf
from voxkernel.service.listening import observe_with_each
from voxkernel.service.voices import SPEAKER
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.system import Decisions


def identify(
    store: Store, catalog: Catalog, gallery: Gallery, audio: Audio, *, top: int, far: float, cost: Cost | None
) -> Identification:
    if top < 1:
        raise BadRequest(f"top is the number of candidates to list: at least 1, not {top}.")
    with store.reading() as connection:
        shelves = gallery.shelves(connection)
        models = [catalog.scoring(connection, shelf.model) for shelf in shelves]
    if not shelves:
        system = catalog.default.system(SPEAKER)
        system.check_far(far)  # a wrong call or unusable audio is refused all the same
        system.observe(audio)
        return Identification(accepted=False, name=None, far=far, searched=0, candidates=())
    searched = sum(len(shelf.people) for shelf in shelves)
    observations = observe_with_each([model.system(SPEAKER) for model in models], audio)
    found: list[tuple[Decision, Profile]] = []
    for shelf, model, heard in zip(shelves, models, observations, strict=True):
        pairs = np.indices((len(shelf.people), 1)).reshape(2, -1).T
        system = model.system(SPEAKER)
        rows = system.decide(shelf.voiceprints, [heard], pairs, far=far, cost=cost, searched=searched)
        found += _best(rows, shelf, model, heard, top)
    (best, person), *others = sorted(found, key=lambda each: -each[0].score)[:top]
    _record(store, person, best)
    return Identification(
        accepted=best.accepted,
        name=best.name if best else None,
        far=best.far,
        searched=searched,
        candidates=(best, *(replace(other, accepted=False) for other, _ in others)),
    )


def _best(
    rows: Decisions, shelf: Shelf, model: Model, heard: Observation, top: int
) -> Iterator[tuple[Decision, Profile]]:
    for row in np.argsort(-rows.scores, kind="stable")[:top].tolist():
        person = shelf.people[row]
        yield Decision.of(rows, row, heard, name=person.name, model=model.name), person


def _record(store: Store, person: Profile, best: Decision) -> None:
    with store.writing() as connection:
        if best and person.version_id not in profiles.history(connection, person.id):
            raise StoreError("The best match was deleted or replaced meanwhile. Try again.")
        trail.record(connection, person.id if best else None, "identify", best, time.time())
