"""How often a store's people match each other, and who sounds alike."""

from dataclasses import dataclass

import numpy as np

from voxkernel.service import groups
from voxkernel.service.decisions import percent
from voxkernel.service.registry import Registry
from voxkernel.service.voices import current_voices
from voxkernel.store import models, profiles
from voxkernel.system.model import SPEAKER
from voxkernel.system.peers import as_recording
from voxkernel.verifiers.fused import measure_in_blocks

MOST_PEOPLE = 2000  # of each model, those enrolled last
MOST_PAIRS_LISTED = 100


@dataclass(frozen=True, kw_only=True)
class SoundAlike:
    names: tuple[str, str]
    score: float  # of one voiceprint against the other
    threshold: float


@dataclass(frozen=True, kw_only=True)
class CrossCheck:
    """By the model's own thresholds, before the store's people raise them."""

    far: float
    people: int
    skipped: int  # pass-phrases, models that cannot compare voiceprints, and all past the limit
    pairs: int
    matches: int
    cross_match_rate: float | None  # None without a pair
    sound_alikes: tuple[SoundAlike, ...]  # the pairs that match, closest first

    def __str__(self) -> str:
        lines = [
            f"Compared {self.people} people" + f", and left out {self.skipped}" * bool(self.skipped) + "."
        ]
        if self.cross_match_rate is not None:
            lines.append(
                f"{self.matches} of their {self.pairs:,} pairs match: {percent(self.cross_match_rate)}, "
                f"where {percent(self.far)} is allowed."
            )
        if self.sound_alikes:
            lines.append("These sound alike, or are one person under two names:\n  score  threshold  names")
        lines += [
            f"{x.score:7.2f}  {x.threshold:9.2f}  {x.names[0]} and {x.names[1]}" for x in self.sound_alikes
        ]
        return "\n".join(lines)


def cross_check(registry: Registry, far: float, group: str | None = None) -> CrossCheck:
    crowds = []
    with registry.store.reading() as connection:
        group = groups.chosen(connection, group)
        enrolled = len(profiles.names(connection, group).all())
        for digest in models.entries(connection):
            if people := profiles.latest(connection, SPEAKER, digest, MOST_PEOPLE, group)[::-1]:
                system, voices = (
                    registry.scoring(connection, digest).system(),
                    dict(current_voices(connection, people)),
                )
                if system.can_compare_voiceprints:
                    crowds.append(
                        (system, people, [voices[person.version_id].voiceprint for person in people])
                    )
    compared = pair_count = matches = 0
    alike: list[SoundAlike] = []
    for system, people, voiceprints in crowds:
        pairs = np.column_stack(np.triu_indices(len(people), 1))
        recordings = [as_recording(each) for each in voiceprints]
        rows = system.judge(measure_in_blocks(system.measure, voiceprints, recordings, pairs, map), far=far)
        matched = np.flatnonzero(rows.scores >= rows.thresholds)
        compared, pair_count, matches = (
            compared + len(people),
            pair_count + len(pairs),
            matches + len(matched),
        )
        for at in matched[np.argsort(-rows.scores[matched])][:MOST_PAIRS_LISTED]:
            names = people[pairs[at, 0]].name, people[pairs[at, 1]].name
            alike.append(
                SoundAlike(names=names, score=float(rows.scores[at]), threshold=float(rows.thresholds[at]))
            )
    return CrossCheck(
        far=far,
        people=compared,
        skipped=enrolled - compared,
        pairs=pair_count,
        matches=matches,
        cross_match_rate=matches / pair_count if pair_count else None,
        sound_alikes=tuple(sorted(alike, key=lambda pair: -pair.score)[:MOST_PAIRS_LISTED]),
    )
