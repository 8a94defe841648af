"""Several verifiers as one, weighted by whether each side came through a telephone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Indices, Map, Pairs, Scores, groups, total
from voxkernel.embedders.protocol import Features
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import Quality
from voxkernel.scoring.trials import CROSSED, MICROPHONE, TELEPHONE, RawScores
from voxkernel.verifiers.protocol import Batch, Verifier

_TESTS_AT_ONCE = 256  # blocks go by test, so that each test meets a cohort once


@stored("part")
@dataclass(frozen=True, eq=False)
class Part:
    frontend: FrontEnd
    verifier: Verifier[Any, Any]
    weights: tuple[float, float, float]  # by condition
    ceiling: float | None = None  # its scores count up to here, so that a channel cannot buy an acceptance


@stored("observation")
@dataclass(frozen=True, eq=False)
class Observation:
    """A recording, reduced once to what each part needs."""

    quality: Quality
    parts: Mapping[str, Any]
    source: str = "audio"

    def __add__(self, other: Observation) -> Observation:
        parts = {name: part + other.parts[name] for name, part in self.parts.items() if name in other.parts}
        return Observation(self.quality + other.quality, parts, self.source)

    def __mul__(self, weight: float) -> Observation:
        parts = {name: part * weight for name, part in self.parts.items()}
        return Observation(self.quality * weight, parts, self.source)


@stored("voiceprint-side")
@dataclass(frozen=True, eq=False)
class Side:
    """Each part's voiceprint of some of a person's recordings."""

    quality: Quality
    files: int
    parts: Mapping[str, Any]
    shift: float = 0.0  # what adaptation has added to strangers' scores, and is taken off every score

    def blended(self, weight: float, other: Side, other_weight: float) -> Side:
        """The weighted sum of two sides' statistics. It must be enrolled on before it is scored."""
        parts = {name: part * weight + other.parts[name] * other_weight for name, part in self.parts.items()}
        return replace(self, quality=self.quality * weight + other.quality * other_weight, parts=parts)


@stored("voiceprint")
@dataclass(frozen=True, eq=False)
class Voiceprint:
    """The last side holds every file. If only some were calls, the first holds the wideband ones."""

    sides: tuple[Side, ...]

    @property
    def quality(self) -> Quality:
        return self.sides[-1].quality

    @property
    def files(self) -> int:
        return self.sides[-1].files


Measure = Callable[[Sequence[Voiceprint], Sequence[Observation], Pairs], RawScores]


@stored("fused-verifier")
@dataclass(frozen=True, eq=False)
class Fused:
    """The weighted sum of its parts' scores."""

    parts: Mapping[str, Part]

    def weights_for(self, quality: Quality) -> dict[str, float]:
        """The parts that speak for a match between two recordings of this bandwidth."""
        condition = TELEPHONE if quality.narrowband else MICROPHONE
        return {
            name: part.weights[condition] for name, part in self.parts.items() if part.weights[condition] > 0
        }

    def observe(self, features: Features, *, wideband_voiceprints: bool = False) -> Observation:
        """With `wideband_voiceprints`, only what scoring against those needs: not enough to enrol."""
        if features.quality.narrowband:
            conditions = [CROSSED] if wideband_voiceprints else [CROSSED, TELEPHONE]
        else:
            conditions = [MICROPHONE] if wideband_voiceprints else [MICROPHONE, CROSSED, TELEPHONE]
        parts = {
            name: part.verifier.observe(features)
            for name, part in self.parts.items()
            if any(part.weights[condition] for condition in conditions)
        }
        return Observation(features.quality, parts)

    def enroll(self, observations: Sequence[Observation], prior: Voiceprint | None = None) -> Voiceprint:
        everything = self._extend(prior.sides[-1] if prior else None, observations)
        if not everything.quality.narrowband:
            return Voiceprint((everything,))
        wide = prior.sides[0] if prior and not prior.sides[0].quality.narrowband else None
        if new := [item for item in observations if not item.quality.narrowband]:
            wide = self._extend(wide, new)
        return Voiceprint((wide, everything) if wide else (everything,))

    def score(
        self, voiceprints: Sequence[Voiceprint], observations: Sequence[Observation], pairs: Pairs
    ) -> Scores:
        return self.measure(voiceprints, observations, pairs).raw

    def measure(
        self, voiceprints: Sequence[Voiceprint], observations: Sequence[Observation], pairs: Pairs
    ) -> RawScores:
        """`score`, with the quality that calibration needs."""
        models, tests = Batch.of(voiceprints), Batch.of(observations)
        sides, choice = models.derive("sides", lambda: _flatten(models))
        enrolled, tested = sides.column("quality"), tests.column("quality")
        test = pairs[:, 1]
        side = choice[pairs[:, 0], tested.stack("narrowband")[test].astype(np.intp)]
        seconds, snr_db, narrowband = (
            np.column_stack([enrolled.stack(name)[side], tested.stack(name)[test]])
            for name in ("seconds", "snr_db", "narrowband")
        )
        scores = RawScores(-sides.stack("shift")[side], seconds, snr_db, narrowband > 0, np.zeros(len(pairs)))
        for name, part in self.parts.items():
            weights = np.array(part.weights)[scores.conditions]
            if len(at := np.flatnonzero(weights)):
                (prints, row), (observed, column) = having(sides, name), having(tests, name)
                own = part.verifier.score(
                    prints, observed, np.column_stack([row[side[at]], column[test[at]]])
                )
                scores.raw[at] += weights[at] * (
                    own if part.ceiling is None else np.minimum(own, part.ceiling)
                )
        return scores

    def _extend(self, side: Side | None, observations: Sequence[Observation]) -> Side:
        sources: list[Side | Observation] = [side, *observations] if side else [*observations]
        parts = {
            name: part.verifier.enroll([item.parts[name] for item in observations], side and side.parts[name])
            for name, part in self.parts.items()
            if all(name in source.parts for source in sources)
        }
        files = len(observations) + (side.files if side else 0)
        return Side(total(source.quality for source in sources), files, parts, side.shift if side else 0.0)


def _flatten(voiceprints: Sequence[Voiceprint]) -> tuple[Batch[Side], Indices]:
    """All sides, and for each voiceprint the one for a wideband and a telephone test (M, 2)."""
    counts = np.array([len(voiceprint.sides) for voiceprint in voiceprints])
    ends = counts.cumsum()
    return Batch(s for voiceprint in voiceprints for s in voiceprint.sides), np.c_[ends - counts, ends - 1]


def having(items: Batch[Any], name: str) -> tuple[Batch[Any], Indices]:
    """The items' parts of this name, and where each item's stands among them."""

    def build() -> tuple[Batch[Any], Indices]:
        has = [name in item.parts for item in items]
        places = np.where(has, np.cumsum(has) - 1, len(has))  # out of range, never a neighbour's
        return Batch(item.parts[name] for item in items if name in item.parts), places

    found: tuple[Batch[Any], Indices] = items.derive(("having", name), build)
    return found


def measure_in_blocks(
    measure: Measure,
    voiceprints: Sequence[Voiceprint],
    observations: Sequence[Observation],
    pairs: Pairs,
    map: Map,
) -> RawScores:
    """`measure(voiceprints, observations, pairs)` for a long list, through a `map`."""
    numbers = pairs[:, 1] // _TESTS_AT_ONCE
    blocks = ((number * _TESTS_AT_ONCE, at) for number, at in groups(numbers))
    work = ((observations[first : first + _TESTS_AT_ONCE], pairs[at] - [0, first]) for first, at in blocks)
    measured = list(map(partial(_measure_block, measure, Batch.of(voiceprints)), work))
    return RawScores.joined(measured, np.argsort(numbers, kind="stable"))


def _measure_block(
    measure: Measure, voiceprints: Batch[Voiceprint], block: tuple[Sequence[Observation], Pairs]
) -> RawScores:
    return measure(voiceprints, *block)
