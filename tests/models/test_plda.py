import kaldiio
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from benchmarks import kaldi_files
from voxkernel.models.plda import Plda, Scatter, discriminant_directions, train_plda

D = 5
RNG = np.random.default_rng(0)
MEAN, VOICES, SESSIONS = RNG.normal(size=D), RNG.normal(size=(D, D)), np.eye(D) + RNG.normal(0, 0.2, (D, D))


def corpus(speakers, rng):
    """One to six vectors of each speaker."""
    labels = np.repeat(np.arange(speakers), rng.integers(1, 7, speakers))
    vectors = (
        MEAN
        + (rng.normal(size=(speakers, D)) @ VOICES)[labels]
        + rng.normal(size=(len(labels), D)) @ SESSIONS
    )
    return vectors.astype(np.float32), labels


def covariances(plda):
    """Between and within speakers."""
    back = np.linalg.inv(plda.transform)
    return np.array([(back * plda.between) @ back.T, back @ back.T])


def scores(plda, means, counts, tests):
    return plda.speaker_terms(means, np.array(counts, float)) @ plda.test_terms(tests).T


@pytest.fixture
def plda(rng):
    return train_plda(Scatter.of(*corpus(60, rng)))


def test_training_recovers_both_covariances(rng):
    found = covariances(train_plda(Scatter.of(*corpus(8000, rng)), iterations=50))
    np.testing.assert_allclose(found, [VOICES.T @ VOICES, SESSIONS.T @ SESSIONS], atol=0.15, rtol=0.04)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_score_is_the_ratio_of_joint_densities_of_all_the_vectors(plda, rng, count):
    between, within = covariances(plda)

    def of_one_speaker(rows):
        joint = np.kron(np.ones((len(rows),) * 2), between) + np.kron(np.eye(len(rows)), within)
        return multivariate_normal.logpdf((rows - plda.mean).ravel(), cov=joint)

    rows = rng.normal(size=(count + 1, D))
    expected = of_one_speaker(rows) - of_one_speaker(rows[:-1]) - of_one_speaker(rows[-1:])
    assert scores(plda, rows[None, :-1].mean(axis=1), [count], rows[-1:]).item() == pytest.approx(expected)


def test_the_scale_of_the_vectors_changes_no_score(rng):
    vectors, labels = corpus(60, rng)
    small, large = (
        scores(train_plda(Scatter.of(own, labels)), own[:3], [1, 2, 3], own[3:9])
        for own in (vectors * 1e-4, vectors * 1e4)
    )
    np.testing.assert_allclose(small, large, atol=1e-3)


@pytest.fixture
def given_to_kaldi(tmp_path, rng):
    vectors, labels = corpus(60, rng)
    kaldiio.save_ark(str(tmp_path / "vectors"), {f"u{at}": row for at, row in enumerate(vectors)})
    (tmp_path / "utt2spk").write_text("".join(f"u{at} s{label}\n" for at, label in enumerate(labels)))
    owned = (" ".join(f"u{at}" for at in np.flatnonzero(labels == label)) for label in range(60))
    (tmp_path / "spk2utt").write_text("".join(f"s{label} {own}\n" for label, own in enumerate(owned)))
    return vectors, Scatter.of(vectors, labels)


def read_plda(path):
    mean, transform, between = kaldi_files.arrays(path)
    return Plda(mean, transform.reshape(D, D), between)


def test_lda_matches_kaldis_program(given_to_kaldi, kaldi, tmp_path):
    kaldi("ivector-compute-lda", "--dim=3", "ark:vectors", "ark:utt2spk", "lda")
    expected, found = (
        kaldiio.load_mat(str(tmp_path / "lda"))[:, :D],
        discriminant_directions(given_to_kaldi[1], 0)[:3],
    )
    np.testing.assert_allclose(found * np.sign(found[:, :1] * expected[:, :1]), expected, atol=1e-3)


def test_training_matches_kaldis_program(given_to_kaldi, kaldi, tmp_path):
    """They start from different guesses, so both run until they have settled."""
    kaldi(
        "ivector-compute-plda", "--binary=false", "--num-em-iters=500", "ark:spk2utt", "ark:vectors", "plda"
    )
    found, expected = train_plda(given_to_kaldi[1], iterations=500), read_plda(tmp_path / "plda")
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-5)
    np.testing.assert_allclose(covariances(found), covariances(expected), atol=1e-3)


def test_scores_match_kaldis_program(given_to_kaldi, plda, kaldi, tmp_path):
    (tmp_path / "plda").write_text(kaldi_files.plda_text(plda))
    (tmp_path / "trials").write_text("".join(f"s{model} u{test}\n" for model, test in np.ndindex(60, 20)))
    kaldi("ivector-mean", "ark:spk2utt", "ark:vectors", "ark:means", "ark:counts")
    options = "--normalize-length=false", "--num-utts=ark:counts"
    kaldi("ivector-plda-scoring", *options, "plda", "ark:means", "ark:vectors", "trials", "scores")
    vectors, scatter = given_to_kaldi
    found = scores(plda, scatter.means, scatter.counts, vectors[:20])
    np.testing.assert_allclose(found.ravel(), np.loadtxt(tmp_path / "scores", usecols=2), atol=1e-3)


def test_adaptation_matches_kaldis_program(plda, kaldi, tmp_path, rng):
    unlabelled = (corpus(50, rng)[0] * [2, 1, 1, 0.5, 3] + 1).astype(np.float32)
    kaldiio.save_ark(str(tmp_path / "domain"), {f"u{at}": row for at, row in enumerate(unlabelled)})
    (tmp_path / "plda").write_text(kaldi_files.plda_text(plda))
    shares = "--within-covar-scale=0.75", "--between-covar-scale=0.25"
    kaldi("ivector-adapt-plda", "--binary=false", *shares, "plda", "ark:domain", "adapted")
    found, expected = plda.adapted(unlabelled, within_share=0.75), read_plda(tmp_path / "adapted")
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-5)
    np.testing.assert_allclose(covariances(found), covariances(expected), atol=1e-3, rtol=1e-4)
