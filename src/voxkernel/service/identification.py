"""Whose voice is this, if anybody's?"""

import time

from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest, StoreError
from voxkernel.scoring.metrics import Cost
from voxkernel.service import trail
from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.gallery import Gallery, closest
from voxkernel.service.registry import Registry
from voxkernel.service.voices import current_voices
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.system.model import SPEAKER, Model
from voxkernel.verifiers.fused import Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one

_SPARE = 8  # scored again besides those asked for, since the store's other people may change the order
_GONE = "The best match was deleted or replaced meanwhile. Try again."


def identify(
    registry: Registry, gallery: Gallery, audio: Audio, *, top: int, far: float, cost: Cost | None
) -> Identification:
    if top < 1:
        raise BadRequest(f"top is the number of candidates to list: at least 1, not {top}.")
    store = registry.store
    with store.reading() as connection:
        crowds = gallery.by_model(connection)
        models = [registry.scoring(connection, digest) for digest in crowds]
        all_peers = [gallery.peers(connection, model.system(SPEAKER), model.digest) for model in models]
    if not crowds:
        system = registry.default.system(SPEAKER)
        system.check_far(far)  # a wrong call or unusable audio is refused all the same
        system.extractor.observe_one_talker(audio)
        return Identification(accepted=False, name=None, far=far, searched=0, candidates=())
    searched = sum(len(block.people) for blocks in crowds.values() for block in blocks)
    found: list[tuple[Decision, Profile]] = []
    with rereadable(audio) as clip:
        for blocks, model, peers in zip(crowds.values(), models, all_peers, strict=True):
            system = model.system(SPEAKER)
            tests = Batch(
                [system.extractor.observe_one_talker(clip)]
            )  # one batch, so that it meets any cohort once
            people, voiceprints = _read(store, model, closest(blocks, system, tests, top + _SPARE))
            trials = system.measure(voiceprints, tests, each_with_one(len(people)), peers=peers)
            rows = system.judge(trials, far=far, cost=cost, searched=searched, peers=peers)
            found += [
                (Decision.of(rows, row, tests[0], name=person.name, model=model.name), person)
                for row, person in enumerate(people)
            ]
    (best, person), *others = sorted(found, key=lambda each: (-each[0].score, each[1].name))[:top]
    _record(store, person, best)
    return Identification(
        accepted=best.accepted,
        name=best.name if best else None,
        far=best.far,
        searched=searched,
        candidates=(best, *(other.refused("other_voice") for other, _ in others)),
    )


def _read(store: Store, model: Model, profile_ids: list[int]) -> tuple[list[Profile], list[Voiceprint]]:
    with store.reading() as connection:
        people = [
            person
            for person in profiles.with_ids(connection, SPEAKER, profile_ids)
            if person.model == model.digest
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
