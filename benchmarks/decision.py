"""From a WAV file to a decision on an enrolled speaker, with the embedded model."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import voxkernel
from benchmarks.harness import Skip, compare
from tools import voices
from voxkernel.verifiers.protocol import ONE_PAIR


def run():
    try:
        with warnings.catch_warnings(action="ignore"):
            import resemblyzer
            import torch
    except ImportError as error:
        raise Skip(f"Resemblyzer is not installed ({error})") from error
    torch.set_num_threads(1)
    encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)
    with tempfile.TemporaryDirectory() as name, voxkernel.Service(Path(name, "store.db")) as service:
        enrolment = voices.write(Path(name, "enrol.wav"), voices.speech("john", 15))
        service.enroll("john", enrolment)
        system = service.model.system()
        voiceprint = system.enroll([system.observe(enrolment)])
        owner = encoder.embed_utterance(resemblyzer.preprocess_wav(enrolment))

        def theirs(test):
            return encoder.embed_utterance(resemblyzer.preprocess_wav(test)) @ owner

        def in_memory(test):
            return system.judge(
                system.measure([voiceprint], [system.extractor.observe_one_talker(test)], ONE_PAIR)
            ).scores[0]

        def stored(test):
            return service.verify("john", test, adapt=False, allow_repeats=True).score

        for seconds, how, ours in (5, "", in_memory), (30, "", in_memory), (5, ", with the store", stored):
            tests = [
                voices.write(Path(name, f"{voice}.wav"), voices.speech(voice, seconds, first=4))
                for voice in voices.VOICES
            ]
            yield compare(
                f"{seconds} s WAV to a decision{how}",
                "Resemblyzer",
                partial(each, theirs, tests),
                partial(each, ours, tests),
                check=check,
                target=2,
            ).noting(seconds * len(tests))


def each(score, tests):
    return [score(test) for test in tests]


def check(scores, cosines):
    assert np.argmax(scores) == np.argmax(cosines) == voices.VOICES.index("john")
