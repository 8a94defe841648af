import numpy as np
import pytest

from voxkernel.embedders.glds import GldsSettings
from voxkernel.embedders.projection import NapSettings
from voxkernel.verifiers.cosine import CosineSettings
from voxkernel.verifiers.fused import Fused, Part
from voxkernel.verifiers.normalized import NormalizationSettings
from voxkernel.verifiers.protocol import score_all


@pytest.fixture(scope="module")
def inner(background):
    return CosineSettings(embedder=GldsSettings(order=2), projection=NapSettings(rank=2)).train(background)


def one_score(verifier, enrolment, test):
    voiceprint = verifier.enroll([verifier.observe(take) for take in enrolment])
    return score_all(verifier, [voiceprint], [verifier.observe(test)]).item()


def standard(score, others, top=None):
    others = np.sort(others)[::-1][:top]
    return (score - others.mean()) / others.std()


@pytest.mark.parametrize("method", ["z", "t", "zt", "s", "as"])
def test_each_norm_follows_its_definition(method, inner, cohort, say):
    model, test, members = say(1, 0), say(2, 0), cohort.examples

    def raw(a, b):
        return one_score(inner, [a], b)

    def z(a, b, top=None):
        return standard(raw(a, b), [raw(a, x) for x in members if x.speaker != a.speaker], top)

    def t(top=None):
        return standard(raw(model, test), [raw(x, test) for x in members], top)

    expected = {
        "z": lambda: z(model, test),
        "t": t,
        "zt": lambda: standard(z(model, test), [z(x, test) for x in members]),
        "s": lambda: (z(model, test) + t()) / 2,
        "as": lambda: (z(model, test, 10) + t(10)) / 2,
    }[method]()
    verifier = NormalizationSettings(method=method, size=len(members), top=10).train(inner, cohort)
    assert one_score(verifier, [model], test) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("sex", ["m", None])
def test_a_divided_cohort_uses_the_models_sex_listed_or_not(sex, inner, cohort, say):
    verifier = NormalizationSettings(method="t", by_sex=True).train(inner, cohort)
    model, test = say(1, 0, sex=sex), say(2, 0)
    men = [one_score(inner, [x], test) for x in cohort.examples if x.sex == "m"]
    assert one_score(verifier, [model], test) == pytest.approx(standard(one_score(inner, [model], test), men))


def test_a_cohort_takes_each_speaker_before_any_twice(inner, cohort):
    assert len(set(cohort.speakers[cohort.spread(14, "members")])) == 14
    assert len(NormalizationSettings(one_per_speaker=True).train(inner, cohort).voiceprints) == 14


@pytest.fixture(scope="module")
def fused(inner, background):
    return Fused(
        {
            "wide": Part(background.frontend, inner, (1, 0, 0)),
            "any": Part(background.frontend, inner, (10, 100, 1000)),
        }
    )


@pytest.mark.parametrize(
    ("enrolment", "test", "weight"), [(0, 0, 11), (0, 1, 100), (1, 0, 100), (1, 1, 1000)]
)
def test_weights_follow_the_condition(enrolment, test, weight, fused, inner, say):
    a, b = say(1, 0, narrowband=bool(enrolment)), say(1, 1, narrowband=bool(test))
    assert one_score(fused, [a], b) == pytest.approx(weight * one_score(inner, [a], b))


def test_adding_a_call_leaves_wideband_scores_alone_and_helps_calls(fused, inner, say):
    microphone, call = say(1, 0), say(1, 1, narrowband=True)
    tests = [say(1, 2), say(1, 3, narrowband=True)]
    expected = [
        11 * one_score(inner, [microphone], tests[0]),
        1000 * one_score(inner, [microphone, call], tests[1]),
    ]
    a, b = fused.observe(microphone), fused.observe(call)
    voiceprints = [
        fused.enroll([a, b]),
        fused.enroll([b], fused.enroll([a])),
        fused.enroll([a], fused.enroll([b])),
    ]
    np.testing.assert_allclose(
        score_all(fused, voiceprints, [fused.observe(x) for x in tests]), [expected] * 3, rtol=1e-5
    )
    assert [voiceprint.files for voiceprint in voiceprints] == [2, 2, 2]


def test_a_part_with_a_ceiling_cannot_say_more_than_that(inner, background, say):
    owner = one_score(inner, [say(1, 0)], say(1, 1))
    bounded = Fused({"part": Part(background.frontend, inner, (2, 2, 2), ceiling=owner - 0.1)})
    assert one_score(bounded, [say(1, 0)], say(1, 1)) == pytest.approx(2 * (owner - 0.1))
    assert one_score(bounded, [say(1, 0)], say(2, 1)) == pytest.approx(
        2 * one_score(inner, [say(1, 0)], say(2, 1))
    )
