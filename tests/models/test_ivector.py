from functools import partial

import kaldiio
import numpy as np
import pytest
from scipy.linalg import subspace_angles

from benchmarks import kaldi_files
from voxkernel.models.gmm import DiagGmm, Stats
from voxkernel.models.ivector import CentredStats, TotalVariability, improve, train_total_variability

C, D, R = 6, 4, 3
RNG = np.random.default_rng(0)
UBM = DiagGmm(np.full(C, 1 / C), RNG.normal(0, 3, (C, D)), RNG.uniform(0.5, 2, (C, D)))
TRUE, GUESS = (TotalVariability(RNG.normal(0, 0.5, (C, D, R)).astype(np.float32)) for _ in range(2))


def utterances(count, rng):
    """Frames from the true model, and each one's component. Each has a mirror image about the UBM's means."""
    for _ in range(count // 2):
        labels = rng.integers(C, size=rng.integers(20, 80))
        offsets = (TRUE.loadings @ rng.normal(size=R))[labels] + rng.normal(size=(len(labels), D))
        for sign in 1, -1:
            yield (
                (UBM.means[labels] + sign * offsets * np.sqrt(UBM.variances[labels])).astype(np.float32),
                labels,
            )


def statistics(some):
    sums = [
        Stats(np.eye(C)[labels].sum(axis=0), np.eye(C)[labels].T @ frames, None) for frames, labels in some
    ]
    return CentredStats.of(UBM, sums)


def covariance(loadings):
    return loadings.reshape(C * D, -1) @ loadings.reshape(C * D, -1).T


def test_an_ivector_is_the_ridge_solution_over_the_frames(rng):
    frames, labels = next(utterances(2, rng))
    standard = (frames - UBM.means[labels]) / np.sqrt(UBM.variances[labels])
    design = np.vstack([TRUE.loadings[labels].reshape(-1, R), np.eye(R)])
    expected = np.linalg.lstsq(design, np.append(standard, np.zeros(R)))[0]
    np.testing.assert_allclose(TRUE.ivectors(statistics([(frames, labels)]))[0], expected, atol=1e-5)


def test_training_recovers_the_subspace_and_its_size(rng):
    some = list(utterances(1200, rng))
    model = train_total_variability([statistics(some[:500]), statistics(some[500:])], R, iterations=5)
    assert subspace_angles(model.loadings.reshape(-1, R), TRUE.loadings.reshape(-1, R)).max() < 0.06
    np.testing.assert_allclose(covariance(model.loadings), covariance(TRUE.loadings), atol=0.25)


def test_too_few_utterances_and_an_unused_component_still_give_a_model(rng):
    stats = statistics([(frames[labels > 0], labels[labels > 0]) for frames, labels in utterances(4, rng)])
    model = train_total_variability([stats], 50, iterations=2)
    assert model.loadings.shape == (C, D, 4)
    assert np.isfinite(model.ivectors(statistics(utterances(2, rng)))).all()


@pytest.fixture
def given_to_kaldi(tmp_path, rng, kaldi):
    """Our statistics, and a way to run a program on the same frames, alignments and extractor."""
    some = {f"u{at:03}": one for at, one in enumerate(utterances(100, rng))}
    kaldiio.save_ark(str(tmp_path / "frames"), {key: frames for key, (frames, _) in some.items()})
    lines = (f"{key} {' '.join(f'[ {label} 1 ]' for label in labels)}\n" for key, (_, labels) in some.items())
    (tmp_path / "posteriors").write_text("".join(lines))
    (tmp_path / "model").write_text(kaldi_files.extractor_text(UBM, GUESS))
    return statistics(some.values()), lambda *call: partial(
        kaldi, *call, "model", "ark:frames", "ark:posteriors"
    )


def test_ivectors_match_kaldis_program(given_to_kaldi, tmp_path):
    stats, program = given_to_kaldi
    program("ivector-extract")("ark:out")
    expected = [vector[1:] for _, vector in kaldiio.load_ark(str(tmp_path / "out"))]
    np.testing.assert_allclose(GUESS.ivectors(stats), expected, atol=1e-4)


def test_a_step_of_em_matches_kaldis_programs(given_to_kaldi, kaldi, tmp_path):
    """Kaldi also moves the UBM's means, but the mirror images leave it no reason to."""
    stats, program = given_to_kaldi
    program("ivector-extractor-acc-stats", "--update-variances=false")("sums")
    kaldi("ivector-extractor-est", "--binary=false", "--num-threads=1", "model", "sums", "next")
    expected = covariance(kaldi_files.read_loadings(tmp_path / "next", UBM))
    assert np.abs(covariance(GUESS.loadings) - expected).max() > 0.5
    np.testing.assert_allclose(covariance(improve(GUESS, [stats]).loadings), expected, atol=1e-3)


def test_saturated_counts_are_exact_when_each_component_has_an_offset_of_its_own(rng):
    frames, labels = next(utterances(2, rng))
    standard = (frames - UBM.means[labels]) / np.sqrt(UBM.variances[labels])
    own = np.kron(np.eye(C)[labels], np.eye(D)) / np.sqrt(3)
    design = np.vstack([np.hstack([TRUE.loadings[labels].reshape(-1, R), own]), np.eye(R + C * D)])
    expected = np.linalg.lstsq(design, np.append(standard, np.zeros(R + C * D)))[0][:R]
    np.testing.assert_allclose(
        TRUE.ivectors(statistics([(frames, labels)]).saturated(3))[0], expected, atol=1e-5
    )
