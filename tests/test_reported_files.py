"""Lists, scores and audio of kinds that users bring, each through the command."""

import json
import math

import pytest

from voxkernel import Clip, compare
from voxkernel.cli.app import main
from voxkernel.corpus.corpora import read_corpus


@pytest.fixture
def run(shared, monkeypatch, capsys):
    monkeypatch.chdir(shared / "reports")

    def run(command, *more):
        status = main([*command.split(), *map(str, more), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("name", ["call.ulaw", "call.sln", "call.g722"])
def test_headerless_audio_is_read_by_its_suffix_or_its_options(run, shared, tmp_path, name):
    status, decision = run(f"compare reference.wav {name}")
    assert (status, decision["accepted"]) == (0, True)
    bare = (shared / "reports" / name).copy(tmp_path / "call")
    assert run("compare reference.wav", bare, "--format", name.partition(".")[2]) == (0, decision)


def test_joined_chunks_are_heard_whole(run):
    status, decision = run("compare reference.wav joined.wav")
    assert (status, decision["speech_seconds"]) == (0, pytest.approx(2.75, abs=0.05))
    assert decision == run("compare reference.wav reference.wav")[1]


def test_two_sound_tracks_need_a_channel(run):
    status, refusal = run("compare reference.wav two-tracks.mkv")
    assert (status, refusal["error"]) == (3, "needs_channel")
    statuses = [run(f"compare reference.wav two-tracks.mkv --channel {channel}")[0] for channel in (1, 2)]
    assert statuses == [1, 0]


@pytest.mark.parametrize("corpus", ["kaldi-pipes", "manifest.jsonl"])
def test_other_toolkits_corpora_reach_training(run, tmp_path, corpus):
    found = [(one.speaker, one.clip.source.stem) for one in read_corpus(corpus)]
    assert found == [("ann", "ann1"), ("ann", "ann2"), ("bob", "bob1"), ("bob", "bob2")]
    assert run(f"train gmm-ubm {corpus} -o", tmp_path / "m.vox")[1]["error"] == "corpus_too_small"


def scores_of(run, lists, path):
    assert run(f"score {lists} --jobs 1 -o", path)[0] == 0
    return [float(line.split()[2]) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("root", "enroll", "trials"),
    [
        ("listed-as-wav", "lists/enroll.lst", "lists/trials.lst"),
        ("sre21", "docs/enrollment.tsv", "docs/key.tsv"),
    ],
)
def test_published_lists_find_their_flac_files(run, tmp_path, root, enroll, trials):
    lists = f"--root {root} --enroll {root}/{enroll} --trials {root}/{trials}"
    target, nontarget = scores_of(run, lists, tmp_path / "s.txt")
    assert target == pytest.approx(run("compare audio/ann1.flac audio/ann2.flac")[1]["score"], abs=1e-4)
    assert math.isfinite(nontarget)


def test_sample_offsets_are_scored_as_cuts_of_their_length(run, tmp_path, caplog):
    lists = "--tests sample-offsets.csv --trials sample-offsets-trials.txt"
    target, nontarget = scores_of(run, lists, tmp_path / "s.txt")
    cuts = Clip("audio/ann1.flac", start=0, end=1.5), Clip("audio/bob2.flac", start=0.5, end=2)
    assert nontarget == pytest.approx(compare(*cuts).score, abs=1e-4)
    # The other cut is mostly a pause, and holds less speech than any decision needs.
    assert target == -math.inf
    assert "ann2.flac: too short: found 0.89 s" in caplog.text


@pytest.mark.parametrize(
    ("scores", "key", "spoofs"),
    [
        ("label-then-score", "key", 0),
        ("word-then-score", "key", 0),
        ("extra-columns", "key", 0),
        ("plain", "key-four-columns", 1),
    ],
)
def test_other_toolkits_scores_and_keys_are_measured(run, scores, key, spoofs):
    _, plain = run("eval scores/plain.txt scores/key.txt --no-intervals")
    _, result = run(f"eval scores/{scores}.txt scores/{key}.txt --no-intervals")
    assert plain["eer"] == 0.25
    assert result == plain | {"system": scores, "spoofs": spoofs}
