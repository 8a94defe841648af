"""The voiceprints that a service keeps in memory: everybody's to search, and some to learn the store from."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from voxkernel.arrays import Indices
from voxkernel.scoring.trials import RawScores
from voxkernel.service.caller import LIMIT
from voxkernel.service.voices import current_voices, sketches_of
from voxkernel.store import profiles, rolls
from voxkernel.store.profiles import Profile
from voxkernel.system.model import SPEAKER
from voxkernel.system.peers import FEWEST_PEERS, Peers
from voxkernel.system.sketches import Sketches, can_use_sketches
from voxkernel.system.system import System
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one

_BLOCK_IDS = 4096  # a change to one person reads only their block again
_SHORTLIST = 96  # of each block, the fewest sketches that are calibrated: those with the best raw scores
_PEERS = 64  # the people enrolled last stand for the store
_GROUPS_IN_MEMORY = 1024

type _Key = tuple[str, str | None]  # a model's digest, and a group or None for everybody
type NewSketches = dict[tuple[int, int], bytes | None]


@dataclass(frozen=True, eq=False)
class Block:
    """Some of the people whom one model enrolled."""

    people: Indices  # the profiles' ids
    versions: list[int]
    voiceprints: Sketches | Batch[Voiceprint]

    def trials(
        self, system: System, tests: Batch[Observation], test: int, count: int
    ) -> tuple[Indices, RawScores]:
        """People and their raw scores against one test. The `count` best are among them."""
        fused = system.extractor.verifier
        if isinstance(self.voiceprints, Sketches):
            at, trials = self.voiceprints.closest(fused, tests, test, max(_SHORTLIST, 4 * count))
            return self.people[at], trials
        pairs = each_with_one(len(self.people)) + np.array([0, test])
        return self.people, fused.measure(self.voiceprints, tests, pairs)


@dataclass(frozen=True, eq=False)
class _Crowd:
    """One model's people in one group, as of a generation of the store."""

    generation: int | None = None
    blocks: Mapping[int, Block] = field(default_factory=dict)


class Gallery:
    """It shows the store as the caller's transaction sees it, and reads only what has changed."""

    def __init__(self) -> None:
        self._crowds: LRUCache[_Key, _Crowd] = LRUCache(_GROUPS_IN_MEMORY)
        # The system and the voiceprints, by version, that the peers were made from.
        self._peers: LRUCache[_Key, tuple[System | None, dict[int, Voiceprint], Peers | None]] = LRUCache(
            _GROUPS_IN_MEMORY
        )
        self._crowds_lock, self._peers_lock = threading.Lock(), threading.Lock()

    def blocks(
        self, connection: sa.Connection, system: System, digest: str, group: str | None, made: NewSketches
    ) -> list[Block]:
        """The group's people with this model's free speech. Sketches that the store lacked go in `made`."""
        generation = profiles.generation(connection)
        with self._crowds_lock:
            crowd = self._crowds.get((digest, group), _Crowd())
            if crowd.generation != generation:
                reader = _Reader(connection, digest, group, can_use_sketches(system.extractor.verifier), made)
                crowd = self._crowds[digest, group] = _Crowd(generation, reader.renewed(crowd, generation))
            return list(crowd.blocks.values())

    def peers(self, connection: sa.Connection, system: System, digest: str) -> Peers | None:
        """Among the people whom this model enrolled last, and whom the caller may see."""
        if not system.can_compare_voiceprints:
            return None
        people = profiles.latest(connection, SPEAKER, digest, _PEERS, group := LIMIT.get())
        if len(people) < FEWEST_PEERS:
            return None
        versions = [person.version_id for person in people]
        with self._peers_lock:
            used, known, peers = self._peers.get((digest, group), (None, {}, None))
            if used is not system or list(known) != versions:
                read = dict(current_voices(connection, [x for x in people if x.version_id not in known]))
                known = {key: known.get(key) or read[key].voiceprint for key in versions}
                peers = system.peers(list(known.values()))
                self._peers[digest, group] = system, known, peers
            return peers


def closest(
    blocks: Sequence[Block], system: System, tests: Batch[Observation], test: int, count: int
) -> list[int]:
    """The ids of the `count` people who score highest against one of the tests."""
    ids, trials = zip(*(each.trials(system, tests, test, count) for each in blocks), strict=True)
    people = np.concatenate(ids)
    best = np.argpartition(-system.llr(RawScores.joined(trials)), min(count, len(people)) - 1)[:count]
    return sorted(people[best].tolist())


@dataclass(frozen=True, eq=False)
class _Reader:
    connection: sa.Connection
    digest: str
    group: str | None
    sketched: bool
    made: NewSketches

    def renewed(self, crowd: _Crowd, generation: int) -> Mapping[int, Block]:
        blocks = crowd.blocks
        if crowd.generation is not None and crowd.generation < generation:
            changed = rolls.changed_since(self.connection, crowd.generation)
            blocks = self._with({person // _BLOCK_IDS for person in changed}, blocks)
            people = sum(len(block.people) for block in blocks.values())
            if people == rolls.count(self.connection, SPEAKER, self.digest, self.group):  # nobody was deleted
                return blocks
        return self._with({*blocks, *range(rolls.last_id(self.connection) // _BLOCK_IDS + 1)}, blocks)

    def _with(self, numbers: Iterable[int], before: Mapping[int, Block]) -> dict[int, Block]:
        blocks = {**before, **{number: self._block(number, before.get(number)) for number in sorted(numbers)}}
        return {number: block for number, block in blocks.items() if block}

    def _block(self, number: int, before: Block | None) -> Block | None:
        ids = range(number * _BLOCK_IDS, (number + 1) * _BLOCK_IDS)
        roll = rolls.roll(self.connection, SPEAKER, self.digest, self.group, ids)
        if not roll:
            return None
        if before and before.versions == list(roll.values()):
            return before
        voiceprints = self._sketches(roll) if self.sketched else self._voiceprints(roll, before)
        return Block(np.fromiter(roll, np.intp), list(roll.values()), voiceprints)

    def _sketches(self, roll: Mapping[int, int]) -> Sketches:
        stored = dict(rolls.sketches(self.connection, SPEAKER, list(roll)))
        self.made.update(sketches_of(self.connection, self._people([x for x in roll if not stored[x]])))
        return Sketches.of([stored[person] or self.made[person, key] or b"" for person, key in roll.items()])

    def _voiceprints(self, roll: Mapping[int, int], before: Block | None) -> Batch[Voiceprint]:
        known = {}
        if before and isinstance(before.voiceprints, Batch):
            known = dict(zip(before.versions, before.voiceprints, strict=True))
        new = self._people([person for person, version in roll.items() if version not in known])
        known |= {version: voice.voiceprint for version, voice in current_voices(self.connection, new)}
        return Batch(known[version] for version in roll.values())

    def _people(self, ids: Sequence[int]) -> list[Profile]:
        return [each for each in profiles.with_ids(self.connection, ids) if each.system == SPEAKER]
