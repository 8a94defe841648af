import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import pairwise

from voxkernel.kernels.vectors import Polynomial, Rbf, onto_sphere

rows = arrays(np.float64, st.tuples(st.integers(1, 6), st.just(4)), elements=st.floats(-5, 5))


@given(rows, rows, st.floats(0.01, 2))
def test_kernels_match_scikit_learn(a, b, gamma):
    np.testing.assert_allclose(Rbf(gamma=gamma)(a, b), pairwise.rbf_kernel(a, b, gamma), atol=1e-9)
    np.testing.assert_allclose(
        Polynomial(gamma=gamma)(a, b), pairwise.polynomial_kernel(a, b, 3, gamma), atol=1e-9
    )


def test_the_default_rbf_is_one_over_e_at_the_median_distance(rng):
    background = rng.normal(0, 7, (51, 9))
    gram = Rbf().fit(background)(background, background)
    np.testing.assert_allclose(np.median(gram[np.triu_indices(51, 1)]), np.exp(-1))


@given(rows, st.floats(0.1, 10))
def test_spherical_normalisation_has_the_papers_kernel(a, radius):
    lifted, gram = onto_sphere(a, radius), a @ a.T + radius**2
    np.testing.assert_allclose(
        lifted @ lifted.T, gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())), atol=1e-9
    )
