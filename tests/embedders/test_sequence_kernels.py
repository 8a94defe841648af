from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

from voxkernel.archive import pack, unpack
from voxkernel.embedders.glds import GldsSettings, sum_monomials
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.embedders.supervector import (
    FisherEmbedder,
    FisherSettings,
    SupervectorEmbedder,
    SupervectorSettings,
)
from voxkernel.errors import CorpusTooSmall
from voxkernel.models.gmm import DiagGmm, accumulate, log_likelihoods, map_adapt
from voxkernel.models.ubm import UbmSettings

UBM = DiagGmm(np.array([0.3, 0.7]), np.array([[-1.0, 0.5], [1, 0]]), np.array([[1.0, 0.5], [2, 1.5]]))


def frames(seed, length=300, features=2, centre=0.0):
    return np.random.default_rng(seed).normal(centre, 1, (length, features)).astype(np.float32)


def corpus(*utterances):
    loaders = [partial(np.copy, utterance) for utterance in utterances]
    return TrainingFrames(loaders, np.arange(len(loaders)), np.random.default_rng(0))


@given(st.integers(1, 1200), st.integers(1, 9), st.integers(1, 3))
def test_monomial_sums_match_the_expansion(length, features, order):
    x = frames(length, length, features)
    expected = PolynomialFeatures(order).fit_transform(x.astype(float)).sum(axis=0)
    assert_allclose(sum_monomials(x, order), expected, rtol=1e-5, atol=1e-3)


def test_glds_has_the_20824_terms_of_tokyotech_sre_2010():
    x = frames(0, 50, 48)
    assert GldsSettings().train(corpus(x)).embed(x).shape == (20824,)


def test_glds_divides_by_each_monomials_rms_over_background_frames():
    background, x = [frames(0, 100) * 3, frames(1, 700)], frames(2)
    expand = PolynomialFeatures(3, include_bias=False).fit_transform
    rms = np.sqrt((expand(np.vstack(background)) ** 2).mean(axis=0))
    assert_allclose(
        GldsSettings().train(corpus(*background)).embed(x), expand(x).mean(axis=0) / rms, atol=1e-5
    )
    with pytest.raises(CorpusTooSmall):
        GldsSettings().train(corpus())


def test_supervector_distance_is_the_bound_on_the_kl_divergence():
    a, b = frames(0, centre=0.5), frames(1, centre=-0.5)
    first, second = (map_adapt(UBM, accumulate(UBM, x), relevance=8).means for x in (a, b))
    bound = UBM.weights @ ((first - second) ** 2 / UBM.variances).sum(axis=1) / 2
    embed = SupervectorEmbedder(UBM, 8).embed
    assert ((embed(a) - embed(b)) ** 2).sum() / 2 == pytest.approx(bound, rel=1e-5)
    assert_allclose(embed(a[:0]), 0, atol=1e-12)


def test_the_fisher_vector_is_the_scaled_gradient_of_the_likelihood():
    x, deviations = frames(0, centre=0.4), np.sqrt(UBM.variances)

    def slope(moved):
        steps = 0.01 * np.eye(4).reshape(4, 2, 2)
        rises = [(log_likelihoods(moved(s), x) - log_likelihoods(moved(-s), x)).mean() for s in steps]
        return np.reshape(rises, (2, 2)) / 0.02 * deviations / np.sqrt(UBM.weights[:, None])

    in_means = slope(lambda step: replace(UBM, means=UBM.means + step))
    in_deviations = slope(lambda step: replace(UBM, variances=(deviations + step) ** 2)) / np.sqrt(2)
    assert_allclose(FisherEmbedder(UBM).embed(x), np.ravel([in_means, in_deviations]), atol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        GldsSettings(order=2),
        *(cls(ubm=UbmSettings(components=4)) for cls in (SupervectorSettings, FisherSettings)),
    ],
)
def test_a_trained_embedder_tells_sources_apart_and_survives_saving(settings):
    embedder = settings.train(corpus(*(frames(seed, centre=seed / 4 - 1) for seed in range(9))))
    a, same, other = (
        embedder.embed(frames(seed, centre=c)) for seed, c in [(20, 0.5), (21, 0.5), (22, -0.5)]
    )
    assert np.linalg.norm(a - same) < np.linalg.norm(a - other) / 2
    assert a.dtype == np.float32
    assert_array_equal(unpack(pack(embedder), type(embedder), source="e").embed(frames(20, centre=0.5)), a)


@pytest.mark.parametrize(
    ("cls", "key", "value"),
    [(GldsSettings, "order", 4), (SupervectorSettings, "relevance", 0), (UbmSettings, "components", 0)],
)
def test_impossible_settings_are_named(cls, key, value):
    with pytest.raises(ValueError, match=key):
        cls(**{key: value})
