"""Shape aliases, and grouping by label. T is frames, D features, N trials; time is always the first axis."""

import operator
from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Samples = NDArray[np.float32]  # (n,), one channel, full scale is 1
type Frames = NDArray[np.float32]  # (T, D), a row every 10 ms
type Vector = NDArray[np.float32]  # (D,), one utterance
type Vectors = NDArray[np.float32]  # (utterances, D)
type Floats = NDArray[np.floating[Any]]  # any precision; the docstring gives the shape
type Doubles = NDArray[np.float64]  # sums and parameters
type Scores = NDArray[np.float64]  # (N,); higher means "same speaker"
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Pairs = NDArray[np.intp]  # (N, 2): a voiceprint's index, then an observation's

# The builtin `map`, or a pool's: results come in order. Functions and items must be picklable.
type Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def total[Item](items: Iterable[Item]) -> Item:
    """The items joined by `+`."""
    return reduce(operator.add, items)


def groups(indices: Indices) -> Iterable[tuple[int, Indices]]:
    """Each distinct value, with the positions at which it stands."""
    order = np.argsort(indices, kind="stable")
    values, starts = np.unique(indices[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=False)


def turns(labels: Indices) -> Indices:
    """How many times each label has come before its position."""
    order = np.argsort(labels, kind="stable")
    before = np.empty_like(order)
    before[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return before


def numbered(labels: Iterable[Hashable]) -> Indices:
    """A number for each label, from 0 in the order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], np.intp)
