"""What each release stored still opens, whole, and gives the same scores. Never change a sample."""

import json
import shutil
from pathlib import Path

import pytest

import voxkernel
from voxkernel.service.demo import EXAMPLES

SAMPLES = sorted(path.parent for path in Path(__file__).parent.glob("*/scores.json"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "sample"))


def expected(sample):
    return json.loads((sample / "scores.json").read_text())


def test_there_is_a_sample():
    assert SAMPLES


def test_a_model_scores_the_same(sample):
    files = EXAMPLES / "john-1.opus", EXAMPLES / "john-4.opus"
    decision = voxkernel.compare(*files, far=0.5, model=sample / "model.vox")
    assert decision.score == pytest.approx(expected(sample)["compare"], abs=0.02)


@pytest.mark.parametrize("source", ["store", "export"])
def test_people_words_and_history_are_all_there(sample, source):
    with voxkernel.Service(sample / ("store.db" if source == "store" else "new.db")) as service:
        if source == "export":
            service.speakers.import_(sample / "export.db")
        assert [version.cause for version in service.speakers.show("john").versions] == [
            "enroll",
            "supervised",
        ]
        for name, file, score in expected(sample)["verify"]:
            decision = service.verify(name, EXAMPLES / file, far=0.5, adapt=False)
            assert decision.score == pytest.approx(score, abs=0.02)
        heard = voxkernel.Words(service.store).recognize(
            "sam", EXAMPLES / "words/john/water/4.opus", forced=True
        )
        assert (heard.word, heard.sentence) == ("water", expected(sample).get("sentence"))
        assert list(service.speakers.show("john").groups) == expected(sample).get("groups", [])
        if prompts := expected(sample).get("prompts"):
            assert set(service.challenge("Zoë").prompt) < set(prompts)
            assert service.verify("john", EXAMPLES / "john-1.opus", far=0.5).reason == "replay"
        assert service.speakers.rollback("john").files == 2
