"""The pure update, on toy speakers, for each kind of verifier."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from voxkernel import archive
from voxkernel.embedders.projection import NapSettings
from voxkernel.embedders.supervector import SupervectorSettings
from voxkernel.frontend.fingerprint import Fingerprint
from voxkernel.frontend.speech import Quality
from voxkernel.models.ubm import UbmSettings
from voxkernel.scoring.calibration import fit_calibration
from voxkernel.scoring.trials import LabelledScores
from voxkernel.system.extractors import Extractor, ObservedFile
from voxkernel.system.policy import FREE_SPEECH
from voxkernel.system.system import System
from voxkernel.system.voice import HOURS_APART, enrolled, update
from voxkernel.verifiers.cosine import CosineSettings
from voxkernel.verifiers.frame_svm import FrameSvmSettings
from voxkernel.verifiers.fused import Fused, Part
from voxkernel.verifiers.mixtures import GmmMlSettings, GmmUbmSettings
from voxkernel.verifiers.normalized import NormalizationSettings
from voxkernel.verifiers.score_space import ScoreSpaceSettings
from voxkernel.verifiers.svm import SvmSettings

UBM = UbmSettings(components=4)
VECTORS = {"embedder": SupervectorSettings(ubm=UBM), "projection": NapSettings(rank=2)}
KINDS = {
    "cosine": CosineSettings(**VECTORS),
    "svm": SvmSettings(**VECTORS, impostors=100),
    "gmm-ubm": GmmUbmSettings(ubm=UBM),
    "score-space": ScoreSpaceSettings(ubm=UBM, nap_rank=2, impostors=100),
    "gmm-ml": GmmMlSettings(components=4, ubm=UBM),
    "frame-svm": FrameSvmSettings(codes=16, impostor_codes=64),
}
# Toy voices have too few dimensions for a stricter gate.
OPEN = replace(FREE_SPEECH, gate_far=0.15, enrolment_far=0.15, stretch_score=-np.inf)
DAY, ONE = 24 * 3600, np.array([[0, 0]])


@pytest.fixture(scope="module")
def systems(background, cohort, say):
    def build(kind):
        verifier = NormalizationSettings(method="z", size=40).train(KINDS[kind].train(background), cohort)
        fused = Fused({"part": Part(background.frontend, verifier, (1, 1, 1))})
        voiceprints = [fused.enroll([fused.observe(say(who, 0))]) for who in range(20, 40)]
        pairs = np.indices((20, 20)).reshape(2, -1).T
        measured = fused.measure(voiceprints, [fused.observe(say(who, 1)) for who in range(20, 40)], pairs)
        trials = LabelledScores(measured, pairs[:, 0] == pairs[:, 1], pairs, np.zeros(len(pairs), int))
        calibration = replace(fit_calibration(trials), smallest_far=0.001)
        return System(Extractor(fused, "bandwidth", 1.0), (calibration,) * 3)

    return {kind: build(kind) for kind in KINDS}


def observed(system, take):
    """With a fingerprint that is like no other."""
    bits = np.random.default_rng(zlib.crc32(take.data.tobytes())).integers(256, size=(100, 2), dtype=np.uint8)
    return ObservedFile(system.extractor.verifier.observe(take), Fingerprint(bits, np.ones(100, bool)))


def voice_of(system, take):
    return enrolled(system, [observed(system, take)])


def offer(system, voice, take, now=0.0, supervised=False):
    return update(system, voice, observed(system, take), now, supervised=supervised, policy=OPEN)


def raw(system, voiceprint, take):
    fused = system.extractor.verifier
    return fused.score([voiceprint], [fused.observe(take)], ONE)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_supervised_updates_follow_a_new_voice_in_bounded_space(kind, systems, say):
    system = systems[kind]
    start = voice = voice_of(system, say(1, 0))
    before = archive.pack(start.voiceprint)
    for take in range(12):
        voice = offer(system, voice, say(2, take), supervised=True)
    assert raw(system, voice.voiceprint, say(2, 99)) > raw(system, start.voiceprint, say(2, 99))
    assert len(archive.pack(voice.voiceprint)) < 1.05 * len(before) + 100  # its numbers have more digits
    assert archive.pack(voice.enrolment) == archive.pack(start.voiceprint) == before


@pytest.mark.parametrize("kind", KINDS)
def test_unsupervised_updates_take_the_owner_only(kind, systems, say):
    system = systems[kind]
    voice = voice_of(system, say(1, 0))
    assert offer(system, voice, say(2, 1)) is None
    assert offer(system, voice, say(1, 1))


def test_updates_are_hours_apart_and_need_a_calibration_that_reaches_the_gate(systems, say):
    system = systems["cosine"]
    voice = offer(system, voice_of(system, say(1, 0)), say(1, 1), now=DAY)
    assert offer(system, voice, say(1, 2), now=DAY + HOURS_APART * 3600 - 1) is None
    assert offer(system, voice, say(1, 2), now=0.0) is None  # the clock went back
    assert offer(system, voice, say(1, 2), now=2 * DAY)
    coarse = replace(system, calibrations=(replace(system.calibrations[0], smallest_far=0.01),) * 3)
    assert offer(coarse, voice, say(1, 2), now=2 * DAY) is None


def test_the_enrolment_stops_a_voice_that_the_current_voiceprint_would_admit(systems, say):
    system = systems["cosine"]
    owner, intruder = (voice_of(system, say(who, 0)) for who in (1, 2))
    assert offer(system, intruder, say(2, 1))
    assert (
        offer(system, replace(owner, enrolment=owner.voiceprint, voiceprint=intruder.voiceprint), say(2, 1))
        is None
    )


def test_old_evidence_fades_the_enrolment_stays_and_a_long_recording_is_capped(systems, say):
    system, keep = systems["cosine"], OPEN.keep
    voice, later = voice_of(system, say(1, 0)), [say(2, take) for take in range(5)]
    for take in later:
        voice = offer(system, voice, replace(take, quality=Quality(600.0, False, 30.0)), supervised=True)
    first, *rest = (system.extractor.verifier.observe(x).parts["part"].inner.sum for x in [say(1, 0), *later])
    expected = first + sum(keep**age * each for age, each in enumerate(reversed(rest)))
    assert voice.voiceprint.sides[0].parts["part"].inner.sum == pytest.approx(expected, abs=1e-4)


def test_a_call_leaves_the_wideband_side_alone_and_a_microphone_makes_none(systems, say):
    system = systems["svm"]
    wide = voice_of(system, say(1, 0))
    called = offer(system, wide, say(1, 1, narrowband=True), supervised=True)
    assert archive.pack(called.voiceprint.sides[0]) == archive.pack(wide.voiceprint.sides[0])
    assert [side.files for side in offer(system, called, say(1, 2), supervised=True).voiceprint.sides] == [
        2,
        3,
    ]
    narrow = offer(system, voice_of(system, say(1, 0, narrowband=True)), say(1, 1), supervised=True)
    assert [side.quality.narrowband for side in narrow.voiceprint.sides] == [True]


def test_calls_never_adapt_unsupervised(systems, say):
    system = systems["cosine"]
    assert offer(system, voice_of(system, say(1, 0)), say(1, 1, narrowband=True)) is None
    assert offer(system, voice_of(system, say(1, 0, narrowband=True)), say(1, 1)) is None
