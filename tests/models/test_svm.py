import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from voxkernel.errors import CorpusTooSmall
from voxkernel.models import svm
from voxkernel.models.svm import fold, solve


def vectors(rng, count, size, centre=0.0):
    return (rng.normal(centre, 1, (count, size)) / np.sqrt(size)).astype(np.float32)


def libsvm(own, background, tests, **options):
    labels = np.arange(len(own) + len(background)) < len(own)
    return SVC(tol=1e-6, **options).fit(np.vstack([own, background]), labels).decision_function(tests)


@pytest.mark.parametrize(
    ("targets", "size", "c"), [(1, 30, 1.0), (5, 30, 100.0), (3, 700, 10.0), (1, 700, 0.1)]
)
def test_a_folded_model_gives_libsvms_decision_values(monkeypatch, rng, targets, size, c):
    monkeypatch.setattr(svm, "GROWTH", 4)  # so that the working set must grow
    own, background, tests = (
        vectors(rng, targets, size, 0.5),
        vectors(rng, 900, size),
        vectors(rng, 50, size, 0.2),
    )
    solution = solve(background @ background.T, own @ background.T, own @ own.T, c)
    expected = libsvm(own, background, tests, kernel="linear", C=c)
    assert_allclose(tests @ fold(solution, own, background) + solution.bias, expected, atol=2e-3)
    assert np.count_nonzero(solution.background) > 4


def test_a_non_linear_kernel_with_rows_left_out(rng):
    background, tests = vectors(rng, 800, 20), vectors(rng, 50, 20)
    gram, mine = rbf_kernel(background, gamma=0.5), np.array([3, 400, 799])
    own, rest, bias = solve(gram, gram[mine], gram[np.ix_(mine, mine)], 10.0, leave_out=mine)
    kernel = rbf_kernel(tests, background, gamma=0.5)
    expected = libsvm(background[mine], np.delete(background, mine, axis=0), tests, gamma=0.5, C=10.0)
    assert_allclose(kernel[:, mine] @ own + kernel @ rest + bias, expected, atol=2e-3)
    assert not rest[mine].any()


def test_the_background_matrix_is_not_copied(rng):
    own, background = vectors(rng, 1, 50, 1.0), vectors(rng, 3000, 50)
    gram = background @ background.T
    tracemalloc.start()
    solve(gram, own @ background.T, own @ own.T, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < gram.nbytes / 3


def test_an_empty_background_is_refused():
    with pytest.raises(CorpusTooSmall, match="other speakers"):
        solve(np.eye(2), np.ones((1, 2)), np.eye(1), 1.0, leave_out=np.ones(2, bool))
