"""The embedders and the projection of the embedded model."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats

from voxkernel import archive
from voxkernel.embedders.covariance import CovarianceEmbedder, CovarianceSettings, lowest_columns
from voxkernel.embedders.projection import SoftNapSettings, quantize, unit_length
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.embedders.residuals import ResidualsSettings, soft_posteriors
from voxkernel.embedders.tdnn import TdnnSettings
from voxkernel.errors import BadRecipe
from voxkernel.models.gmm import DiagGmm
from voxkernel.models.nap import within_speaker
from voxkernel.system.legacy import Surroundings

SETTINGS = [
    CovarianceSettings(features=(4, 2)),
    ResidualsSettings(features=(4, 2), class_features=(2, 1), classes=6),
    TdnnSettings(features=(4, 2), width=12, units=16, steps=30, networks=2),
]


def voices(seed, speakers=6, takes=3):
    """Each speaker mixes the same sources in their own way."""
    rng = np.random.default_rng(seed)
    mixes = np.eye(8) + 0.4 * rng.normal(size=(speakers, 8, 8))
    frames = [(rng.normal(size=(5000, 8)) @ mix).astype(np.float32) for mix in mixes for _ in range(takes)]
    return frames, np.repeat(np.arange(speakers), takes)


def train(settings):
    frames, speakers = voices(0)
    loaders = [partial(np.array, one) for one in frames]
    return settings.train(TrainingFrames(loaders, speakers, np.random.default_rng(0)))


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: type(settings).__name__)
class TestEveryEmbedder:
    def test_new_speakers_are_nearest_to_themselves(self, settings):
        frames, speakers = voices(1)
        vectors = np.array(list(map(train(settings).embed, frames)))
        directions = unit_length(vectors - vectors.mean(axis=0))
        nearest = (directions @ directions.T - 2 * np.eye(len(frames))).argmax(axis=1)
        assert_array_equal(speakers[nearest], speakers)

    def test_training_repeats_and_survives_saving(self, settings):
        embedder, frames = train(settings), voices(1)[0][0]
        loaded = archive.unpack(archive.pack(train(settings)), type(embedder), source="test")
        assert_allclose(loaded.embed(frames), embedder.embed(frames), atol=1e-5)

    def test_one_frame_or_constant_frames_give_a_finite_vector(self, settings):
        embedder = train(settings)
        for frames in np.ones((1, 8), np.float32), np.zeros((50, 8), np.float32):
            vector = embedder.embed(frames)
            assert vector.dtype == np.float32
            assert np.isfinite(vector).all()


def test_columns_are_the_energy_and_the_lowest_cepstra_of_each_order():
    assert lowest_columns(12, (3, 2, 0)).tolist() == [3, 0, 1, 7, 4]
    for counts in (5, 1, 1), (13,):
        with pytest.raises(BadRecipe, match="12 features"):
            lowest_columns(12, counts)


def test_covariance_vectors_have_the_log_euclidean_product(rng):
    def logarithm(frames):
        rows = unit_length(frames - frames.mean(axis=0))
        return linalg.logm(5 * rows.T @ rows / len(rows) + CovarianceEmbedder.ridge * np.eye(5))

    a, b = (rng.normal(size=(2, 200, 5)) @ rng.normal(size=(2, 5, 5))).astype(np.float32)
    embed = CovarianceEmbedder(np.arange(5), np.eye(5, dtype=np.float32)).embed
    assert embed(a) @ embed(b) == pytest.approx(np.trace(logarithm(a) @ logarithm(b)), abs=1e-3)


def test_soft_posteriors_match_scipy(rng):
    gmm = DiagGmm(np.array([0.2, 0.3, 0.5]), rng.normal(size=(3, 4)), rng.uniform(0.5, 2, (3, 4)))
    frames = rng.normal(size=(20, 4)).astype(np.float32)
    joint = np.log(gmm.weights) + stats.norm.logpdf(frames[:, None], gmm.means, gmm.variances**0.5).sum(
        axis=2
    )
    assert_allclose(soft_posteriors(gmm, frames, 0.4), special.softmax(0.4 * joint, axis=1), atol=1e-5)


def test_soft_nap_levels_the_worst_directions_and_leaves_the_rest(rng):
    speakers, spread = np.repeat(np.arange(40), 50), np.array([9, 5, 2, 1, 1, 0.5])
    vectors = (4 * rng.normal(size=(40, 6))[speakers] + spread * rng.normal(size=(2000, 6))).astype(
        np.float32
    )
    projection = SoftNapSettings(rank=3).train(vectors, speakers)
    directions = projection.directions.rows
    shrunk = (vectors - projection.mean) @ (np.eye(6) - directions.T @ directions)
    assert_allclose(within_speaker(shrunk, speakers).std(axis=0), [2, 2, 2, 1, 1, 0.5], rtol=0.08)
    assert_allclose(projection(vectors), unit_length(shrunk), atol=1e-5)


def test_soft_nap_only_centres_when_no_speaker_has_two_recordings(rng):
    vectors = rng.normal(size=(5, 6)).astype(np.float32)
    projection = SoftNapSettings().train(vectors, np.arange(5))
    assert_allclose(projection(vectors), unit_length(vectors - vectors.mean(axis=0)), atol=1e-6)


def test_quantizing_errs_by_half_a_step_of_each_row(rng):
    rows = rng.normal(size=(3, 100)) * [[1e-3], [50], [0]]
    assert np.all(np.abs(quantize(rows).rows - rows) <= np.abs(rows).max(axis=1, keepdims=True) / 253)


def test_surroundings_ignore_the_loud_frames(rng):
    frames = rng.normal(size=(200, 6)).astype(np.float32)
    frames[:20, :3] = 4, 5, -50  # two cepstra and the energy; then their deltas
    np.testing.assert_allclose(Surroundings(features=(3, 0)).embed(rng.permutation(frames)), [-50, 4, 5])
