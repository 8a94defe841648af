import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from voxkernel.kernels.dtw import DtwKernel, Polynomial, Rbf


def warped_shapes(rng, count):
    """Three classes that pass through the same points in different orders, each at its own uneven pace."""
    points, labels = rng.standard_normal((4, 3)), np.arange(count) % 3
    orders = [[0, 1, 2, 3], [0, 2, 1, 3], [3, 1, 2, 0]]
    plain = [np.repeat(points[orders[label]], rng.integers(2, 12, 4), axis=0) for label in labels]
    return [frames + 0.2 * rng.standard_normal(frames.shape) for frames in plain], labels


@pytest.mark.parametrize(
    ("frame_kernel", "formula"),
    [
        (Polynomial(1), lambda x, y: (1 + x @ y) / 2),
        (Polynomial(3), lambda x, y: ((1 + x @ y) / 2) ** 3),
        (Rbf(0.7), lambda x, y: np.exp(-0.7 * np.sum((x - y) ** 2))),
    ],
)
def test_between_single_frames_it_is_a_power_of_the_frame_kernel(rng, frame_kernel, formula):
    frames = rng.standard_normal((6, 1, 4))
    kernel = DtwKernel(frame_kernel, offset=0.5, sharpness=2)
    gram = kernel.fit_transform(frames)
    lifted = np.c_[frames[:, 0], np.full(6, 0.5 * np.sqrt((frames**2).sum() / 6))]
    unit = lifted / np.linalg.norm(lifted, axis=1, keepdims=True)
    assert_allclose(gram, [[formula(x, y) ** kernel.power_ for y in unit] for x in unit], atol=1e-4)
    assert np.median(gram[np.triu_indices(6, 1)]) == pytest.approx(np.exp(-2), rel=1e-3)


def test_an_indefinite_gram_matrix_is_mended_for_old_and_new_rows_alike(rng):
    sequences, _ = warped_shapes(rng, 40)
    kernel = DtwKernel(sharpness=0.5)
    gram = kernel.fit_transform(sequences)
    assert kernel.smallest_eigenvalue_ < -1e-3
    assert np.linalg.eigvalsh(gram)[0] > -1e-9
    assert_allclose(gram, gram.T, atol=1e-9)
    assert_allclose(kernel.transform(sequences), gram, atol=1e-4)


def test_it_works_alone_in_a_scikit_learn_search(rng):
    pipeline = make_pipeline(DtwKernel(), SVC(kernel="precomputed"))
    search = GridSearchCV(pipeline, {"dtwkernel__frame_kernel": [Polynomial(2), Rbf()]}, cv=3)
    assert search.fit(*warped_shapes(rng, 18)).cv_results_["mean_test_score"].tolist() == [1, 1]


def test_the_path_shows_where_two_sequences_differ(rng):
    template = rng.standard_normal((12, 3))
    changed = template * np.where(np.arange(12) == 5, -1, 1)[:, None]
    steps = DtwKernel().fit([template]).path_distances(changed, 0)
    assert steps.argmax() in (5, 6) and not steps[:4].any() and not steps[-4:].any()


def test_identical_sequences_give_a_finite_kernel():
    assert_allclose(DtwKernel().fit_transform([np.zeros((3, 2))] * 2), 1, atol=1e-4)
