"""Everybody's voiceprint in memory, ready to be scored in one batch for each model."""

import threading
from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.service.voices import SPEAKER, current_voices
from voxkernel.store import profiles
from voxkernel.store.profiles import Profile
from voxkernel.verifiers.fused import Voiceprint
from voxkernel.verifiers.protocol import Batch


@dataclass(frozen=True, eq=False)
class Shelf:
    """The people whom one model enrolled."""

    model: str  # its digest
    people: tuple[Profile, ...]
    voiceprints: Batch[Voiceprint]


class Gallery:
    def __init__(self) -> None:
        self._generation: int | None = None
        self._shelves: list[Shelf] = []
        self._refreshing = threading.Lock()

    def shelves(self, connection: sa.Connection) -> list[Shelf]:
        """As this transaction sees the store. Only voiceprints that changed are read again."""
        generation = profiles.generation(connection)
        with self._refreshing:
            if generation != self._generation:
                self._shelves, self._generation = self._refreshed(connection), generation
            return self._shelves

    def _refreshed(self, connection: sa.Connection) -> list[Shelf]:
        known = {
            person.version_id: voiceprint
            for shelf in self._shelves
            for person, voiceprint in zip(shelf.people, shelf.voiceprints, strict=True)
        }
        people = [person for person in profiles.everyone(connection) if person.system == SPEAKER]
        new = [person for person in people if person.version_id not in known]
        known.update((key, voice.voiceprint) for key, voice in current_voices(connection, new))
        by_model = defaultdict(list)
        for person in people:
            by_model[person.model].append(person)
        return [
            Shelf(model, tuple(own), Batch(known[person.version_id] for person in own))
            for model, own in by_model.items()
        ]
