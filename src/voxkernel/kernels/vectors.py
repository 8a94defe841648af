"""Kernels between vectors. Each is also a callable `kernel=` for scikit-learn's SVC."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats

_SAMPLE = 500  # background rows that are enough to set a kernel's scale


class Kernel(Protocol):
    """A recipe's `kernel` table: a frozen dataclass whose `@stored` tag is the table's `kind`."""

    def fit(self, background: Floats) -> Kernel:
        """This kernel, with whatever was left unset taken from background rows (N, D)."""

    def __call__(self, a: Floats, b: Floats) -> Floats:
        """The kernel between rows (A, D) and rows (B, D) -> (A, B)."""


@stored("linear")
@dataclass(frozen=True)
class Linear:
    """a.b. Between supervectors this is the KL kernel of Campbell, Sturim & Reynolds (2006)."""

    def fit(self, background: Floats) -> Linear:
        return self

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return a @ b.T


@stored("polynomial")
@dataclass(frozen=True, kw_only=True)
class Polynomial:
    """(1 + gamma a.b)^degree; gamma defaults to one over the mean squared length."""

    degree: int = 3
    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.degree < 1 or (self.gamma is not None and self.gamma <= 0):
            raise ValueError("degree and gamma must be positive")

    def fit(self, background: Floats) -> Polynomial:
        return replace(self, gamma=self.gamma or 1 / float(_squares(background).mean()))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return (1 + (self.gamma or 1 / a.shape[1]) * (a @ b.T)) ** self.degree


@stored("rbf")
@dataclass(frozen=True, kw_only=True)
class Rbf:
    """exp(-gamma |a - b|^2); gamma defaults to `sharpness` over the median squared distance.

    Between supervectors this is the non-linear KL kernel of Dehak & Chollet (2006).
    """

    gamma: float | None = None
    sharpness: float = 1.0

    def __post_init__(self) -> None:
        if self.sharpness <= 0 or (self.gamma is not None and self.gamma <= 0):
            raise ValueError("gamma and sharpness must be positive")

    def fit(self, background: Floats) -> Rbf:
        sample = background[:: 1 + len(background) // _SAMPLE]
        distances = _squared_distances(sample, sample)[np.triu_indices(len(sample), 1)]
        return replace(self, gamma=self.gamma or self.sharpness / float(np.median(distances)))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(np.exp(-(self.gamma or self.sharpness / a.shape[1]) * _squared_distances(a, b)))


def onto_sphere(vectors: Floats, radius: float) -> Floats:
    """Spherical normalisation (Wan & Renals 2005): v -> (v, d) / |(v, d)|, rows (N, D) -> (N, D + 1)."""
    lifted = np.column_stack([vectors, np.full(len(vectors), radius, vectors.dtype)])
    lifted /= np.sqrt(_squares(lifted))[:, None]
    return lifted


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("nd,nd->n", rows, rows))


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return np.maximum(_squares(a)[:, None] + _squares(b) - 2 * (a @ b.T), 0)
