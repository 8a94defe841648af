"""The directions in which vectors vary: overall, and within a speaker."""

import numpy as np

from voxkernel.arrays import Indices, Vectors


def within_speaker(vectors: Vectors, speakers: Indices) -> Vectors:
    """Each vector less its speaker's mean -> (N, D)."""
    residuals = np.empty_like(vectors)
    for speaker in np.unique(speakers):
        own = speakers == speaker
        residuals[own] = vectors[own] - vectors[own].mean(axis=0)
    return residuals


def leading_directions(rows: Vectors, rank: int) -> Vectors:
    """The orthonormal directions of most energy in rows (N, D) -> (rank, D)."""
    from sklearn.utils.extmath import randomized_svd

    if rank == 0:
        return np.zeros((0, rows.shape[1]), np.float32)
    directions = randomized_svd(rows, rank, n_oversamples=20, n_iter=4, random_state=0)[2]
    return np.ascontiguousarray(directions, np.float32)  # as after saving, or products round otherwise


def nuisance_directions(vectors: Vectors, speakers: Indices, rank: int) -> Vectors:
    """NAP's subspace (Solomonoff, Campbell & Boardman 2005) -> (at most rank, D).

    Recordings less speakers bound its rank, and half the dimensions are always left.
    """
    rank = min(rank, len(vectors) - len(np.unique(speakers)), vectors.shape[1] // 2)
    return leading_directions(within_speaker(vectors, speakers), rank)


def remove(vectors: Vectors, directions: Vectors) -> Vectors:
    """v - U(U'v), for one vector or for rows."""
    return vectors - (vectors @ directions.T) @ directions
