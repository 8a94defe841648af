import json
import re

import numpy as np
import pytest

from voxkernel.cli.app import main
from voxkernel.corpus.scores import read_scores, write_scores
from voxkernel.corpus.trials import read_trials
from voxkernel.errors import BadArchive, BadList, BadRequest
from voxkernel.experiments.evaluation import evaluate, evaluate_systems
from voxkernel.experiments.fusion import fuse
from voxkernel.experiments.plots import calibration_plot, det_plot, score_plot
from voxkernel.scoring import metrics


@pytest.fixture
def key(tmp_path, monkeypatch, rng):
    """In the current folder: a key of 10 speakers, its enrolment list, and two calibrated systems."""
    monkeypatch.chdir(tmp_path)
    lines = (f"m{m} t{t} {'non' * (t % 10 != m)}target\n" for m in range(10) for t in range(200))
    (tmp_path / "key").write_text("".join(lines))
    rows = (f"m{m},x.wav,{['Female', 'm', 'F', 'male'][m % 4]}\n" for m in range(10))
    (tmp_path / "enroll.csv").write_text("model,path,sex\n" + "".join(rows))
    trials = read_trials("key")
    for name, gap in ("good.txt", 3), ("poor.txt", 2):
        scores = gap * (rng.normal(size=len(trials)) + gap * (trials.labels - 0.5))
        scores[:3] = -np.inf
        write_scores(name, trials, scores, scores > 1)
    return trials


def run(capsys, command):
    status = main([*command.split(), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_eval_prints_one_object_with_the_metrics_and_delivered_rates(key, capsys):
    status, result = run(capsys, "eval good.txt key --cost sre08")
    scores, labels = read_scores("good.txt", key).scores, key.labels
    assert status == 0
    assert (result["targets"], result["nontargets"], result["unusable"]) == (200, 1800, 3)
    for name in ("eer", "cllr", "min_cllr"):
        assert result[name] == getattr(metrics, name)(scores, labels)
    for name in ("min_dcf", "act_dcf"):
        assert result[name] == pytest.approx(getattr(metrics, name)(scores, labels, metrics.COSTS["sre08"]))
    assert result["false_accept_rate"] == (scores[~labels] > 1).mean()
    assert result["false_reject_rate"] == (scores[labels] <= 1).mean()
    assert result["intervals"]["eer"][0] < result["eer"] < result["intervals"]["eer"][1]


def test_several_systems_give_a_list_and_a_table(key, capsys):
    _, results = run(capsys, "eval good.txt poor.txt key --no-intervals")
    assert [result["system"] for result in results] == ["good", "poor"]
    assert main(["eval", "good.txt", "poor.txt", "key", "--no-intervals", "--by", "sex"]) == 0
    table = capsys.readouterr().out
    assert re.search(rf"poor +{results[1]['eer']:.2%}", table)
    assert "sex = f" in table
    assert "3 unusable (-inf)" in table


def test_groups_come_from_the_enrolment_list_beside_the_key(key):
    groups = evaluate("good.txt", "key", by="Gender", intervals=False).by["Gender"]
    women = key.models.codes % 2 == 0
    assert list(groups) == ["f", "m"]
    assert groups["f"].eer == metrics.eer(read_scores("good.txt", key).scores[women], key.labels[women])
    with pytest.raises(BadRequest, match="no column 'room', only model, test, sex"):
        evaluate("good.txt", "key", by="room")


def test_a_group_of_one_class_has_counts_but_no_metrics(tmp_path):
    (tmp_path / "own.csv").write_text("score,label,room\n1,1,hall\n0,0,hall\n2,0,\n")
    groups = evaluate(tmp_path / "own.csv", by="room").by["room"]
    assert (groups["hall"].eer, groups["unstated"].eer, groups["unstated"].nontargets) == (0, None, 1)


def test_a_score_and_label_file_gives_the_published_hull_eer(shared):
    assert evaluate(shared / "scores/nonsep.csv").eer == pytest.approx(0.116364, abs=1e-6)


@pytest.mark.parametrize(("text", "cause"), [("m0 t0 target\n", "only one class"), ("m0 t0\n", "no labels")])
def test_a_key_needs_both_classes(key, tmp_path, capsys, text, cause):
    (tmp_path / "key").write_text(text)
    status, refusal = run(capsys, "eval good.txt key")
    assert (status, refusal["error"]) == (2, BadList.code)
    assert cause in refusal["message"]


def test_the_report_is_self_contained_and_names_stay_text(key, tmp_path):
    name = r"_<script>$\frac$"
    [result] = evaluate_systems({name: "good.txt"}, "key", by="sex", intervals=False, report="report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert f"{result.by['sex']['m'].eer:.2%}" in page
    assert re.findall(r'(?:src|href)="([^,"]*)', page) == ["data:image/svg+xml;base64"] * 3
    assert det_plot([result]).axes[0].get_legend().get_texts()[0].get_text().startswith(name)


def test_the_plots_pass_through_the_measured_figures(key):
    from scipy.special import ndtr

    result = evaluate("poor.txt", "key", cost="0.5", intervals=False)
    false_accept, miss = ndtr(det_plot([result]).axes[0].lines[1].get_data())
    assert np.interp(0, miss - false_accept, miss) == pytest.approx(result.eer, abs=0.01)
    _, actual, least, _ = calibration_plot(result).axes[0].lines
    assert np.interp(0, *actual.get_data()) == pytest.approx(result.act_dcf, abs=0.01)
    assert np.interp(0, *least.get_data()) == pytest.approx(result.min_dcf)
    assert score_plot(result).axes[0].lines[0].get_xdata()[0] == result.cost.threshold


def test_fixed_weights_sum_the_scores_and_unusable_trials_stay_so(key, capsys):
    assert run(capsys, "fuse key good.txt poor.txt -o out --weights 0.9,-0.1")[0] == 0
    good, poor, fused = (read_scores(name, key).scores for name in ("good.txt", "poor.txt", "out"))
    assert np.isneginf(fused[:3]).all()
    assert fused[3:] == pytest.approx(0.9 * good[3:] - 0.1 * poor[3:])


def test_a_fitted_fusion_gains_and_applies_to_an_unlabelled_list(key, tmp_path):
    fitted = fuse("key", ["good.txt", "poor.txt"], "out", save="fusion.vox", cost="0.5")
    assert fitted.weights == pytest.approx([1, 1], abs=0.3)  # independent ratios add
    assert evaluate("out", "key", intervals=False).cllr < evaluate("good.txt", "key", intervals=False).cllr
    (tmp_path / "new").write_text("m9 t199\n")
    assert fuse("new", ["good.txt", "poor.txt"], "new-out", load="fusion.vox") == fitted
    assert read_scores("new-out", read_trials("new")).scores == pytest.approx(
        read_scores("out", key).scores[-1]
    )
    with pytest.raises(BadRequest, match="in that order"):
        fuse("new", ["poor.txt", "good.txt"], "new-out", load="fusion.vox")
    with pytest.raises(BadRequest, match="no labels to fit"):
        fuse("new", ["good.txt"], "new-out")
    with pytest.raises(BadArchive):
        fuse("new", ["good.txt"], "new-out", load="key")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fuse key good.txt poor.txt -o out --weights 1", "1 weights for 2"),
        ("fuse key good.txt -o out --weights nan", "not all finite"),
        ("fuse key good.txt -o out --weights x", "not a list of weights"),
        ("fuse key good.txt -o key", "would be lost"),
        ("eval good.txt key --report good.txt", "would be lost"),
        ("eval good.txt good.txt key", "given twice"),
        ("eval good.txt", "a trial list after the scores"),
    ],
)
def test_a_wrong_call_changes_no_file(key, tmp_path, capsys, command, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, refusal = run(capsys, command)
    assert status == 2
    assert cause in refusal["message"]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_spoofs_are_measured_apart_and_change_no_other_figure(key, tmp_path, rng, capsys):
    spoofs = rng.normal([[2], [5]], 3, size=(2, 50))
    rows = [(f"m0 s{attack}-{n}", f"A0{attack}", spoofs[attack, n]) for attack, n in np.ndindex(2, 50)]
    real = re.sub(r" (\w+)\n", r" bonafide \1\n", (tmp_path / "key").read_text())
    (tmp_path / "asv").write_text(real + "".join(f"{trial} {attack} spoof\n" for trial, attack, _ in rows))
    added = "".join(f"{trial} {score} {'accept' if score > 1 else 'reject'}\n" for trial, _, score in rows)
    (tmp_path / "all.txt").write_text((tmp_path / "good.txt").read_text() + added)
    _, plain = run(capsys, "eval good.txt key --no-intervals")
    _, result = run(capsys, "eval all.txt asv --no-intervals --by attack --report asv.html")
    targets = read_scores("good.txt", key).scores[key.labels]

    def eer_against(attacks):
        return metrics.eer(np.r_[targets, attacks], np.arange(len(targets) + len(attacks)) < len(targets))

    apart = {
        "spoofs": 100,
        "spoof_eer": eer_against(spoofs.ravel()),
        "spoof_accept_rate": (spoofs > 1).mean(),
    }
    assert result == plain | apart | {"system": "all", "by": result["by"]}
    assert result["by"]["attack"]["A01"]["spoof_eer"] == eer_against(spoofs[1])
    assert f"{result['spoof_eer']:.2%}" in (tmp_path / "asv.html").read_text("utf-8")
    assert run(capsys, "eval good.txt asv --no-intervals")[1] == plain | {"spoofs": 100}
    fitted = fuse("key", ["good.txt"], "plain-fused.txt")
    assert fuse("asv", ["all.txt"], "fused.txt").weights == fitted.weights
    assert fuse("asv", ["good.txt"], "fused.txt") == fitted
    assert (tmp_path / "fused.txt").read_text() == (tmp_path / "plain-fused.txt").read_text()


def test_eval_and_fuse_take_an_encoding_and_a_score_column(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text("Zoë;a;target\nZoë;b;nontarget\n", "cp1252")
    (tmp_path / "scores").write_text("Zoë;a;0,5;2,5\nZoë;b;1,5;-2,5\n", "cp1252")
    options = "--encoding windows-1252 --score-column 4"
    assert run(capsys, f"eval scores key {options}")[1]["eer"] == 0
    assert run(capsys, f"fuse key scores --weights 2 -o fused {options}")[0] == 0
    assert (tmp_path / "fused").read_text("utf-8-sig") == "Zoë a 5.0\nZoë b -5.0\n"
