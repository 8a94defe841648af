"""From audio to the features that verifiers observe, the same way in training and in use."""

from dataclasses import dataclass, replace
from typing import Literal

from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.protocol import Embedder
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.quality import Quality
from voxkernel.frontend.speech import Speech

# What makes a recording a telephone one: its bandwidth, or first the `condition` that its list gave.
ConditionRule = Literal["bandwidth", "labels"]

CONDITION_NAMES: dict[ConditionRule, tuple[str, str, str]] = {
    "bandwidth": ("microphone", "crossed", "telephone"),
    "labels": ("interview-interview", "interview-phone", "phone-phone"),
}
_IS_TELEPHONE = {
    **dict.fromkeys(["phone", "telephone", "tel", "call", "phonecall", "cts"], True),
    **dict.fromkeys(["interview", "int", "microphone", "mic"], False),
}


@dataclass(frozen=True, eq=False)
class Heard:
    speech: Speech

    @property
    def quality(self) -> Quality:
        return self.speech.quality

    @property
    def sex(self) -> str | None:
        return self.speech.recording.sex

    def frames(self, frontend: FrontEnd) -> Frames:
        return self.speech.frames(frontend)

    def vector(self, frontend: FrontEnd, embedder: Embedder) -> Vector:
        return embedder.embed(self.frames(frontend))


def hear(speech: Speech, rule: ConditionRule) -> Heard:
    telephone = _IS_TELEPHONE.get(speech.recording.condition or "", speech.quality.narrowband)
    recording = replace(speech.recording, condition="phone" if telephone else "interview")
    quality = replace(speech.quality, narrowband=telephone) if rule == "labels" else speech.quality
    return Heard(replace(speech, recording=recording, quality=quality))
