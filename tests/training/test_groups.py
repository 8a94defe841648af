import numpy as np
import pytest

from voxkernel.audio.recording import Clip
from voxkernel.corpus.corpora import Utterance
from voxkernel.embedders.projection import GroupNapSettings, unit_length
from voxkernel.frontend.voice import median_pitch
from voxkernel.service.demo import EXAMPLES
from voxkernel.training.groups import GROUP_SIZE, draw_groups, populations
from voxkernel.training.split import grouped


@pytest.mark.parametrize("hz", [85, 120, 210, 310])
def test_the_pitch_of_a_buzz_is_found(hz):
    time = np.arange(16000) / 16000
    samples = sum(np.sin(2 * np.pi * k * hz * time) / k for k in range(1, 20)).astype(np.float32)
    assert median_pitch(samples, 16000, np.ones(98, bool)) == pytest.approx(hz, rel=0.03)


def test_populations_go_by_corpus_and_sex_and_by_pitch_where_none_is_listed():
    def people(voice, corpus, sex, count):
        clip = Clip(EXAMPLES / f"{voice}-1.opus", end=2.5, sex=sex)
        return [Utterance("", clip, f"{corpus} {voice} {n}", corpus=corpus) for n in range(count)]

    everybody = [*people("john", "a", None, 6), *people("cori", "a", None, 7), *people("john", "b", "m", 8)]
    everybody += [*people("john", "c", "m", 2), *people("john", "d", None, 2), *people("john", "e", "m", 5)]
    assert sorted(map(len, populations(everybody, 100, 0, map))) == [6, 7, 8, 9]


def test_a_group_shares_its_condition_and_tests_come_from_another_session():
    speakers = [
        [Utterance("", Clip(""), str(who), str(day)) for day in range(3) for _ in range(4)]
        for who in range(20)
    ]
    members = list(draw_groups([speakers[:10], speakers[10:]], 30, ["clean"], 5, seed=0))
    for own in grouped(members, lambda member: member.enrolment[0][1].group).values():
        assert len({member.enrolment[0][0].speaker for member in own}) == GROUP_SIZE
        assert len({member.population for member in own}) == 1
        for side in "enrolment", "tests":
            assert len({(how.channel, how.setup) for member in own for _, how in getattr(member, side)}) == 1
    assert all(member.enrolment[0][0].session != member.tests[0][0].session for member in members)


def test_group_nap_removes_what_groups_share_and_keeps_the_rest(rng):
    def draw(count):
        labels = np.arange(8 * count) // 8
        shifts = 12 * rng.normal(size=(count, 2)) @ np.eye(2, 40)
        return (rng.normal(size=(8 * count, 40)) + shifts[labels]).astype(np.float32), labels

    def within_groups(vectors, labels):
        return (vectors @ vectors.T)[np.triu(labels[:, None] == labels, 1)].mean()

    projection, (vectors, labels) = GroupNapSettings(strength=20).train(*draw(200)), draw(30)
    assert (
        within_groups(projection(vectors), labels) < 0.1 < 0.6 < within_groups(unit_length(vectors), labels)
    )
