"""A sketch of everybody's voiceprint in memory, to find the few who are worth scoring exactly."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from voxkernel.arrays import Indices
from voxkernel.service.catalog import Catalog
from voxkernel.service.voices import SPEAKER, current_voices
from voxkernel.store import models, profiles
from voxkernel.verifiers.fused import Fused, Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one, groups
from voxkernel.verifiers.system import System

_SHELF_IDS = 4096  # a change to one person stacks only their shelf again


@dataclass(frozen=True, eq=False)
class Shelf:
    people: Indices  # the profiles' ids
    versions: list[int]
    sketches: Batch[Voiceprint]


Shelves = Mapping[int, Shelf]  # of the people whom one model enrolled


class Gallery:
    def __init__(self) -> None:
        self._generation: int | None = None
        self._by_model: dict[str, Shelves] = {}
        self._refreshing = threading.Lock()

    def by_model(self, connection: sa.Connection, catalog: Catalog) -> Mapping[str, Shelves]:
        """As this transaction sees the store. Only voiceprints that changed are read again."""
        generation = profiles.generation(connection)
        with self._refreshing:
            if generation != self._generation:
                self._by_model = {
                    digest: _shelved(connection, catalog, digest, roll, self._by_model.get(digest, {}))
                    for digest in models.entries(connection)
                    if (roll := profiles.roll(connection, SPEAKER, digest))
                }
                self._generation = generation
            return self._by_model


def closest(shelves: Shelves, system: System, tests: Batch[Observation], count: int) -> list[int]:
    """The ids of the `count` people whose sketches score highest against the one test."""
    scores = [
        system.score(each.sketches, tests, each_with_one(len(each.people))) for each in shelves.values()
    ]
    people = np.concatenate([each.people for each in shelves.values()])
    best = np.argpartition(-np.concatenate(scores), min(count, len(people)) - 1)[:count]
    return sorted(people[best].tolist())


def _shelved(
    connection: sa.Connection, catalog: Catalog, digest: str, roll: dict[int, int], before: Shelves
) -> Shelves:
    fused = catalog.scoring(connection, digest).system(SPEAKER).extractor.verifier
    people, versions = np.fromiter(roll, np.intp), np.fromiter(roll.values(), np.intp)
    return {
        number: _shelf(connection, fused, people[at], versions[at].tolist(), before.get(number))
        for number, at in groups(people // _SHELF_IDS)
    }


def _shelf(
    connection: sa.Connection, fused: Fused, people: Indices, versions: list[int], before: Shelf | None
) -> Shelf:
    if before and before.versions == versions:
        return before
    known = dict(zip(before.versions, before.sketches, strict=True)) if before else {}
    new = [person for person, version in zip(people.tolist(), versions, strict=True) if version not in known]
    for version, voice in current_voices(connection, list(profiles.with_ids(connection, new))):
        known[version] = fused.sketch(voice.voiceprint)
    return Shelf(people, versions, Batch(known[version] for version in versions))
