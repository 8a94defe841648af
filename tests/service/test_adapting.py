import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.cli.app import main
from voxkernel.errors import BadList, BadRequest, Locked, MixedSpeakers, RepeatedAudio
from voxkernel.service.demo import EXAMPLES
from voxkernel.training.augmentation.codecs import transcode

pytestmark = pytest.mark.usefixtures("wide_gate")


@pytest.fixture
def next_day(monkeypatch):
    def advance():
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + 24 * 3600)

    return advance


@pytest.fixture(params=["free speech", "pass-phrase"])
def says(request, service, clip):
    """Recordings 3 to 5 of a voice. "own" is enrolled from john's first two."""
    if request.param == "free speech":
        service.enroll("own", [clip("john", 1), clip("john", 2)])
        return clip

    def take(voice, number):
        return EXAMPLES / "words" / voice / "window" / f"{number}.opus"

    service.enroll("own", [take("john", n) for n in (1, 2, 1)], passphrase=True, force=True)
    return take


def recoded(path):
    return transcode(read_audio(path).samples[333:] / 2, 16_000, "mp3", 32_000), 16_000


def test_verify_adapts_at_a_limited_rate_and_rollback_undoes_it_exactly(service, says, next_day):
    before = service.verify("own", says("john", 5), adapt=False, allow_repeats=True)
    assert (before.accepted, before.adapted) == (True, False)
    assert service.verify("own", says("john", 3)).adapted
    assert not service.verify("own", says("john", 5), allow_repeats=True).adapted
    assert service.verify("own", says("john", 5), adapt=False, allow_repeats=True).score != before.score
    next_day()
    assert service.verify("own", says("john", 4)).adapted
    shown = service.speakers.show("own")
    assert [version.cause for version in shown.versions] == ["enroll", "unsupervised", "unsupervised"]
    assert shown.trend.earlier == np.median([attempt.score for attempt in shown.attempts[:2]])
    service.speakers.rollback("own", to=1)
    assert service.verify("own", says("john", 5), adapt=False, allow_repeats=True) == before


def test_no_recording_counts_twice_even_recoded(service, says, next_day):
    assert not service.verify("own", recoded(says("john", 1)), allow_repeats=True).adapted
    assert service.verify("own", says("john", 3)).adapted
    next_day()
    again = service.verify("own", recoded(says("john", 3)), allow_repeats=True)
    assert (again.accepted, again.adapted) == (True, False)
    samples, rate = recoded(says("john", 3))
    with pytest.raises(RepeatedAudio):
        service.adapt("own", (resample(samples, rate, 8000), 8000), force=True)


def test_adapt_takes_a_rejected_recording_and_ends_the_lock(service, says):
    for _ in range(5):
        assert not service.verify("own", says("cori", 3))
    with pytest.raises(Locked):
        service.verify("own", says("john", 3))
    with pytest.raises(MixedSpeakers, match="--force"):
        service.adapt("own", says("cori", 3))
    assert service.speakers.show("own").locked_until
    adapted = service.adapt("own", says("john", 3))
    assert (adapted.version, adapted.rejections, adapted.locked_until) == (2, 0, None)
    assert service.adapt("own", says("cori", 3), force=True).version == 3


def test_concurrent_updates_lose_nothing_and_the_rate_limit_holds(service, says):
    files = service.speakers.show("own").files
    with ThreadPoolExecutor(3) as pool:
        adapted = pool.map(lambda n: service.verify("own", says("john", n)).adapted, (3, 4, 5))
        assert sum(adapted) == 1
        service.speakers.rollback("own")
        assert sorted(pool.map(lambda n: service.adapt("own", says("john", n)).version, (3, 4, 5))) == [
            3,
            4,
            5,
        ]
    assert service.speakers.show("own").files == files + 3


def test_appending_joins_the_enrolment_and_identify_never_adapts(service, clip):
    assert service.identify(clip("john", 3)).name == "john"
    assert service.speakers.show("john").version == 1
    service.adapt("john", clip("john", 3))
    with pytest.raises(RepeatedAudio):
        service.enroll("john", clip("john", 3), append=True)
    assert service.enroll("john", clip("john", 4), append=True).files == 4
    assert service.adapt("john", clip("john", 5)).version == 4


def test_the_commands(path, clip, capsys):
    def run(*words):
        return main([*map(str, words), "--store", str(path)]), capsys.readouterr().out

    assert not json.loads(run("verify", "john", clip("john", 5), "--no-adapt", "--json")[1])["adapted"]
    assert "has adapted" in run("verify", "john", clip("john", 3))[1]
    assert json.loads(run("adapt", "john", clip("john", 4), "--json")[1])["version"] == 3
    assert run("adapt", "john", clip("cori", 4))[0] == 3
    assert "Trend of accepted scores" in run("speakers", "show", "john")[1]


@pytest.fixture
def scores(tmp_path, clip):
    """Score john's model against three of his recordings, the first of them twice, and cori's."""
    (tmp_path / "enroll.csv").write_text(f"model,path\njohn,{clip('john', 1)}\njohn,{clip('john', 2)}\n")
    (tmp_path / "copy.opus").write_bytes(clip("john", 3).read_bytes())
    tests = [clip("john", 3), clip("cori", 3), tmp_path / "copy.opus", clip("john", 4), clip("john", 5)]

    def score(adapt, labels=None):
        rows = [["john", str(test), *([labels[at]] if labels else [])] for at, test in enumerate(tests)]
        header = ["model", "test", "label"][: len(rows[0])]
        (tmp_path / "trials.csv").write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
        return voxkernel.score(tmp_path / "enroll.csv", tmp_path / "trials.csv", adapt=adapt, jobs=1).scores

    score.tests = tests
    return score


def test_a_trial_list_adapts_as_the_service_does_a_day_apart(scores, service, next_day):
    expected = []
    for test in scores.tests:
        expected.append(service.verify("john", test, allow_repeats=True).score)
        next_day()
    adapting, fixed = scores("unsupervised"), scores("none")
    assert adapting == pytest.approx(expected, abs=1e-3)
    assert list(adapting == fixed) == [True, False, False, False, False]


def test_only_supervised_adaptation_reads_the_labels(scores):
    nobody, fourth = ["nontarget"] * 5, ["nontarget"] * 3 + ["target", "nontarget"]
    assert list(scores("unsupervised", nobody)) == list(scores("unsupervised"))
    assert list(scores("supervised", fourth) == scores("none")) == [True] * 4 + [False]
    with pytest.raises(BadList, match="no labels"):
        scores("supervised")
    with pytest.raises(BadRequest, match="unsupervised"):
        scores("always")
