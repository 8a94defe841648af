from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import multivariate_normal, norm

from voxkernel.arrays import numbered
from voxkernel.diarization import clustering
from voxkernel.diarization.space import TalkerSpace
from voxkernel.diarization.spans import spans_of
from voxkernel.diarization.tracks import ROW_FRAMES
from voxkernel.system import sequential

SPACE = TalkerSpace(False, np.eye(20), np.linspace(0.2, 2, 20))
seeds = st.integers(0, 2**16).map(np.random.default_rng)


def test_the_evidence_is_the_gaussian_marginal_likelihood(rng):
    rows = rng.normal(size=(5, 20))
    together = sum(
        multivariate_normal(np.zeros(5), np.eye(5) + variance).logpdf(column)
        for variance, column in zip(SPACE.variances, rows.T, strict=True)
    )
    found = SPACE.evidence(np.array([5.0]), rows.sum(axis=0, keepdims=True))
    assert found[0] == pytest.approx(together - norm.logpdf(rows).sum())


@given(seeds)
def test_the_cutting_is_the_best_of_all(rng):
    rows, costs = rng.normal(size=(7, 20)) * 2, rng.uniform(0, 8, 7)

    def worth(edges):
        sums = np.add.reduceat(rows, edges[:-1])
        return SPACE.evidence(np.diff(edges), sums).sum() - costs[edges[:-1]].sum()

    every = (np.array([0, *inner, 7]) for count in range(7) for inner in combinations(range(1, 7), count))
    assert worth(clustering.cut(SPACE, rows, costs)) == pytest.approx(max(map(worth, every)))


@given(seeds)
def test_viterbi_finds_the_best_of_all_paths(rng):
    scores, costs = rng.normal(size=(5, 3)), rng.uniform(0, 2, 5)

    def worth(path):
        return scores[np.arange(5), path].sum() - costs[1:][np.diff(path) != 0].sum()

    best = max(worth(np.array(path)) for path in product(range(3), repeat=5))
    assert worth(clustering.best_talkers(scores, costs)) == pytest.approx(best)


@given(seeds)
def test_agglomeration_matches_scipy(rng):
    points = rng.normal(size=(12, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)

    def join(kept, gone):
        distances[kept] = distances[:, kept] = np.maximum(distances[kept], distances[gone])

    ours = clustering.agglomerate(12, lambda one: -distances[one], join, -1.5)
    assert ours.tolist() == numbered(fcluster(linkage(points, "complete"), 1.5, "distance")).tolist()


def conversation(rng, talkers, turns):
    voices = rng.normal(size=(talkers, 20)) * np.sqrt(SPACE.variances)
    truth = np.repeat(np.arange(turns) % talkers, rng.integers(10, 40, turns))
    return voices[truth] + rng.normal(size=(len(truth), 20)) + 5, truth


@pytest.mark.parametrize(("talkers", "turns"), [(1, 30), (2, 6), (5, 30), (4, 330)])
def test_talkers_that_follow_the_model_are_found(rng, talkers, turns):
    rows, truth = conversation(rng, talkers, turns)
    labels = clustering.label_rows(SPACE, rows, np.zeros(len(rows), int))
    assert labels.max() + 1 == talkers and np.mean(labels == truth) > 0.97


def test_a_known_count_is_kept_to(rng):
    rows, _ = conversation(rng, 5, 30)
    assert clustering.label_rows(SPACE, rows, np.zeros(len(rows), int), count=2).max() == 1


@given(seeds, st.integers(1, 30))
def test_spans_cover_the_speech_in_order(rng, rows):
    frames = np.cumsum(rng.choice([1, 12, 150], rows * ROW_FRAMES, p=[0.95, 0.04, 0.01]))
    spans = spans_of(frames.reshape(rows, -1), rng.integers(3, size=rows), frames[-1] + 1)
    assert all(one.start < one.stop <= other.start for one, other in pairwise(spans))
    assert all(any(span.start <= frame < span.stop for span in spans) for frame in frames)
    assert spans[0].start >= 0 and spans[-1].stop <= frames[-1] + 1


@pytest.mark.parametrize("far", [0.01, 0.001])
def test_the_looks_together_keep_the_rate(far):
    """Even for scores that wander as freely as a random walk's mean. A stranger's wander less."""
    times = np.array([*sequential.LOOKS, sequential.LAST_LOOK])
    for looks, last in product((1, 3, len(times) - 1), (0, 100)):
        at = np.append(times[:looks], times[looks] + last)
        shares = np.append([sequential.INTERIM_SHARE] * looks, sequential.last_share(looks))
        correlations = np.sqrt(np.minimum.outer(at, at) / np.maximum.outer(at, at))
        walk = multivariate_normal(cov=correlations, seed=0, abseps=far / 100)
        assert 1 - walk.cdf(norm.isf(far * shares)) <= far * 1.05
