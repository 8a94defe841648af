import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.svm import SVC

from voxkernel import archive
from voxkernel.arrays import total
from voxkernel.embedders.glds import GldsSettings
from voxkernel.embedders.ivector import IvectorSettings
from voxkernel.embedders.lda import LdaSettings
from voxkernel.embedders.projection import NapSettings, WhiteningSettings
from voxkernel.embedders.supervector import FisherSettings, SupervectorSettings
from voxkernel.kernels.vectors import Polynomial, Rbf
from voxkernel.models.gmm import DiagGmm, Stats, map_adapt
from voxkernel.models.ubm import UbmSettings
from voxkernel.scoring.metrics import eer
from voxkernel.verifiers import protocol
from voxkernel.verifiers.cosine import CosineSettings
from voxkernel.verifiers.frame_svm import FrameSvmSettings
from voxkernel.verifiers.mixtures import MAX_FRAMES, FrameSample, GmmMlSettings, GmmUbmSettings, mean_shift
from voxkernel.verifiers.normalized import NormalizationSettings
from voxkernel.verifiers.plda import PldaSettings
from voxkernel.verifiers.protocol import score_all
from voxkernel.verifiers.score_space import ScoreSpaceSettings, score_vectors
from voxkernel.verifiers.svm import SvmSettings
from voxkernel.verifiers.svm_cohort import with_rounded_cohort

UBM, NAP = UbmSettings(components=4), NapSettings(rank=2)
SUPERVECTOR = SupervectorSettings(ubm=UBM)
FAMILY = {
    "cosine": CosineSettings(embedder=SUPERVECTOR, projection=WhiteningSettings(dimensions=20)),
    "ivector-plda": PldaSettings(embedder=IvectorSettings(ubm=UBM, rank=12)),
    "glds-plda": PldaSettings(embedder=GldsSettings(), projection=NAP),
    "lda-cosine": CosineSettings(embedder=SUPERVECTOR, projection=LdaSettings()),
    "gmm-svm": SvmSettings(embedder=SUPERVECTOR, projection=NAP, impostors=100),
    "gmm-svm-rbf": SvmSettings(embedder=SUPERVECTOR, projection=NAP, impostors=100, kernel=Rbf()),
    "glds": SvmSettings(
        embedder=GldsSettings(), projection=NapSettings(rank=5, standardize="after"), impostors=100
    ),
    "fisher": SvmSettings(embedder=FisherSettings(ubm=UBM), projection=NAP, impostors=100),
    "gmm-ubm": GmmUbmSettings(ubm=UBM),
    "gmm-ml": GmmMlSettings(components=8),
    "gmm-ml-ratio": GmmMlSettings(components=8, ubm=UBM),
    "frame-svm": FrameSvmSettings(codes=16, impostor_codes=64, kernel=Rbf(sharpness=8)),
    "frame-svm-polynomial": FrameSvmSettings(codes=16, impostor_codes=64, kernel=Polynomial(), c=100),
    "score-space": ScoreSpaceSettings(ubm=UBM, nap_rank=2, impostors=100),
    "score-space-paper": ScoreSpaceSettings(ubm=UBM, nap_rank=2, impostors=100, whitening="background"),
}
OWN = np.eye(10, dtype=bool).ravel()


@pytest.fixture(scope="module", params=FAMILY)
def trained(request, background, say):
    verifier = FAMILY[request.param].train(background)
    takes = [[verifier.observe(say(speaker, take)) for speaker in range(10)] for take in range(3)]
    voiceprints = [verifier.enroll(own) for own in zip(*takes[:2], strict=True)]
    return verifier, takes, voiceprints, score_all(verifier, voiceprints, takes[2])


def test_it_tells_toy_speakers_apart(trained):
    assert eer(trained[3].ravel(), OWN) < 0.15


def test_a_score_is_the_same_alone_and_in_any_batch(trained, rng):
    verifier, takes, voiceprints, scores = trained
    pairs = rng.integers(10, size=(30, 2))
    np.testing.assert_allclose(
        verifier.score(voiceprints, takes[2], pairs), scores[tuple(pairs.T)], atol=1e-5
    )
    assert score_all(verifier, voiceprints[3:4], takes[2][5:6]).item() == pytest.approx(
        scores[3, 5], abs=1e-5
    )


def test_it_scores_the_same_after_saving(trained):
    verifier, takes, voiceprints, scores = trained
    verifier, voiceprints = archive.unpack(archive.pack((verifier, voiceprints)), tuple, source="test")
    np.testing.assert_allclose(score_all(verifier, voiceprints, takes[2]), scores, atol=1e-6)


def test_enrolling_in_two_steps_is_like_enrolling_at_once(trained):
    verifier, takes, _, scores = trained
    stepwise = [verifier.enroll([b], verifier.enroll([a])) for a, b in zip(*takes[:2], strict=True)]
    again = score_all(verifier, stepwise, takes[2])
    if isinstance(takes[0][0], FrameSample):  # the first step's frames are gone, so this is approximate
        assert np.corrcoef(again.ravel(), scores.ravel())[0, 1] > 0.85
    else:
        np.testing.assert_allclose(again, scores, atol=1e-4)


def log_likelihood(gmm, frames):
    densities = norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances)).sum(axis=2)
    return logsumexp(densities + np.log(gmm.weights), axis=1).mean()


def test_gmm_ubm_is_the_mean_log_likelihood_ratio(background, say):
    verifier, test = FAMILY["gmm-ubm"].train(background), say(2, 0)
    stats = verifier.enroll([verifier.observe(say(1, 0))])
    speaker = map_adapt(verifier.ubm, stats, relevance=verifier.relevance)
    expected = log_likelihood(speaker, test.data) - log_likelihood(verifier.ubm, test.data)
    assert score_all(verifier, [stats], [verifier.observe(test)]).item() == pytest.approx(expected, abs=1e-4)


def test_the_score_space_holds_the_ratio_and_both_gradients(background, say):
    verifier, test = FAMILY["score-space-paper"].train(background), say(1, 1)
    ubm, stats = verifier.ubm, verifier.observe(say(1, 0))
    speaker = map_adapt(ubm, stats, relevance=16)

    def gradient(gmm):
        steps = 1e-4 * np.eye(gmm.means.size).reshape(-1, *gmm.means.shape) * np.sqrt(gmm.variances)
        moved = [
            log_likelihood(DiagGmm(gmm.weights, gmm.means + step, gmm.variances), test.data) for step in steps
        ]
        return (np.array(moved) - log_likelihood(gmm, test.data)) / 1e-4

    ratio = log_likelihood(speaker, test.data) - log_likelihood(ubm, test.data)
    vector = score_vectors(verifier.rates(verifier.observe(test))[None], mean_shift(ubm, stats, 16))[0]
    np.testing.assert_allclose(vector, [ratio, *gradient(speaker), *-gradient(ubm)], atol=0.01)


def test_the_score_space_hears_how_a_sound_is_said_and_not_how_often(background):
    def moved_by_repeating_a_sound(name):
        verifier = FAMILY[name].train(background)
        means = verifier.ubm.means + np.sqrt(verifier.ubm.variances)
        stats, times = Stats(np.full(4, 100.0), 100 * means, np.zeros((4, 0))), np.array([5, 1, 1, 1])
        repeated = Stats(stats.count * times, stats.first * times[:, None], stats.second)
        before, after = verifier.rates(stats), verifier.rates(repeated)
        return np.linalg.norm(after - before) / np.linalg.norm(before)

    assert (
        moved_by_repeating_a_sound("score-space")
        < 0.05
        < 0.5
        < moved_by_repeating_a_sound("score-space-paper")
    )


@pytest.mark.parametrize("name", ["gmm-svm", "gmm-svm-rbf"])
def test_the_svm_matches_libsvm_on_raw_vectors(name, background, say):
    verifier = FAMILY[name].train(background)
    target, *tests = (verifier.observe(say(speaker, 0)) for speaker in range(6))
    kernel = {"kernel": "rbf", "gamma": verifier.kernel.gamma} if "rbf" in name else {"kernel": "linear"}
    rows = np.vstack([target.mean, verifier.impostors.rows])
    reference = SVC(C=verifier.c, tol=1e-6, **kernel).fit(rows, np.arange(len(rows)) == 0)
    scores = score_all(verifier, [verifier.enroll([target])], tests)[0]
    np.testing.assert_allclose(scores, reference.decision_function([x.mean for x in tests]), atol=1e-3)


@pytest.mark.parametrize(("name", "method"), [("glds", "t"), ("gmm-svm", "zt"), ("gmm-svm-rbf", "s")])
def test_rounding_an_svms_cohort_hardly_moves_its_scores(name, method, background, cohort, say):
    exact = NormalizationSettings(method=method, size=40).train(FAMILY[name].train(background), cohort)
    small = archive.unpack(archive.pack(with_rounded_cohort(exact)), object, source="test")
    first, second = ([exact.observe(say(speaker, take)) for speaker in range(10)] for take in range(2))
    found, expected = (score_all(one, [one.enroll([x]) for x in first], second) for one in (small, exact))
    np.testing.assert_allclose(found, expected, atol=0.02, rtol=0.005)
    assert len(archive.pack(small.voiceprints)) < len(archive.pack(exact.voiceprints)) / 3


def test_a_sample_of_frames_is_bounded_and_even():
    pieces = [FrameSample.of(np.full((20_000, 1), piece, np.float32)) for piece in range(6)]
    sample = total(pieces)
    assert len(sample.frames) <= MAX_FRAMES
    np.testing.assert_allclose(np.bincount(sample.frames[:, 0].astype(int)), MAX_FRAMES / 6, rtol=0.01)


def test_a_large_product_is_gathered_in_blocks(monkeypatch, rng):
    monkeypatch.setattr(protocol, "_CELLS_AT_ONCE", 10)
    monkeypatch.setattr(protocol, "_MODELS_AT_ONCE", 4)
    left, right, pairs = rng.random((11, 3)), rng.random((11, 3)), rng.integers(11, size=(40, 2))
    expected = (left[pairs[:, 0]] * right[pairs[:, 1]]).sum(axis=1)
    np.testing.assert_allclose(protocol.gather(lambda a, b: a @ b.T, left, right, pairs), expected)
