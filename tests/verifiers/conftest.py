"""Toy speakers: frames from one shared mixture, moved by a speaker's and a session's offset."""

from dataclasses import dataclass

import numpy as np
import pytest

from voxkernel.embedders.training_set import TrainingSet
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import Quality

FRONTEND = FrontEnd()
CENTRES = np.random.default_rng(0).normal(0, 4, (4, 6))


@dataclass(frozen=True, eq=False)
class Toy:
    speaker: str
    sex: str | None
    quality: Quality
    data: np.ndarray
    group = None

    @property
    def keys(self):
        return {FRONTEND: str(id(self))}

    def frames(self, frontend):
        return self.data

    def vector(self, frontend, embedder):
        return embedder.embed(self.data)


class Forgetful:
    def map(self, label):
        return map

    def remember(self, settings, data, compute):
        return compute()


def say(speaker, take, *, narrowband=False, sex="listed"):
    voice, rng = np.random.default_rng([1, speaker]), np.random.default_rng([2, speaker, take])
    means = CENTRES + voice.normal(0, 0.6, CENTRES.shape) + rng.normal(0, 0.1, 6) + speaker % 2
    frames = means[rng.integers(4, size=300)] + rng.normal(size=(300, 6))
    sex = "fm"[speaker % 2] if sex == "listed" else sex
    return Toy(str(speaker), sex, Quality(3.0, narrowband, 30.0), frames.astype(np.float32))


def _set_of(speakers):
    return TrainingSet([say(s, take) for s in speakers for take in range(3)], FRONTEND, 0, Forgetful(), "toy")


@pytest.fixture(scope="session", name="say")
def say_fixture():
    return say


@pytest.fixture(scope="session")
def background():
    return _set_of(range(100, 140))


@pytest.fixture(scope="session")
def cohort():
    return _set_of(range(200, 214))
