"""The examples that a part is trained on, and ways to sample them."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, Protocol

import numpy as np

from voxkernel.arrays import Indices, Map, Vectors, turns
from voxkernel.embedders.protocol import Embedder, Features, TrainingFrames
from voxkernel.errors import BadRecipe
from voxkernel.frontend.pipeline import FrontEnd

_TOGETHER = 8  # examples of one speaker that a sample takes before it turns to the next
log = logging.getLogger(__name__)


class Example(Features, Protocol):
    """An utterance of a corpus, or a simulated copy of one."""

    @property
    def keys(self) -> Mapping[FrontEnd, str]: ...  # name the content of its frames
    @property
    def speaker(self) -> str: ...
    @property
    def group(self) -> int | None: ...  # of like speakers who share a condition, if it is in one


class Runner(Protocol):
    """Runs training's steps: it spreads work over cores, shows progress and caches results."""

    def map(self, label: str) -> Map: ...
    def remember[R](self, settings: object, data: object, compute: Callable[[], R]) -> R: ...


@dataclass(frozen=True, eq=False)
class TrainingSet:
    examples: Sequence[Example]
    frontend: FrontEnd
    seed: int
    runner: Runner
    name: str  # of the part being trained
    domain: Sequence[Example] = ()  # unlabelled recordings from where the model will be used

    @property
    def speakers(self) -> Indices:
        return np.unique([example.speaker for example in self.examples], return_inverse=True)[1]

    def each[R](self, function: Callable[[Any], R], items: Iterable[Any], label: str) -> Iterable[R]:
        return self.runner.map(f"{self.name}: {label}")(function, items)

    def fit[R](self, settings: object, train: Callable[[TrainingFrames], R], label: str) -> R:
        """What `train` makes of the frames; kept, so that a recipe with equal `settings` reuses it."""
        frames = TrainingFrames(
            [partial(example.frames, self.frontend) for example in self.examples],
            self.speakers,
            np.random.default_rng(self.seed),
            self.runner.map(f"{self.name}: {label}"),
        )
        data = self.seed, frames.speakers.tolist(), [example.keys[self.frontend] for example in self.examples]
        return self.runner.remember(settings, data, partial(train, frames))

    def vectors(self, embedder: Embedder) -> Vectors:
        """Every example's embedding -> (examples, D)."""
        embed = methodcaller("vector", self.frontend, embedder)
        rows = np.empty((len(self.examples), len(embed(self.examples[0]))), np.float32)
        for index, vector in enumerate(self.each(embed, self.examples, "vectors")):
            rows[index] = vector
        return rows

    def spread(self, count: int, what: str) -> Indices:
        """Up to `count` examples, each speaker's first before anybody's second."""
        if len(self.examples) < count:
            log.warning("%s: %d %s asked for, %d available.", self.name, count, what, len(self.examples))
        order = np.random.default_rng(self.seed).permutation(len(self.examples))
        return np.sort(order[np.argsort(turns(self.speakers[order]), kind="stable")[:count]])

    def sample(self, count: int) -> TrainingSet:
        """At most `count` examples, in groups by speaker, so that they still show how one voice varies."""
        if count < 2 * _TOGETHER:
            raise BadRecipe(f"parts.{self.name}.verifier.max_vectors must be at least {2 * _TOGETHER}.")
        rng = np.random.default_rng(self.seed)
        order, speakers = rng.permutation(len(self.examples)), self.speakers
        place = rng.permutation(speakers.max() + 1)[speakers[order]]
        return self.only(np.sort(order[np.lexsort((place, turns(speakers[order]) // _TOGETHER))[:count]]))

    def in_groups(self, count: int) -> TrainingSet:
        """At most `count` of the examples that belong to a group, a whole group at a time."""
        members = sorted(
            (example.group, at) for at, example in enumerate(self.examples) if example.group is not None
        )
        return self.only(at for _, at in members[:count])

    def only(self, chosen: Iterable[int]) -> TrainingSet:
        return replace(self, examples=[self.examples[index] for index in chosen])
