"""Enrol and verify the bundled voices, in a store that is thrown away."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.enrolment import Enrolled
from voxkernel.service.service import Service
from voxkernel.system.model import ModelSource

EXAMPLES = Path(__file__).parents[1] / "examples"

_ENROLLED = ("ljspeech", "john")  # cori stays a stranger
_CLAIMS = (
    ("ljspeech", "ljspeech-4.opus"),
    ("ljspeech", "cori-4.opus"),
    ("john", "john-4.opus"),
    ("john", "ljspeech-4.opus"),
)
_SEARCHES = ("john-5.opus", "cori-5.opus")


@dataclass(frozen=True)
class Demo:
    examples: Path
    enrolled: list[Enrolled]
    verified: list[tuple[str, Decision]]  # the file's name, and the answer
    identified: list[tuple[str, Identification]]


def demo(model: ModelSource = None) -> Demo:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder, "demo.db"), model) as service:
        enrolled = [service.enroll(name, sorted(EXAMPLES.glob(f"{name}-[123].opus"))) for name in _ENROLLED]
        verified = [(file, service.verify(name, EXAMPLES / file)) for name, file in _CLAIMS]
        identified = [(file, service.identify(EXAMPLES / file)) for file in _SEARCHES]
    return Demo(EXAMPLES, enrolled, verified, identified)
