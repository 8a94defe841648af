import time
from dataclasses import replace

import pytest

import voxkernel
from voxkernel import Service
from voxkernel.cli.app import main
from voxkernel.service.registry import Registry
from voxkernel.system.model import embedded_model
from voxkernel.system.upgrading import Successor, is_better
from voxkernel.system.voice import enrolled


def recalibrated(name, owners_gain=0.0, **changes):
    """A model of its own, whose calibration expects owners to score so much higher."""
    model = embedded_model()
    calibrations = tuple(
        replace(each, owners=replace(each.owners, levels=each.owners.levels - owners_gain), **changes)
        for each in model.system().calibrations
    )
    model = model.recalibrated(replace(model.system(), calibrations=calibrations))
    return replace(model, name=name, digest=name, digests={})


@pytest.fixture
def newer(path):
    with Service(path, recalibrated("newer", 1)) as service:
        yield service


@pytest.fixture(scope="module")
def heard(clip):
    observe = embedded_model().system().extractor.observe_file
    return {voice: [observe(clip(voice, number)) for number in (1, 2, 3)] for voice in ("john", "cori")}


def test_vouched_speech_moves_a_person_once_it_is_enough_and_rollback_undoes_that(newer, path, clip, capsys):
    def score(service):
        return service.verify("john", clip("john", 1), adapt=False, allow_repeats=True)

    old = embedded_model().name
    assert newer.adapt("john", clip("john", 3)).upgrade.progress == pytest.approx(1 / 3, abs=0.1)
    waiting, before = newer.enroll("john", clip("john", 4), append=True), score(newer)
    assert (waiting.model, before.model, waiting.upgrade.model) == (old, old, "newer")
    main(["speakers", "list", "--store", str(path)])
    assert f"({waiting.upgrade.progress:.0%} of the way to newer)" in capsys.readouterr().out

    moved = newer.adapt("john", clip("john", 5))
    assert (moved.model, moved.upgrade, moved.files) == ("newer", None, 3)
    assert newer.speakers.audit("john")[-1].verb == "upgrade"
    assert newer.identify(clip("john", 2)).candidates[0].model == "newer"
    with Service(path.with_name("afresh.db"), newer.model) as afresh:
        afresh.enroll("john", [clip("john", number) for number in (3, 4, 5)])
        assert score(newer) == score(afresh)
    assert newer.speakers.rollback("john").upgrade == waiting.upgrade
    assert score(newer) == before
    assert newer.speakers.rollback("john", to=1).upgrade is None


def test_a_login_that_is_accepted_but_not_learnt_does_not_count(newer, clip):
    decision = newer.verify("john", clip("john", 3))
    assert (decision.accepted, decision.adapted, newer.speakers.show("john").upgrade) == (True, False, None)


def test_three_logins_that_pass_the_gate_move_a_person(newer, clip, monkeypatch, wide_gate):
    def log_in(voice, number, hours):
        monkeypatch.setattr(time, "time", lambda: start + 3600 * hours)
        newer.verify("john", clip(voice, number))
        return newer.speakers.show("john")

    start = time.time()
    assert log_in("cori", 1, 0).upgrade is None
    assert log_in("john", 3, 7).upgrade.progress < 0.34
    assert log_in("john", 4, 14).upgrade.progress < 0.67
    assert log_in("john", 5, 21).model == "newer"


def test_logins_of_different_voices_never_share_a_voiceprint(heard):
    system = embedded_model().system()
    successor, voice = Successor(system, "newer", "newer"), enrolled(system, heard["john"])
    john, cori = ([file.observation for file in heard[name]] for name in ("john", "cori"))
    seeded = successor.with_login(successor.with_login(voice, cori[0] * 100), cori[1] * 100)
    assert successor.taken_over(seeded) is None  # however long they are
    assert len(successor.with_login(seeded, john[0]).logins["newer"]) == 1
    vouched = successor.with_vouched(seeded, john[:1])
    assert vouched.logins == {"newer": ()}
    assert successor.with_login(vouched, cori[2]) is vouched
    assert len(successor.with_login(vouched, john[1]).logins["newer"]) == 1


def test_a_model_is_better_only_if_it_rejects_fewer_and_can_decide_as_much():
    old, better = embedded_model().system(), recalibrated("", 1).system()
    assert is_better(better, old)
    assert not is_better(old, better)
    assert not is_better(old, old)
    assert not is_better(recalibrated("", 1, smallest_far=0.005).system(), old)
    assert not is_better(replace(better, calibrations=(better.calibrations[0], None, None)), old)


def test_nobody_slides_to_the_embedded_model_or_out_of_the_stores_calibration(service, newer, path, clip):
    voxkernel.enroll("cori", clip("cori", 1), store=path, model=recalibrated("chosen", -1))
    assert service.adapt("cori", clip("cori", 2)).upgrade is None
    Registry(service.store, None).adopt(embedded_model())
    assert newer.adapt("john", clip("john", 3)).upgrade is None
    Registry(service.store, newer.model).adopt(newer.model)
    assert newer.adapt("john", clip("john", 4)).upgrade
