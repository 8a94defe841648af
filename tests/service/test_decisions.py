import io
import subprocess
import sys

import numpy as np
import pytest

import voxkernel
from voxkernel import Service, errors
from voxkernel.scoring.metrics import COSTS
from voxkernel.service import gallery, registry, search
from voxkernel.service.registry import Registry
from voxkernel.store import models
from voxkernel.system.model import embedded_model
from voxkernel.system.system import System


def test_a_decision_is_true_only_if_accepted_and_explains_itself(service, clip):
    owner, stranger = (
        service.verify("john", clip("john", 4)),
        service.verify("john", clip("cori", 4), far=0.05),
    )
    assert (bool(owner), bool(stranger)) == (True, False)
    assert owner.score >= owner.threshold
    assert stranger.score < stranger.threshold
    assert f"Accepted as john: score {owner.score:.2f}, threshold {owner.threshold:.2f}" in str(owner)
    assert "5% false accepts" in str(stranger)


def test_every_way_in_gives_the_same_score(tmp_path, clip):
    store, first, second = tmp_path / "new.db", clip("cori", 1), clip("cori", 2)
    voxkernel.enroll("Zoe\u0308", first, store=store)
    score = voxkernel.compare(first, second).score
    assert voxkernel.verify("Zoë", second, store=store, adapt=False).score == score
    assert voxkernel.identify(second, store=store).candidates[0].score == score
    assert Service(store).compare(first, second).score == score


def test_a_cost_sets_the_threshold_and_says_its_rate(service, clip):
    decision = service.verify("john", clip("john", 4), cost="sre10")
    assert decision.threshold == pytest.approx(COSTS["sre10"].threshold)
    assert 0 < decision.far < 0.01


@pytest.mark.parametrize("options", [{"far": 0}, {"far": 5}, {"far": np.nan}, {"far": 1e-12}, {"cost": "x"}])
def test_a_wrong_rate_is_refused(service, clip, options):
    with pytest.raises(errors.BadRequest):
        service.verify("john", clip("john", 4), **options)
    assert service.speakers.show("john").attempts == ()


def test_compare_does_not_import_the_store(clip):
    code = "import sys, voxkernel; voxkernel.compare(*sys.argv[1:]); assert 'sqlalchemy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, clip("john", 1), clip("john", 2)], check=True)


def test_identify_finds_the_owner_or_nobody(service, clip):
    found, stranger = service.identify(clip("john", 4)), service.identify(clip("cori", 4), top=1)
    assert (bool(found), found.name, [each.name for each in found.candidates]) == (
        True,
        "john",
        ["john", "ljspeech"],
    )
    assert (bool(stranger), stranger.name, stranger.searched, len(stranger.candidates)) == (False, None, 2, 1)
    assert [(each.name, each.outcome) for each in service.speakers.audit()[2:]] == [
        ("john", "accepted"),
        (None, "rejected"),
    ]


def test_identify_shares_the_rate_among_the_gallery(service, clip):
    [best] = service.identify(clip("john", 4), far=0.02, top=1).candidates
    assert best.far == 0.02
    assert best.threshold == service.verify("john", clip("john", 4), far=0.01).threshold


def test_a_gallery_without_sketches_is_kept_until_the_store_changes(service, path, clip, monkeypatch):
    monkeypatch.setattr(gallery, "can_use_sketches", lambda _: False)
    read, current_voices = [], gallery.current_voices

    def counting(connection, people):
        read.append([person.name for person in people])
        return current_voices(connection, people)

    monkeypatch.setattr(gallery, "current_voices", counting)
    assert not service.identify(clip("cori", 4))
    service.verify("john", clip("cori", 4))
    assert not service.identify(clip("cori", 4))
    voxkernel.enroll("cori", clip("cori", 1), store=path)
    assert service.identify(clip("cori", 4)).name == "cori"
    assert [names for names in read if names] == [["john", "ljspeech"], ["cori"]]
    Service(path).speakers.delete("cori", "john", "ljspeech")
    assert service.identify(clip("cori", 4)).searched == 0


def test_a_search_over_several_blocks_gives_the_scores_of_verify(service, clip, monkeypatch):
    monkeypatch.setattr(gallery, "_BLOCK_IDS", 3)
    monkeypatch.setattr(search, "_SPARE", 0)
    for voice, number in [("cori", 1), ("john", 3), ("cori", 2), ("ljspeech", 3), ("cori", 3)]:
        service.enroll(f"{voice} {number}", clip(voice, number))
    names = [person.name for person in service.speakers.list()]
    scores = {name: service.verify(name, clip("cori", 4), adapt=False).score for name in names}
    found = service.identify(clip("cori", 4), top=4)
    assert [each.name for each in found.candidates] == sorted(scores, key=scores.get, reverse=True)[:4]
    assert all(each.score == pytest.approx(scores[each.name], abs=2e-6) for each in found.candidates)


@pytest.mark.parametrize("verb", ["verify", "identify"])
@pytest.mark.parametrize("change", ["delete", "replace"])
def test_nobody_is_accepted_on_a_voiceprint_that_went_meanwhile(service, clip, monkeypatch, verb, change):
    decide = System.judge

    def interrupted(*arguments, **options):
        monkeypatch.undo()
        if change == "delete":
            service.speakers.delete("john")
        else:
            service.enroll("john", clip("cori", 1), replace=True)
        return decide(*arguments, **options)

    monkeypatch.setattr(System, "judge", interrupted)
    with pytest.raises((errors.UnknownName, errors.StoreError)):
        service.verify("john", clip("john", 4)) if verb == "verify" else service.identify(clip("john", 4))


def test_each_voiceprint_is_scored_by_the_model_that_made_it(service, path, clip, shifted):
    before = service.verify("john", clip("john", 4), adapt=False)
    newer = Service(path, shifted("newer"))
    assert newer.verify("john", clip("john", 4), adapt=False, allow_repeats=True) == before
    assert newer.enroll("john", clip("john", 3), append=True).model == before.model
    assert newer.enroll("cori", clip("cori", 1)).model == "newer"
    found = service.identify(io.BytesIO(clip("cori", 2).read_bytes()))
    assert (found.name, found.searched) == ("cori", 3)
    assert found.candidates[0].score == newer.compare(clip("cori", 1), clip("cori", 2)).score
    service.speakers.delete("cori")
    with service.store.reading() as connection:
        assert list(models.entries(connection)) == [service.model.digest_of("speaker")]


def test_a_calibration_reaches_running_services_and_survives_enrolment(service, path, clip, shifted):
    before = service.verify("john", clip("john", 4), adapt=False).score
    named = Service(path, shifted()).verify("john", clip("john", 4), adapt=False).score
    assert named > before == service.verify("john", clip("john", 4), adapt=False).score
    Registry(Service(path).store, None).adopt(shifted())
    assert service.verify("john", clip("john", 4), adapt=False).score == named
    assert service.identify(clip("john", 4)).candidates[0].score == named
    service.speakers.delete("john", "ljspeech")
    uncalibrated = Service(path, service.model)
    uncalibrated.enroll("john", [clip("john", 1), clip("john", 2)])
    assert uncalibrated.verify("john", clip("john", 4), adapt=False).score == named


def test_a_stores_calibration_outlasts_a_new_system_and_is_undone_without_the_model(path, clip, shifted):
    embedded = embedded_model()
    free_speech = embedded.only(embedded.digest_of("speaker"))
    before = voxkernel.verify("john", clip("john", 4), adapt=False, store=path).score
    Registry(Service(path).store, free_speech).adopt(shifted())
    with Service(path, free_speech.joined(embedded.only(embedded.digest_of("passphrase")))) as service:
        service.enroll("again", [clip("john", 1), clip("john", 2)])
        scores = {service.verify(name, clip("john", 4), adapt=False).score for name in ("john", "again")}
        with service.store.reading() as connection:
            assert len(models.entries(connection)) == len(scores) == 1
    assert scores != {before}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "load_model", lambda _: shifted("a later release"))
        voxkernel.reset_calibration(path)
    assert voxkernel.verify("john", clip("john", 4), adapt=False, store=path).score == before
