import numpy as np
import pytest

from voxkernel import archive
from voxkernel.models.rounding import Rounded, rounded

MAX_1960 = {1: 0.3634, 2: 0.1175, 3: 0.03454, 4: 0.009497, 5: 0.002499}  # least squared error on a Gaussian


@pytest.mark.parametrize("bits", MAX_1960)
def test_the_error_is_near_the_least_possible_whatever_the_columns_scales(rng, bits):
    scales = 10 ** rng.uniform(-3, 3, 1001)
    standard = rng.normal(size=(200, 1001))
    data = archive.pack(rounded((standard * scales).astype(np.float32), bits))
    found = archive.unpack(data, Rounded, source="test").rows / scales
    cosines = (
        (found * standard).sum(axis=1) / np.linalg.norm(found, axis=1) / np.linalg.norm(standard, axis=1)
    )
    assert np.mean(1 - cosines**2) == pytest.approx(MAX_1960[bits], rel=0.06)
    assert len(data) < standard.size * bits / 8 + 8000


def test_rows_keep_their_lengths_and_zeros_stay_near_zero(rng):
    rows = (rng.standard_t(3, (20, 300)) * np.arange(20)[:, None] * (np.arange(300) > 0)).astype(np.float32)
    found = rounded(rows, 8).rows
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.linalg.norm(rows, axis=1), rtol=1e-5)
    assert np.abs(found[:, 0]).max() < 1e-20
    assert np.linalg.norm(found - rows) < 0.02 * np.linalg.norm(rows)
