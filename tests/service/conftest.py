from dataclasses import replace

import pytest

from voxkernel import Service
from voxkernel.service.demo import EXAMPLES
from voxkernel.system import system
from voxkernel.system.model import embedded_model


@pytest.fixture(scope="session")
def clip():
    return lambda voice, number: EXAMPLES / f"{voice}-{number}.opus"


@pytest.fixture(scope="session")
def shifted():
    """The embedded model with a calibration that scores higher; with a name, a different model."""

    def make(name=None):
        model = embedded_model()
        system = model.system()
        moved = tuple(each and replace(each, offset=each.offset + 1) for each in system.calibrations)
        model = model.recalibrated(replace(system, calibrations=moved))
        return replace(model, name=name, digest=name, digests={}) if name else model

    return make


@pytest.fixture
def wide_gate(monkeypatch):
    """Learn whatever is accepted at 1%: the short example clips do not reach the real gate."""
    for name in "FREE_SPEECH", "PASS_PHRASES":
        monkeypatch.setattr(system, name, replace(getattr(system, name), gate_far=0.01, enrolment_far=0.01))


@pytest.fixture(scope="session")
def two_people(tmp_path_factory, clip):
    path = tmp_path_factory.mktemp("two people") / "store.db"
    with Service(path) as service:
        for voice in ("john", "ljspeech"):
            service.enroll(voice, [clip(voice, 1), clip(voice, 2)])
    return path.read_bytes()


@pytest.fixture
def path(tmp_path, two_people):
    """A store with john and ljspeech, each from clips 1 and 2."""
    path = tmp_path / "voices.db"
    path.write_bytes(two_people)
    return path


@pytest.fixture
def service(path):
    with Service(path) as service:
        yield service
