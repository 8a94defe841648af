"""A kernel between sequences of any length, after Wan & Carmichael (2005), as a scikit-learn transformer.

Frames go onto a unit sphere, and sequences are aligned by the distance between frames in the space that a
frame kernel induces. The mean distance D on the best path is a chord of that space's unit sphere, so
1 - D^2 / 2 is the cosine of an angle, and the kernel is a power of that cosine. Unlike the paper's,
the path adds chords and not angles, which saves an arc cosine for every pair of frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxkernel.arrays import Doubles, Frames
from voxkernel.models.dtw import TemplateBank, align


@dataclass(frozen=True)
class Polynomial:
    """The frame kernel ((1 + x.y) / 2) ** degree."""

    degree: int = 1

    def __post_init__(self) -> None:
        if self.degree < 1:
            raise ValueError(f"degree must be 1 or more, not {self.degree}")

    def __call__(self, squared: NDArray[np.float32]) -> None:
        """Turn |x - y|^2 between unit vectors into 2 - 2 k(x, y), in place."""
        if self.degree == 1:
            squared *= 0.5
            return
        squared *= -0.25
        squared += 1
        squared **= self.degree
        squared *= -2
        squared += 2


@dataclass(frozen=True)
class Rbf:
    """The frame kernel exp(-gamma |x - y|^2)."""

    gamma: float = 0.25

    def __post_init__(self) -> None:
        if not self.gamma > 0:
            raise ValueError(f"gamma must be above 0, not {self.gamma}")

    def __call__(self, squared: NDArray[np.float32]) -> None:
        """Turn |x - y|^2 into 2 - 2 k(x, y), in place."""
        squared *= -self.gamma
        np.exp(squared, out=squared)
        squared *= -2
        squared += 2


class DtwKernel:
    """Turns a list of (frames, features) arrays into kernel rows against the sequences it was fitted on.

    Put it before `SVC(kernel="precomputed")` in a pipeline. Features should be centred and of like scale.

    `offset` is the constant that each frame gains before it is scaled to length 1, as a share of the
    fitted frames' typical length. `sharpness` sets the cosine's power: the kernel is exp(-sharpness) at
    the median distance between fitted sequences.

    DTW is no metric, so the Gram matrix may be indefinite (see `smallest_eigenvalue_`). Every row, fitted
    or new, is projected off the negative eigenvectors: the SVM gets a convex problem, and new sequences
    are treated as the fitted ones were.
    """

    def __init__(
        self,
        frame_kernel: Polynomial | Rbf = Polynomial(),
        *,
        offset: float = 0.4,
        sharpness: float = 3.0,
    ) -> None:
        self.frame_kernel, self.offset, self.sharpness = frame_kernel, offset, sharpness

    def fit(self, sequences: Sequence[ArrayLike], labels: Any = None) -> Self:
        if not (self.offset > 0 and self.sharpness > 0 and len(sequences)):
            raise ValueError("offset and sharpness must be above 0, and there must be sequences to fit")
        self.offset_ = self.offset * (np.sqrt(np.square(np.vstack(sequences)).sum(axis=1).mean()) or 1.0)
        self.bank_ = TemplateBank([self._on_sphere(frames) for frames in sequences], self.frame_kernel)
        self.distances_ = self.bank_.pairwise()
        apart = self.distances_[self.distances_ > 0.01]
        self.power_ = -self.sharpness / np.log(np.median(_cosine(apart))) if len(apart) else self.sharpness
        values, vectors = np.linalg.eigh(_cosine(self.distances_) ** self.power_)
        self.smallest_eigenvalue_, self.negative_ = float(values[0]), vectors[:, values < 0]
        return self

    def fit_transform(self, sequences: Sequence[ArrayLike], labels: Any = None) -> Doubles:
        """The positive semi-definite Gram matrix (N, N)."""
        return self.fit(sequences).from_distances(self.distances_)

    def transform(self, sequences: Sequence[ArrayLike]) -> Doubles:
        """Kernel rows (M, N)."""
        return self.from_distances(self.distances(sequences))

    def distances(self, sequences: Sequence[ArrayLike]) -> Doubles:
        """DTW distances to the fitted sequences (M, N), from 0 to the root of 2."""
        if not hasattr(self, "bank_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This DtwKernel is not fitted yet. Call fit first.")
        return np.array([self.bank_.distances(self._on_sphere(frames)) for frames in sequences])

    def path_distances(self, sequence: ArrayLike, index: int) -> Doubles:
        """The distance between frames at each step (P,) of the best path to fitted sequence `index`."""
        frames, template = self._on_sphere(sequence), self.bank_.templates[index]
        path = align(frames, template, self.frame_kernel)[1]
        squared = np.square(frames[path[:, 0]] - template[path[:, 1]]).sum(axis=1)
        self.frame_kernel(squared)
        return np.asarray(np.sqrt(np.maximum(squared, 0)), np.float64)

    def from_distances(self, distances: Doubles) -> Doubles:
        """The kernel rows for `distances`."""
        rows = _cosine(distances) ** self.power_
        return np.asarray(rows - rows @ self.negative_ @ self.negative_.T)

    # scikit-learn's protocol, without its base class: importing that would double the time of a command.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"frame_kernel": self.frame_kernel, "offset": self.offset, "sharpness": self.sharpness}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - self.get_params().keys():
            raise ValueError(f"DtwKernel has no parameter {min(unknown)!r}")
        vars(self).update(parameters)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=TransformerTags()
        )

    def _on_sphere(self, frames: ArrayLike) -> Frames:
        lifted = np.insert(np.asarray(frames, np.float32), 0, self.offset_, axis=1)
        return np.asarray(lifted / np.linalg.norm(lifted, axis=1, keepdims=True))


def _cosine(chords: Doubles) -> Doubles:
    return np.maximum(1 - chords**2 / 2, 1e-12)
