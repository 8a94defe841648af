"""The voiceprints that a service keeps in memory: everybody's to search, and some to learn the store from."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from voxkernel.arrays import Indices, groups
from voxkernel.service.voices import current_voices
from voxkernel.store import models, profiles
from voxkernel.system.model import SPEAKER
from voxkernel.system.peers import FEWEST_PEERS, Peers
from voxkernel.system.system import System
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.protocol import Batch, each_with_one

_BLOCK_IDS = 4096  # a change to one person stacks only their block again
_PEERS = 64  # the people enrolled last stand for the store


@dataclass(frozen=True, eq=False)
class Block:
    """Some of the people whom one model enrolled."""

    people: Indices  # the profiles' ids
    versions: list[int]
    voiceprints: Batch[Voiceprint]


class Gallery:
    """It shows the store as the caller's transaction sees it, and reads only what has changed."""

    def __init__(self) -> None:
        self._generation: int | None = None
        self._blocks: dict[str, dict[int, Block]] = {}
        # By model: the system and the voiceprints, by version, that the peers were made from.
        self._peers: dict[str, tuple[System | None, dict[int, Voiceprint], Peers | None]] = {}
        self._lock = threading.Lock()

    def by_model(self, connection: sa.Connection) -> dict[str, list[Block]]:
        """Everybody who is enrolled for free speech."""
        generation = profiles.generation(connection)
        with self._lock:
            if generation != self._generation:
                self._blocks = {
                    digest: _in_blocks(connection, roll, self._blocks.get(digest, {}))
                    for digest in models.entries(connection)
                    if (roll := profiles.roll(connection, SPEAKER, digest))
                }
                self._generation = generation
            return {digest: list(blocks.values()) for digest, blocks in self._blocks.items()}

    def peers(self, connection: sa.Connection, system: System, digest: str) -> Peers | None:
        """Among the people whom this model enrolled last."""
        if not system.can_compare_voiceprints:
            return None
        people = profiles.latest(connection, SPEAKER, digest, _PEERS)
        if len(people) < FEWEST_PEERS:
            return None
        versions = [person.version_id for person in people]
        with self._lock:
            used, known, peers = self._peers.get(digest, (None, {}, None))
            if used is not system or list(known) != versions:
                read = dict(current_voices(connection, [x for x in people if x.version_id not in known]))
                known = {key: known.get(key) or read[key].voiceprint for key in versions}
                peers = system.peers(list(known.values()))
                self._peers[digest] = system, known, peers
            return peers


def closest(blocks: Sequence[Block], system: System, tests: Batch[Observation], count: int) -> list[int]:
    """The ids of the `count` people who score highest against the one test."""
    scores = [system.score(each.voiceprints, tests, each_with_one(len(each.people))) for each in blocks]
    people = np.concatenate([each.people for each in blocks])
    best = np.argpartition(-np.concatenate(scores), min(count, len(people)) - 1)[:count]
    return sorted(people[best].tolist())


def _in_blocks(
    connection: sa.Connection, roll: dict[int, int], before: Mapping[int, Block]
) -> dict[int, Block]:
    people, versions = np.fromiter(roll, np.intp), np.fromiter(roll.values(), np.intp)
    return {
        number: _block(connection, people[at], versions[at].tolist(), before.get(number))
        for number, at in groups(people // _BLOCK_IDS)
    }


def _block(connection: sa.Connection, people: Indices, versions: list[int], before: Block | None) -> Block:
    if before and before.versions == versions:
        return before
    known = dict(zip(before.versions, before.voiceprints, strict=True)) if before else {}
    new = [person for person, version in zip(people.tolist(), versions, strict=True) if version not in known]
    for version, voice in current_voices(connection, list(profiles.with_ids(connection, SPEAKER, new))):
        known[version] = voice.voiceprint
    return Block(people, versions, Batch(known[version] for version in versions))
