"""Several verifiers as one, weighted by whether each side came through a telephone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Indices, Pairs, Scores
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.quality import Quality
from voxkernel.verifiers.protocol import Batch, Features, Verifier, total

MICROPHONE, CROSSED, TELEPHONE = range(3)  # a trial's condition is its number of telephone sides


@stored("part")
@dataclass(frozen=True, eq=False)
class Part:
    frontend: FrontEnd
    verifier: Verifier[Any, Any]
    weights: tuple[float, float, float]  # by condition

    @property
    def hears_telephone(self) -> bool:
        return bool(self.weights[CROSSED] or self.weights[TELEPHONE])


@stored("observation")
@dataclass(frozen=True, eq=False)
class Observation:
    """A recording, reduced once to what each part needs."""

    quality: Quality
    parts: Mapping[str, Any]
    source: str = "audio"

    def __add__(self, other: "Observation") -> "Observation":
        parts = {name: part + other.parts[name] for name, part in self.parts.items() if name in other.parts}
        return Observation(self.quality + other.quality, parts, self.source)


@dataclass(frozen=True, eq=False)
class _OnDemand(Mapping[str, Any]):
    makers: Mapping[str, Callable[[], Any]]

    def __getitem__(self, name: str) -> Any:
        return self.makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self.makers

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)


@stored("voiceprint-side")
@dataclass(frozen=True, eq=False)
class Side:
    quality: Quality
    files: int
    parts: Mapping[str, Any]
    shift: float = 0.0  # what adaptation has added to strangers' scores, and is taken off every score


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


@stored("fused-verifier")
@dataclass(frozen=True, eq=False)
class Fused:
    parts: Mapping[str, Part]

    def weights_for(self, quality: Quality) -> dict[str, float]:
        """The parts that speak for a match between two recordings of this bandwidth."""
        condition = TELEPHONE if quality.narrowband else MICROPHONE
        return {
            name: part.weights[condition] for name, part in self.parts.items() if part.weights[condition] > 0
        }

    def observe(self, features: Features, *, lazily: bool = False) -> Observation:
        """`lazily` keeps the features and makes each part when it is read: one decision needs few."""
        parts = _OnDemand(
            {
                name: cache(partial(part.verifier.observe, features))
                for name, part in self.parts.items()
                if part.hears_telephone or not features.quality.narrowband
            }
        )
        return Observation(features.quality, parts if lazily else dict(parts))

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
        return self.measure(voiceprints, observations, pairs)[0]

    def measure(
        self, voiceprints: Sequence[Voiceprint], observations: Sequence[Observation], pairs: Pairs
    ) -> tuple[Scores, Doubles]:
        """Raw scores (N,), and the measures (N, 6) that calibration takes."""
        models, tests = Batch.of(voiceprints), Batch.of(observations)
        sides, choice = models.derive("sides", lambda: _flatten(models))
        test_measures = _measures(tests)[pairs[:, 1]]
        chosen = choice[pairs[:, 0], test_measures[:, 2].astype(np.intp)]
        measures = np.hstack([_measures(sides)[chosen], test_measures])
        condition, scores = conditions(measures), -sides.stack("shift")[chosen]
        for name, part in self.parts.items():
            weights = np.array(part.weights)[condition]
            if len(at := np.flatnonzero(weights)):
                (prints, row), (observed, column) = _having(sides, name), _having(tests, name)
                own_pairs = np.column_stack([row[chosen[at]], column[pairs[at, 1]]])
                scores[at] += weights[at] * part.verifier.score(prints, observed, own_pairs)
        return scores, measures

    def sketch(self, voiceprint: Voiceprint) -> Voiceprint:
        """A smaller voiceprint that scores nearly alike, to search a crowd with. It cannot be extended."""

        def sketched(name: str, part: object) -> object:
            shrink = getattr(self.parts[name].verifier, "sketch", None)
            return shrink(part) if shrink else part

        return Voiceprint(
            tuple(
                replace(side, parts={name: sketched(name, part) for name, part in side.parts.items()})
                for side in voiceprint.sides
            )
        )

    def _extend(self, side: Side | None, observations: Sequence[Observation]) -> Side:
        sources: list[Side | Observation] = [side, *observations] if side else [*observations]
        parts = {
            name: part.verifier.enroll([item.parts[name] for item in observations], side and side.parts[name])
            for name, part in self.parts.items()
            if all(name in source.parts for source in sources)
        }
        files = len(observations) + (side.files if side else 0)
        return Side(total(source.quality for source in sources), files, parts, side.shift if side else 0.0)


def conditions(measures: Doubles) -> Indices:
    return (measures[:, 2] + measures[:, 5]).astype(np.intp)


def _flatten(voiceprints: Sequence[Voiceprint]) -> tuple[Batch[Side], Indices]:
    """All sides, and for each voiceprint the one for a wideband and a telephone test (M, 2)."""
    counts = np.array([len(voiceprint.sides) for voiceprint in voiceprints])
    ends = counts.cumsum()
    return Batch(s for voiceprint in voiceprints for s in voiceprint.sides), np.c_[ends - counts, ends - 1]


def _measures(items: Batch[Any]) -> Doubles:
    qualities = items.column("quality")
    rows: Doubles = items.derive(
        "measures", lambda: np.column_stack([qualities.stack(n) for n in ("seconds", "snr_db", "narrowband")])
    )
    return rows


def _having(items: Batch[Any], name: str) -> tuple[Batch[Any], Indices]:
    """The items' parts of this name, and where each item's stands among them."""

    def build() -> tuple[Batch[Any], Indices]:
        has = [name in item.parts for item in items]
        places = np.where(has, np.cumsum(has) - 1, len(has))  # out of range, never a neighbour's
        return Batch(item.parts[name] for item in items if name in item.parts), places

    found: tuple[Batch[Any], Indices] = items.derive(("having", name), build)
    return found
