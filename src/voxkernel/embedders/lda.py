"""Linear discriminant analysis as a projection: the directions that best tell speakers apart."""

from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Indices, Vectors
from voxkernel.embedders.projection import Whitening
from voxkernel.models.nap import leading_directions
from voxkernel.models.plda import Scatter, discriminant_directions

MOST_DIMENSIONS = 600  # in which full covariances are estimated


def principal_basis(vectors: Vectors) -> Vectors:
    """Orthonormal rows (K, D) for vectors (N, D): every axis or, if D is large, the principal ones."""
    most = min(MOST_DIMENSIONS, len(vectors) - 1)
    if vectors.shape[1] <= most:
        return np.eye(vectors.shape[1], dtype=np.float32)
    return leading_directions(vectors - vectors.mean(axis=0), most)


@stored("lda")
@dataclass(frozen=True, kw_only=True)
class LdaSettings:
    """Centre, keep Fisher's best `dimensions`, and scale to unit length."""

    dimensions: int = 150  # one fewer than the speakers, at most
    shrinkage: float = 0.1  # of the variation within speakers, toward a round covariance

    def __post_init__(self) -> None:
        if self.dimensions < 1 or not 0 <= self.shrinkage <= 1:
            raise ValueError("dimensions must be at least 1, and shrinkage from 0 to 1")

    def train(self, vectors: Vectors, speakers: Indices) -> Whitening:
        mean, basis = vectors.mean(axis=0), principal_basis(vectors)
        scatter = Scatter.of((vectors - mean) @ basis.T, speakers)
        kept = min(self.dimensions, len(scatter.counts) - 1)
        matrix = (discriminant_directions(scatter, self.shrinkage)[:kept] @ basis).T
        return Whitening(mean, np.ascontiguousarray(matrix / np.abs(matrix).max(), np.float16))
