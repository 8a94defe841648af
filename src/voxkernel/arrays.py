"""Shape aliases. T is frames, D features, N trials; time is always the first axis."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]  # (n,), one channel, full scale is 1
Frames: TypeAlias = NDArray[np.float32]  # (T, D), a row every 10 ms
Vector: TypeAlias = NDArray[np.float32]  # (D,), one utterance
Vectors: TypeAlias = NDArray[np.float32]  # (utterances, D)
Floats: TypeAlias = NDArray[np.floating[Any]]  # any precision; the docstring gives the shape
Doubles: TypeAlias = NDArray[np.float64]  # sums and parameters
Scores: TypeAlias = NDArray[np.float64]  # (N,); higher means "same speaker"
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Pairs: TypeAlias = NDArray[np.intp]  # (N, 2): a voiceprint's index, then an observation's

# The builtin `map`, or a pool's: results come in order. Functions and items must be picklable.
Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
