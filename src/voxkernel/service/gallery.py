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
from voxkernel.system.sketches import Sketches, can_use_sketches, highest, shortlist
from voxkernel.system.system import System
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one

_BLOCK_IDS = 4096  # a change to one person reads only their block again
_ROUNDED_FROM = 20_000  # people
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


@dataclass(frozen=True, eq=False)
class _Crowd:
    """One model's people in one group, as of a generation of the store."""

    generation: int | None = None
    blocks: Mapping[int, Block] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Peers, and what they were made from."""

    generation: int | None = None
    system: System | None = None
    voiceprints: Mapping[int, Voiceprint] = field(default_factory=dict)  # by version
    peers: Peers | None = None


class Gallery:
    """It shows the store as the caller's transaction sees it, and reads only what has changed."""

    def __init__(self) -> None:
        self._crowds: LRUCache[_Key, _Crowd] = LRUCache(_GROUPS_IN_MEMORY)
        self._peers: LRUCache[_Key, _Sample] = LRUCache(_GROUPS_IN_MEMORY)
        self._crowds_lock, self._peers_lock = threading.Lock(), threading.Lock()

    def blocks(
        self, connection: sa.Connection, system: System, digest: str, group: str | None, made: NewSketches
    ) -> list[Block]:
        """The group's people with this model's free speech. Sketches that the store lacked go in `made`."""
        generation = profiles.generation(connection)
        with self._crowds_lock:
            crowd = self._crowds.get((digest, group), _Crowd())
            if crowd.generation != generation:
                sketched, size = (
                    can_use_sketches(system.extractor.verifier),
                    rolls.count(connection, SPEAKER, digest, group),
                )
                reader = _Reader(connection, digest, group, size, sketched, made)
                crowd = self._crowds[digest, group] = _Crowd(generation, reader.renewed(crowd, generation))
            return list(crowd.blocks.values())

    def peers(self, connection: sa.Connection, system: System, digest: str) -> Peers | None:
        """Among the people whom this model enrolled last, and whom the caller may see."""
        if not system.can_compare_voiceprints:
            return None
        key, generation = (digest, LIMIT.get()), profiles.generation(connection)
        with self._peers_lock:
            before = self._peers.get(key, _Sample())
            if before.system is system and before.generation == generation:
                return before.peers
            people = profiles.latest(connection, SPEAKER, digest, _PEERS, LIMIT.get())
            people = people if len(people) >= FEWEST_PEERS else []
            known = before.voiceprints
            read = dict(current_voices(connection, [x for x in people if x.version_id not in known]))
            prints = {x.version_id: known.get(x.version_id) or read[x.version_id].voiceprint for x in people}
            same = before.system is system and list(prints) == list(known)
            peers = before.peers if same else system.peers(list(prints.values()))
            self._peers[key] = _Sample(generation, system, prints, peers)
            return peers


def closest(
    blocks: Sequence[Block], system: System, tests: Batch[Observation], test: int, count: int
) -> list[int]:
    """The ids of the `count` people who score highest against one of the tests."""
    fused = system.extractor.verifier
    if sketches := [each.voiceprints for each in blocks if isinstance(each.voiceprints, Sketches)]:
        people, trials = shortlist(sketches, fused, tests, test, count)
    else:
        people = np.concatenate([each.people for each in blocks])
        prints = (each.voiceprints for each in blocks if isinstance(each.voiceprints, Batch))
        trials = RawScores.joined([fused.measure(x, tests, each_with_one(len(x), test)) for x in prints])
    return sorted(people[highest(system.llr(trials), count)].tolist())


@dataclass(frozen=True, eq=False)
class _Reader:
    connection: sa.Connection
    digest: str
    group: str | None
    size: int  # how many people there are now
    sketched: bool
    made: NewSketches

    def renewed(self, crowd: _Crowd, generation: int) -> Mapping[int, Block]:
        blocks = crowd.blocks
        if crowd.generation is not None and crowd.generation < generation:
            changed = rolls.changed_since(self.connection, crowd.generation)
            blocks = self._with({person // _BLOCK_IDS for person in changed}, blocks)
            if sum(len(block.people) for block in blocks.values()) == self.size:  # nobody was deleted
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
        sketches = [stored[person] or self.made[person, key] or b"" for person, key in roll.items()]
        return Sketches.of(np.fromiter(roll, np.intp), sketches, rounded=self.size >= _ROUNDED_FROM)

    def _voiceprints(self, roll: Mapping[int, int], before: Block | None) -> Batch[Voiceprint]:
        known = {}
        if before and isinstance(before.voiceprints, Batch):
            known = dict(zip(before.versions, before.voiceprints, strict=True))
        new = self._people([person for person, version in roll.items() if version not in known])
        known |= {version: voice.voiceprint for version, voice in current_voices(self.connection, new)}
        return Batch(known[version] for version in roll.values())

    def _people(self, ids: Sequence[int]) -> list[Profile]:
        return [each for each in profiles.with_ids(self.connection, ids) if each.system == SPEAKER]
