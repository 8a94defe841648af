"""What a verifier is: it observes speech, enrols voiceprints, and scores one against the other."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from voxkernel.arrays import Doubles, Floats, Pairs, Scores, groups
from voxkernel.embedders.protocol import Features
from voxkernel.embedders.training_set import TrainingSet

ONE_PAIR = np.zeros((1, 2), np.intp)  # the trial list of one voiceprint and one observation

_MODELS_AT_ONCE = 512
_CELLS_AT_ONCE = 1 << 23


class Verifier[Observation, Voiceprint](Protocol):
    """Observations add with `+`. To adapt, they and voiceprints also need `+`, and `*` by a weight."""

    def observe(self, features: Features) -> Observation: ...
    def enroll(self, observations: Sequence[Observation], prior: Voiceprint | None = None) -> Voiceprint: ...
    def score(
        self, voiceprints: Sequence[Voiceprint], observations: Sequence[Observation], pairs: Pairs
    ) -> Scores: ...


class Batch[T](tuple[T, ...]):
    """A tuple that remembers what was stacked from it, so a cohort or gallery is stacked once."""

    @classmethod
    def of(cls, items: Iterable[T]) -> Batch[T]:
        return items if isinstance(items, Batch) else cls(items)

    def derive(self, key: object, build: Callable[[], Any]) -> Any:
        """`build()`, computed once for each key."""
        if key not in self.__dict__.setdefault("memo", {}):
            self.__dict__["memo"][key] = build()
        return self.__dict__["memo"][key]

    def column(self, name: str) -> Batch[Any]:
        """Every item's attribute `name`."""
        column: Batch[Any] = self.derive(("column", name), lambda: Batch(getattr(x, name) for x in self))
        return column

    def stack(self, name: str) -> Doubles:
        """Every item's attribute `name` as rows. Doubles keep a score the same in any batch."""
        rows: Doubles = self.derive(
            ("stack", name), lambda: np.array([getattr(x, name) for x in self], dtype=np.float64)
        )
        return rows


def each_with_one(count: int, observation: int = 0) -> Pairs:
    """The trials of `count` voiceprints with a single observation."""
    return np.column_stack([np.arange(count), np.full(count, observation, np.intp)])


def score_all[Observation, Voiceprint](
    verifier: Verifier[Observation, Voiceprint],
    voiceprints: Sequence[Voiceprint],
    observations: Sequence[Observation],
) -> Doubles:
    """Every voiceprint against every observation -> (voiceprints, observations)."""
    shape = len(voiceprints), len(observations)
    return verifier.score(voiceprints, observations, np.indices(shape).reshape(2, -1).T).reshape(shape)


def gather(product: Callable[[Any, Any], Floats], left: Floats, right: Floats, pairs: Pairs) -> Scores:
    """The entries `pairs` of the matrix `product(left, right)`, which is made in blocks if large."""
    if len(left) * len(right) <= _CELLS_AT_ONCE:
        return np.asarray(product(left, right)[pairs[:, 0], pairs[:, 1]], dtype=np.float64)
    scores = np.empty(len(pairs))
    for block, at in groups(pairs[:, 0] // _MODELS_AT_ONCE):
        first = block * _MODELS_AT_ONCE
        needed, columns = np.unique(pairs[at, 1], return_inverse=True)
        matrix = product(left[first : first + _MODELS_AT_ONCE], right[needed])
        scores[at] = matrix[pairs[at, 0] - first, columns]
    return scores


class VerifierSettings(Protocol):
    """A recipe's `verifier` table: a frozen dataclass whose `@stored` tag is the table's `kind`."""

    def train(self, data: TrainingSet) -> Verifier[Any, Any]: ...
