"""Searching a group, or everybody, for the voices in some observations."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from voxkernel.errors import StoreError
from voxkernel.scoring.metrics import Cost
from voxkernel.service import groups, trail
from voxkernel.service.decisions import Decision
from voxkernel.service.gallery import Block, Gallery, NewSketches, closest
from voxkernel.service.registry import Registry
from voxkernel.service.voices import current_voices
from voxkernel.store import models, profiles, rolls
from voxkernel.store.database import Store
from voxkernel.store.profiles import Profile
from voxkernel.system.model import SPEAKER, Model
from voxkernel.system.peers import Peers
from voxkernel.system.system import DEFAULT_FAR
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one

_SPARE = 4  # scored again besides those asked for, since the store's other people may change the order
_SKETCHES_PER_WRITE = 2000
_GONE = "The best match was deleted or replaced meanwhile. Try again."

_log = logging.getLogger(__name__)


class Match(NamedTuple):
    decision: Decision
    person: Profile


class _Enrolled(NamedTuple):
    """The people of one model."""

    model: Model
    blocks: list[Block]
    peers: Peers | None


@dataclass(frozen=True, eq=False)
class Search:
    """The people who were there when it was made. Making another costs little while nobody changes."""

    store: Store
    group: str | None
    enrolled: Sequence[_Enrolled]

    @classmethod
    def of(cls, registry: Registry, gallery: Gallery, group: str | None = None) -> Search:
        store, enrolled = registry.store, []
        made: NewSketches = {}
        with store.reading() as connection:
            group = groups.chosen(connection, group)
            for digest in models.entries(connection):
                if profiles.latest(connection, SPEAKER, digest, 1, group):
                    model = registry.scoring(connection, digest)
                    blocks = gallery.blocks(connection, model.system(), digest, group, made)
                    enrolled.append(
                        _Enrolled(model, blocks, gallery.peers(connection, model.system(), digest))
                    )
        for some in () if store.read_only else batched(made.items(), _SKETCHES_PER_WRITE, strict=False):
            with store.writing() as connection:  # once, for people whom an earlier release enrolled
                rolls.set_sketches(connection, dict(some))
        return cls(store, group, enrolled)

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(each.model for each in self.enrolled)

    @property
    def searched(self) -> int:
        return sum(len(block.people) for each in self.enrolled for block in each.blocks)

    def best(
        self,
        observe: Callable[[Model], Sequence[Observation]],
        *,
        top: int = 1,
        far: float = DEFAULT_FAR,
        cost: Cost | None = None,
        tries: int = 1,
    ) -> list[list[Match]]:
        """For each observation its `top` candidates, best first. `observe` gives them as a model hears them.

        Each candidate is judged alone, so that `far` holds for `tries` searches of all these people.
        """
        by_model = [
            list(self._matches(each, Batch(observe(each.model)), top, far, cost, self.searched * tries))
            for each in self.enrolled
        ]
        return [
            sorted((x for own in found for x in own), key=lambda x: (-x.decision.score, x.person.name))[:top]
            for found in zip(*by_model, strict=True)
        ]

    def record(self, best: Match | None, verb: str = "identify") -> None:
        """Put a search on the audit trail: under the person's name, if they were accepted."""
        if self.store.read_only:
            _log.warning("%s: read-only, so this search is not in the audit trail.", self.store.label)
            return
        found = best.person if best and best.decision else None
        with self.store.writing() as connection:
            if found and found.version_id not in profiles.history(connection, found.id):
                raise StoreError(_GONE)
            decision = best.decision if best else None
            trail.record(connection, found.id if found else None, verb, decision, time.time(), self.group)

    def _matches(
        self,
        enrolled: _Enrolled,
        tests: Batch[Observation],
        top: int,
        far: float,
        cost: Cost | None,
        searched: int,
    ) -> Iterator[list[Match]]:
        model, blocks, peers = enrolled
        system = model.system()
        for at, test in enumerate(tests):
            people, voiceprints = self._read(model, closest(blocks, system, tests, at, top + _SPARE))
            trials = system.measure(voiceprints, tests, each_with_one(len(people), at), peers=peers)
            rows = system.judge(trials, far=far, cost=cost, searched=searched, peers=peers)
            yield [
                Match(Decision.of(rows, row, test, name=person.name, model=model.name), person)
                for row, person in enumerate(people)
            ]

    def _read(self, model: Model, profile_ids: list[int]) -> tuple[list[Profile], list[Voiceprint]]:
        with self.store.reading() as connection:
            people = [
                person
                for person in profiles.with_ids(connection, profile_ids, self.group)
                if (person.system, person.model) == (SPEAKER, model.digest)
            ]
            voices = dict(current_voices(connection, people))
        if not people:
            raise StoreError(_GONE)
        return people, [voices[person.version_id].voiceprint for person in people]
