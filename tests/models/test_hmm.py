from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from voxkernel.archive import pack, unpack
from voxkernel.models.gmm import DiagGmm
from voxkernel.models.hmm import (
    SKIP_COST,
    Hmm,
    Relevance,
    accumulate_states,
    adapt_hmm,
    decode,
    train_hmm,
    viterbi,
)

PRIOR = DiagGmm(np.ones(1), np.zeros((1, 2)), np.ones((1, 2)))
MEANS = np.array([[4, 0], [-4, 2], [0, -4]])


def say(rng, lengths):
    frames = np.repeat(MEANS, lengths, axis=0)
    return (frames + 0.5 * rng.standard_normal(frames.shape)).astype(np.float32)


@given(st.integers(1, 6), st.integers(1, 5), st.integers(0, 99))
def test_viterbi_finds_the_best_of_all_paths(length, states, seed):
    scores = 20 * np.random.default_rng(seed).standard_normal((length, states))

    def total(path):
        return scores[np.arange(length), list(path)].sum() - SKIP_COST * (states - len(set(path)))

    best = max(combinations_with_replacement(range(states), length), key=total)
    found, path = viterbi(scores)
    assert found == pytest.approx(total(best))
    assert tuple(path) == best


def test_training_recovers_the_states_from_uneven_takes(rng):
    takes = [say(rng, lengths) for lengths in ([60, 90, 120], [110, 80, 70], [90, 130, 60])]
    hmm, _ = train_hmm(PRIOR, takes, states=3, relevance=Relevance(means=1, variances=1))
    assert_allclose([state.means[0] for state in hmm.states], MEANS, atol=0.1)
    assert_allclose([state.variances[0] for state in hmm.states], 0.25, atol=0.06)
    word = say(rng, [3, 30, 5])
    score, path = decode(unpack(pack(hmm), Hmm, source="test"), word)
    assert np.bincount(path).tolist() == [3, 30, 5]
    assert score > decode(hmm, word[::-1])[0] + 1


def test_statistics_add_and_an_empty_state_keeps_the_prior(rng):
    frames, path = say(rng, [10, 10, 0]), np.repeat([0, 1], 10)
    parts = [accumulate_states(PRIOR, frames[rows], path[rows], 3) for rows in (slice(7), slice(7, None))]
    relevance = Relevance(means=2, variances=5)
    split = adapt_hmm(PRIOR, parts[0] + parts[1], relevance)
    whole = adapt_hmm(PRIOR, accumulate_states(PRIOR, frames, path, 3), relevance)
    for a, b in zip(split.states, [*whole.states[:2], PRIOR], strict=True):
        assert_allclose([a.means, a.variances], [b.means, b.variances])
