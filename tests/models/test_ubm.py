import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

from voxkernel.archive import digest
from voxkernel.errors import CorpusTooSmall
from voxkernel.models.gmm import DiagGmm, accumulate, log_likelihoods
from voxkernel.models.ubm import UbmSettings, fit_gmm, kmeans, maximize, nearest, train_ubm

CENTRES = np.array([[-3.0, 0, 20], [3, 1, 21]])


def utterance(seed, length=200):
    rng = np.random.default_rng(seed)
    return rng.normal(CENTRES[rng.choice(2, length, p=[0.3, 0.7])], [1, 0.5, 2]).astype(np.float32)


def train(utterances, map=map, **settings):
    loaders = [partial(utterance, seed) for seed in range(utterances)]
    return train_ubm(loaders, UbmSettings(**settings), np.random.default_rng(0), map)


def test_training_recovers_a_known_mixture():
    gmm = train(150, components=2)
    order = np.argsort(gmm.means[:, 0])
    assert_allclose(gmm.weights[order], [0.3, 0.7], atol=0.01)
    assert_allclose(gmm.means[order], CENTRES, atol=0.06)
    assert_allclose(np.sqrt(gmm.variances), [[1, 0.5, 2]] * 2, rtol=0.03)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_step_is_scikit_learns_step(rng):
    frames = utterance(0, 3000)
    start = fit_gmm(frames, 6, rng, iterations=0)
    initial = {
        "weights_init": start.weights,
        "means_init": start.means,
        "precisions_init": 1 / start.variances,
    }
    peer = GaussianMixture(6, covariance_type="diag", max_iter=1, **initial).fit(frames.astype(float))
    step = maximize(accumulate(start, frames))
    assert_allclose(step.weights, peer.weights_, atol=1e-4)
    assert_allclose(step.means, peer.means_, atol=2e-3)
    assert_allclose(step.variances, peer.covariances_, rtol=5e-3)


def test_each_iteration_raises_the_likelihood():
    frames = np.concatenate([utterance(seed) for seed in range(30)])
    fits = [log_likelihoods(train(30, components=8, iterations=n), frames).mean() for n in range(4)]
    assert all(later > earlier for earlier, later in pairwise(fits))


def test_the_result_does_not_depend_on_the_map():
    def remote(function, items):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(*pickle.loads(pickle.dumps((function, list(items))))))

    assert digest(train(200, remote, components=4)) == digest(train(200, components=4))


def test_memory_does_not_grow_with_the_corpus():
    def peak(utterances):
        loaders = [partial(utterance, 0, 2000)] * utterances
        tracemalloc.start()
        train_ubm(loaders, UbmSettings(components=8, iterations=1), np.random.default_rng(0))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(400) < 1.5 * peak(40)


def test_the_caps_bound_the_utterances_and_frames_used():
    counts = []

    def spy(function, items):
        results = list(map(function, items))
        counts.extend(result.count.sum() for result in results if not isinstance(result, np.ndarray))
        return results

    train(100, spy, components=2, iterations=1, max_utterances=10)
    train(10, spy, components=2, iterations=1, max_frames=500)
    assert counts == pytest.approx([2000, 500])


def test_a_small_corpus_gets_fewer_components_and_a_warning(caplog):
    assert len(train(1, components=512).weights) == 20
    assert "20 of 512" in caplog.text
    with pytest.raises(CorpusTooSmall):
        train(0)


def test_identical_frames_give_a_usable_mixture(rng):
    frames = np.ones((100, 3), np.float32)
    assert np.isfinite(log_likelihoods(fit_gmm(frames, 4, rng), frames)).all()


def test_a_starved_component_is_put_back_to_work():
    frames = utterance(0, 2000)
    gmm = DiagGmm(np.full(2, 0.5), np.array([[0.0, 0, 20], [99, 99, 99]]), np.full((2, 3), 4.0))
    for _ in range(30):
        gmm = maximize(accumulate(gmm, frames))
    assert_allclose(np.sort(gmm.weights), [0.3, 0.7], atol=0.03)


def test_kmeans_ends_at_the_means_of_its_nearest_frames(rng):
    frames = utterance(0, 2500)
    centres = kmeans(frames, 3, rng, iterations=100)
    labels = nearest(frames, centres)
    assert_array_equal(labels, cdist(frames, centres).argmin(axis=1))
    assert_allclose(centres, [frames[labels == i].mean(axis=0) for i in range(3)], atol=1e-3)
    assert len(kmeans(frames[:2], 5, rng)) == 2
