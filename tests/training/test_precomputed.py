"""Training and scoring on another toolkit's embeddings, with no audio."""

import kaldiio
import numpy as np
import pytest

import voxkernel
from voxkernel.cli.app import main
from voxkernel.errors import BadList, BadRecipe, BadRequest, CorpusTooSmall, MissingSystem
from voxkernel.scoring.metrics import cllr, eer
from voxkernel.service.demo import EXAMPLES

SIZE, TRIED = 24, 40
NUISANCE = np.where(
    np.arange(SIZE) < 4, 4.0, 0.6
)  # sessions move four numbers a lot, which misleads a cosine
OWN = np.eye(TRIED, dtype=bool).repeat(3, axis=1).ravel()


def embeddings(prefix, speakers, seed, nuisance=NUISANCE, shift=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(speakers, 1, SIZE)) + nuisance * rng.normal(size=(speakers, 6, SIZE)) + shift
    return {
        f"{prefix}{who}-{take}": rows[who, take].astype(np.float32) for who, take in np.ndindex(speakers, 6)
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, training = tmp_path_factory.mktemp("vectors"), embeddings("s", 200, 0)
    kaldiio.save_ark(str(folder / "train.ark"), training, scp=str(folder / "train.scp"))
    (folder / "utt2spk").write_text("".join(f"{key} {key[:-2]}\n" for key in training))
    np.savez(folder / "test.npz", **embeddings("t", TRIED, 1))
    (folder / "spk2utt").write_text("".join(f"m{who} t{who}-0 t{who}-1 t{who}-2\n" for who in range(TRIED)))
    lines = (f"m{model} t{who}/{take + 3}.wav\n" for model, who, take in np.ndindex(TRIED, TRIED, 3))
    (folder / "trials").write_text("".join(lines))
    return folder


def trained(folder, recipe="ivector-plda", **options):
    return voxkernel.train(recipe, folder, vectors=folder / "train.scp", progress=False, **options)


def scored(folder, vectors="test.npz", **options):
    return voxkernel.score(
        folder / "spk2utt", folder / "trials", vectors=folder / vectors, progress=False, **options
    )


@pytest.fixture(scope="module")
def model(folder):
    return trained(folder)


def test_without_a_model_the_score_is_the_cosine(folder):
    rows = np.array(list(embeddings("t", TRIED, 1).values())).reshape(TRIED, 6, SIZE)
    rows /= np.linalg.norm(rows, axis=2, keepdims=True)
    means = rows[:, :3].mean(axis=1)
    expected = means @ rows[:, 3:].reshape(-1, SIZE).T / np.linalg.norm(means, axis=1, keepdims=True)
    result = scored(folder)
    np.testing.assert_allclose(result.scores, expected.ravel(), atol=1e-6)
    assert not result.calibrated


def test_plda_beats_the_cosine_and_holds_its_rate_on_new_speakers(folder, model):
    result = scored(folder, model=model, decisions=True, far=0.02)
    assert eer(result.scores, OWN) < 0.02 < 0.1 < eer(scored(folder).scores, OWN)
    assert cllr(result.scores, OWN) < 0.15
    assert 0.005 < result.accepted[~OWN].mean() < 0.04


@pytest.mark.parametrize("recipe", ["gmm-svm", "neural"])
def test_the_commands_train_and_score_other_back_ends(folder, tmp_path, recipe):
    made, scores = str(tmp_path / "m.vox"), tmp_path / "scores"
    assert main(["train", recipe, f"{folder}/utt2spk", "--vectors", f"{folder}/train.ark", "-o", made]) == 0
    lists = "--enroll", f"{folder}/spk2utt", "--trials", f"{folder}/trials"
    assert main(["score", *lists, "--vectors", f"{folder}/test.npz", "--model", made, "-o", str(scores)]) == 0
    assert eer(np.loadtxt(scores, usecols=2), OWN) < 0.25


def test_calibration_is_refitted_on_labelled_trials_of_vectors(folder, model, tmp_path):
    lines = zip((folder / "trials").read_text().splitlines(), OWN, strict=True)
    (tmp_path / "key").write_text("".join(f"{line} {'non' * (not own)}target\n" for line, own in lines))
    model.save(saved := tmp_path / "m.vox")
    lists = "--enroll", f"{folder}/spk2utt", "--trials", f"{tmp_path}/key", "--vectors", f"{folder}/test.npz"
    assert main(["calibrate", *lists, "--model", str(saved), "-o", str(saved)]) == 0
    assert scored(folder, model=saved, decisions=True).accepted[~OWN].mean() == pytest.approx(0.01, abs=0.001)
    assert main(["score", *lists, "-o", f"{folder}/train.ark"]) == 2


def test_unlabelled_vectors_adapt_plda_to_a_new_domain(folder, model):
    shift, nuisance = np.linspace(-3, 3, SIZE), np.where(np.arange(SIZE) >= SIZE - 3, 4.0, NUISANCE)
    np.savez(folder / "moved.npz", **embeddings("t", TRIED, 1, nuisance, shift))
    np.savez(folder / "domain.npz", **embeddings("d", 100, 2, nuisance, shift))
    adapted = trained(folder, domain=folder / "domain.npz")
    before, after = (eer(scored(folder, "moved.npz", model=one).scores, OWN) for one in (model, adapted))
    assert after < before / 2


def test_a_broken_vector_scores_minus_infinity_and_a_missing_one_is_a_fault(folder, model):
    vectors = embeddings("t", TRIED, 1) | {"t0-3": np.full(SIZE, np.nan), "t0-4": np.zeros(SIZE)}
    np.savez(folder / "broken.npz", **vectors)
    result = scored(folder, "broken.npz", model=model)
    assert np.isneginf(result.scores).reshape(TRIED, -1).all(axis=0).nonzero()[0].tolist() == [0, 1]
    assert len(result.unusable) == 2
    del vectors["t0-5"]
    np.savez(folder / "broken.npz", **vectors)
    with pytest.raises(BadList, match=r"trials, line 3: 't0/5.wav' has no vector"):
        scored(folder, "broken.npz")


def test_wrong_calls_name_their_cause(folder, model):
    np.savez(folder / "short.npz", a=np.ones(3))
    with pytest.raises(BadRequest, match=f"3 numbers, and the model was trained on vectors of {SIZE}"):
        scored(folder, "short.npz", model=model)
    with pytest.raises(BadRequest, match="no threshold"):
        scored(folder, decisions=True)
    with pytest.raises(BadRequest, match="need the audio"):
        scored(folder, adapt="unsupervised")
    with pytest.raises(MissingSystem, match="scores audio"):
        scored(folder, model=voxkernel.load_model())
    with pytest.raises(MissingSystem, match="cannot hear audio"):
        voxkernel.compare(EXAMPLES / "john-1.opus", EXAMPLES / "john-2.opus", model=model)
    with pytest.raises(BadRecipe, match="scores frames"):
        trained(folder, "gmm-ubm")
    with pytest.raises(BadRecipe, match="only that adapts"):
        trained(folder, "neural", domain=folder / "test.npz")
    with pytest.raises(CorpusTooSmall, match="a domain needs"):
        trained(folder, domain=folder / "short.npz")
