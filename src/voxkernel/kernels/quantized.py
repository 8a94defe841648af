"""The linear kernel on rows that are kept in a byte an entry."""

import numba
import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Pairs, Scores, Vectors


@numba.njit(cache=True, nogil=True, fastmath=True)
def paired_products(codes: NDArray[np.int8], vectors: Vectors, pairs: Pairs) -> Scores:
    """`codes[i] @ vectors[j]` for each pair. BLAS would need floats, and read four times as much."""
    products = np.empty(len(pairs))
    for trial in range(len(pairs)):
        row, vector, product = codes[pairs[trial, 0]], vectors[pairs[trial, 1]], np.float32(0)
        for at in range(len(row)):
            product += np.float32(row[at]) * vector[at]
        products[trial] = product
    return products
