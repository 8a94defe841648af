"""The linear kernel on rows that are kept in a byte an entry."""

import numba
import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Floats, Pairs, Scores


@numba.njit(cache=True, nogil=True, fastmath=True)
def paired_products(codes: NDArray[np.int8], vectors: Floats, pairs: Pairs) -> Scores:
    """`codes[i] @ vectors[j]` for each pair, in the vectors' precision. BLAS would read wider rows."""
    products = np.empty(len(pairs))
    for trial in range(len(pairs)):
        row, vector, product = codes[pairs[trial, 0]], vectors[pairs[trial, 1]], vectors.dtype.type(0)
        for at in range(len(row)):
            product += vectors.dtype.type(row[at]) * vector[at]
        products[trial] = product
    return products
