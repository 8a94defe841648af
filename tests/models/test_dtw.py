import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from voxkernel.models.dtw import LANES, TemplateBank, align


def costs_of(a, b):
    return np.linalg.norm(a[:, None].astype(float) - b, axis=2)


def reference(costs):
    table = np.pad(costs, (1, 0), constant_values=np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(costs.shape):
        table[i + 1, j + 1] += min(table[i, j] + costs[i, j], table[i, j + 1], table[i + 1, j])
    return table[-1, -1] / sum(costs.shape)


def sequences(lengths, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((length, 4), dtype=np.float32) for length in lengths]


@given(st.lists(st.integers(1, 12), min_size=2, max_size=2 * LANES + 3), st.integers(0, 99))
def test_the_lanes_match_the_full_table(lengths, seed):
    query, *templates = sequences(lengths, seed)
    expected = [reference(costs_of(query, template)) for template in templates]
    assert_allclose(TemplateBank(templates).distances(query), expected, rtol=1e-4)


def test_long_sequences_match_across_blocks():
    query, template = sequences([61, 300])
    assert_allclose(
        TemplateBank([template]).distances(query), reference(costs_of(query, template)), rtol=1e-4
    )


def test_pairwise_is_each_template_against_the_bank(rng):
    bank = TemplateBank(sequences(rng.integers(1, 20, 40)))
    assert_allclose(bank.pairwise(), [bank.distances(template) for template in bank.templates], atol=5e-3)


@given(st.integers(1, 15), st.integers(1, 15), st.integers(0, 99))
def test_the_path_runs_corner_to_corner_and_costs_the_distance(first, second, seed):
    a, b = sequences([first, second], seed)
    distance, path = align(a, b)
    steps = np.diff(path, axis=0, prepend=[[-1, -1]])
    assert {tuple(step) for step in steps} <= {(1, 1), (0, 1), (1, 0)}
    assert tuple(path[-1]) == (first - 1, second - 1)
    walked = steps.sum(axis=1) @ costs_of(a, b)[tuple(path.T)] / (first + second)
    assert_allclose([distance, walked], reference(costs_of(a, b)), rtol=1e-4)


def test_a_slowed_copy_is_at_no_distance(rng):
    (word,) = sequences([20])
    slowed = np.repeat(word, rng.integers(1, 9, len(word)), axis=0)
    assert TemplateBank([word]).distances(slowed) == pytest.approx(0, abs=1e-3)


def test_alignment_happens_in_the_induced_space():
    def saturate(squared):
        np.minimum(squared, 4, out=squared)

    a, b = sequences([9, 14])
    expected = reference(np.minimum(costs_of(a, b), 2))
    assert_allclose(
        [TemplateBank([b], saturate).distances(a)[0], align(a, b, saturate)[0]], expected, rtol=1e-4
    )


@pytest.mark.parametrize("bad", [np.zeros((0, 4)), np.zeros(4), np.full((3, 4), np.nan)])
def test_what_is_not_a_sequence_is_refused(bad):
    with pytest.raises(ValueError, match="finite, non-empty"):
        TemplateBank(sequences([3])).distances(bad)
