"""Whose voice is this, if anybody's?"""

import time
from dataclasses import replace

from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, StoreError
from voxkernel.recipes.model import Model
from voxkernel.scoring.metrics import Cost
from voxkernel.service import trail
from voxkernel.service.catalog import Catalog
from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.gallery import Gallery, closest
from voxkernel.service.listening import observe_with_each
from voxkernel.service.voices import SPEAKER, current_voices
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.verifiers.fused import Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one

_SPARE = 8  # scored exactly besides those asked for, in case their sketches put them just too low
_GONE = "The best match was deleted or replaced meanwhile. Try again."


def identify(
    store: Store, catalog: Catalog, gallery: Gallery, audio: Audio, *, top: int, far: float, cost: Cost | None
) -> Identification:
    if top < 1:
        raise BadRequest(f"top is the number of candidates to list: at least 1, not {top}.")
    with store.reading() as connection:
        crowds = gallery.by_model(connection, catalog)
        models = [catalog.scoring(connection, digest) for digest in crowds]
    if not crowds:
        system = catalog.default.system(SPEAKER)
        system.check_far(far)  # a wrong call or unusable audio is refused all the same
        system.observe(audio)
        return Identification(accepted=False, name=None, far=far, searched=0, candidates=())
    searched = sum(len(shelf.people) for shelves in crowds.values() for shelf in shelves.values())
    observations = observe_with_each([model.system(SPEAKER) for model in models], audio)
    found: list[tuple[Decision, Profile]] = []
    for shelves, model, heard in zip(crowds.values(), models, observations, strict=True):
        system, tests = model.system(SPEAKER), Batch([heard])  # one batch, so it meets the cohort once
        people, voiceprints = _read(store, model, closest(shelves, system, tests, top + _SPARE))
        pairs = each_with_one(len(people))
        rows = system.decide(voiceprints, tests, pairs, far=far, cost=cost, searched=searched)
        found += [
            (Decision.of(rows, row, heard, name=person.name, model=model.name), person)
            for row, person in enumerate(people)
        ]
    (best, person), *others = sorted(found, key=lambda each: (-each[0].score, each[1].name))[:top]
    _record(store, person, best)
    return Identification(
        accepted=best.accepted,
        name=best.name if best else None,
        far=best.far,
        searched=searched,
        candidates=(best, *(replace(other, accepted=False) for other, _ in others)),
    )


def _read(store: Store, model: Model, profile_ids: list[int]) -> tuple[list[Profile], list[Voiceprint]]:
    with store.reading() as connection:
        people = [
            person
            for person in profiles.with_ids(connection, profile_ids)
            if (person.system, person.model) == (SPEAKER, model.digest)
        ]
        voices = dict(current_voices(connection, people))
    if not people:
        raise StoreError(_GONE)
    return people, [voices[person.version_id].voiceprint for person in people]


def _record(store: Store, person: Profile, best: Decision) -> None:
    with store.writing() as connection:
        if best and person.version_id not in profiles.history(connection, person.id):
            raise StoreError(_GONE)
        trail.record(connection, person.id if best else None, "identify", best, time.time())
