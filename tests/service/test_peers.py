"""The other people in a store only ever make a decision stricter."""

import json

import pytest

import voxkernel
from tools import voices
from voxkernel.cli.app import main
from voxkernel.system.peers import FEWEST_PEERS

# One synthetic voice, a little faster each time: people who sound far more alike than strangers should.
SPEEDS = (0.9, 0.935, 0.97, 1.005, 1.04, 1.075, 1.11)


def says(number, speed):
    return voices.clip(f"john-{number}", speed), voices.RATE


@pytest.fixture
def family(tmp_path):
    with voxkernel.Service(tmp_path / "family.db") as service:
        for number, speed in enumerate(SPEEDS):
            service.enroll(f"john {number}", says(number % 4 + 1, speed))
        yield service


def test_sound_alikes_raise_the_bar_and_no_deletion_lowers_it_below_the_models(family):
    test = says(5, SPEEDS[3])
    alone = voxkernel.compare(says(4, SPEEDS[3]), test)
    margins = []
    for leaver in (0, 6, 1, 5, 2):
        decision = family.verify("john 3", test, adapt=False)
        assert decision.score <= alone.score
        assert decision.threshold >= alone.threshold
        if len(family.speakers.list()) < FEWEST_PEERS:
            assert (decision.score, decision.threshold) == (alone.score, alone.threshold)
        margins.append(decision.score - decision.threshold)
        family.speakers.unlock("john 3")
        family.speakers.delete(f"john {leaver}")
    assert margins[0] < margins[-1] - 1


def test_one_person_under_many_names_is_no_crowd(tmp_path):
    with voxkernel.Service(tmp_path / "copies.db") as service:
        for name in "abcdefg":
            service.enroll(name, says(1, 1))
        decision, alone = service.verify("a", says(2, 1)), voxkernel.compare(says(1, 1), says(2, 1))
    assert (decision.score, decision.threshold) == (alone.score, alone.threshold)


def test_check_counts_the_matches_and_names_the_pairs(family, tmp_path, capsys):
    family.enroll("cori", (voices.clip("cori-1"), voices.RATE))
    check = family.speakers.check()
    assert (check.people, check.pairs) == (8, 28)
    assert check.cross_match_rate == len(check.sound_alikes) / 28 > check.far
    assert not any("cori" in pair.names for pair in check.sound_alikes)
    assert main(["speakers", "check", "--store", str(tmp_path / "family.db"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["matches"] == check.matches
