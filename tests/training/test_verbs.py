import json

import numpy as np
import pytest
import soxr
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.cli.app import main
from voxkernel.embedders.projection import NapSettings
from voxkernel.embedders.supervector import SupervectorSettings
from voxkernel.experiments.estimators import Embed, Project, ToFrames
from voxkernel.kernels.vectors import Rbf
from voxkernel.models.ubm import UbmSettings


@pytest.fixture
def run(capsys):
    def command(*words):
        status = main([*map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return command


def test_recipes_are_a_list_of_names(run):
    assert "gmm-ubm" in run("recipes")[1]
    assert run("recipes", "nonsense")[0] == 2


def test_train_checks_its_output_before_it_starts(run, corpus, tmp_path):
    status, error = run("train", "embedded", corpus, "-o", tmp_path)
    assert (status, "is a folder" in error["message"]) == (2, True)


def test_score_keeps_order_rejects_unusable_audio_and_agrees_with_compare(run, corpus, tmp_path, write_wav):
    write_wav(tmp_path / "silent.wav", np.zeros(32000))
    own, other = corpus / "john100/2.wav", corpus / "cori100/2.wav"
    (tmp_path / "enroll.csv").write_text(f"model,path\njohn,{corpus}/john100/1.wav\nmute,silent.wav\n")
    trials = [("john", other), ("john", "silent.wav"), ("mute", own), ("john", own)]
    (tmp_path / "trials.txt").write_text("".join(f"{model} {test}\n" for model, test in trials))
    lists = "--enroll", tmp_path / "enroll.csv", "--trials", tmp_path / "trials.txt"
    status, summary = run("score", *lists, "-o", tmp_path / "scores.txt", "--decisions")
    assert (status, len(summary["unusable"])) == (0, 1)
    rows = [line.split() for line in (tmp_path / "scores.txt").read_text().splitlines()]
    assert [row[:2] for row in rows] == [[model, str(test)] for model, test in trials]
    assert [row[3] for row in rows] == ["reject", "reject", "reject", "accept"]
    assert rows[1][2] == rows[2][2] == "-inf"
    assert float(rows[3][2]) == pytest.approx(
        voxkernel.compare(corpus / "john100/1.wav", own).score, abs=2e-6
    )
    assert run("score", *lists, "-o", tmp_path / "trials.txt")[0] == 2


def test_score_agrees_with_verify_for_a_voiceprint_of_both_bandwidths(corpus, tmp_path, write_wav):
    for name in "john100/2", "john100/3", "cori100/3":
        write_wav(
            tmp_path / f"{name}.wav", soxr.resample(read_audio(corpus / f"{name}.wav").samples, 2, 1), 8000
        )
    files = [corpus / "john100/1.wav", tmp_path / "john100/2.wav"]
    tests = [tmp_path / "john100/3.wav", tmp_path / "cori100/3.wav", corpus / "john100/3.wav"]
    for name, paths in ("enroll.txt", files), ("trials.txt", tests):
        (tmp_path / name).write_text("".join(f"john {path}\n" for path in paths))
    with voxkernel.Service(tmp_path / "store.db") as service:
        service.enroll("john", files, force=True)
        expected = [service.verify("john", test, adapt=False).score for test in tests]
    scores = voxkernel.score(tmp_path / "enroll.txt", tmp_path / "trials.txt").scores
    np.testing.assert_allclose(scores, expected, atol=2e-6)


def test_scores_do_not_depend_on_the_cores(lists):
    one, two = (voxkernel.score(*lists, jobs=jobs).scores for jobs in (1, 2))
    np.testing.assert_allclose(one, two, atol=2e-6)


def test_calibrate_moves_the_threshold_and_keeps_voiceprints(run, corpus, lists, tmp_path):
    store, test, mine = tmp_path / "store.db", corpus / "john100/3.wav", tmp_path / "mine.vox"
    voxkernel.enroll("john", corpus / "john100/1.wav", store=store)
    verify = "verify", "john", test, "--store", store, "--no-adapt", "--allow-repeats"
    before, more = run(*verify)[1], tmp_path / "more.txt"
    rows = [line.split() for line in lists[1].read_text().splitlines()]
    again = [
        (model, path.replace("3.wav", "2.wav"), label) for model, path, label in rows if label != "target"
    ]
    more.write_text("".join(" ".join(row) + "\n" for row in rows + again))
    status, report = run("calibrate", "--enroll", lists[0], "--trials", more, "--store", store, "-o", mine)
    (refit,) = report["conditions"]
    assert status == 0
    assert 0 < refit["after"]["far"] <= 0.01 + 1 / 420  # of its trials
    assert refit["after"]["cllr"] < 0.3
    assert voxkernel.load_model(mine).digest == voxkernel.load_model().digest
    after = run(*verify)[1]
    assert after["threshold"] != before["threshold"]
    assert after["score"] == run("compare", corpus / "john100/1.wav", test, "--model", mine)[1]["score"]
    assert run(*verify, "--far", "0.1%")[1]["error"] == "unsupported_far"
    assert run(*verify, "--cost", "sre10")[1]["far"] == refit["smallest_far"]
    assert run("calibrate", "--reset", "--store", store)[0] == 0
    assert run(*verify)[1] == before


def test_a_store_refuses_a_calibration_that_cannot_support_the_default_rate(run, lists, tmp_path):
    options = "--enroll", lists[0], "--trials", lists[1], "--far", 0.05
    assert run("calibrate", *options, "--store", tmp_path / "store.db")[1]["error"] == "corpus_too_small"
    assert not (tmp_path / "store.db").exists()
    assert run("calibrate", *options, "-o", tmp_path / "mine.vox")[0] == 0


def test_calibrate_says_what_too_short_a_list_lacks(run, lists, tmp_path):
    status, error = run("calibrate", "--enroll", lists[0], "--trials", lists[1], "-o", tmp_path / "mine.vox")
    assert (status, "300 non-targets" in error["message"]) == (2, True)
    assert not (tmp_path / "mine.vox").exists()


def test_the_parts_work_in_a_scikit_learn_pipeline(corpus):
    def labelled(pattern):
        files = sorted(corpus.glob(pattern))
        return files, [path.parent.name for path in files]

    pipeline = make_pipeline(
        ToFrames(voxkernel.FrontEnd(cepstra=19, deltas=0, normalize="none")),
        Embed(SupervectorSettings(ubm=UbmSettings(components=4))),
        Project(NapSettings(rank=5)),
        SVC(kernel=Rbf(gamma=1.0)),
    )
    assert pipeline.fit(*labelled("*100/[12].wav")).score(*labelled("*100/3.wav")) == 1
