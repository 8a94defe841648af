"""A whole recording's turns, and the voices in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from voxkernel.arrays import Indices, total
from voxkernel.audio.decode import as_clip, clip_name
from voxkernel.audio.recording import Audio
from voxkernel.diarization.channels import Channel, survey
from voxkernel.diarization.clustering import SAME_TALKER, label_rows
from voxkernel.diarization.spans import Span
from voxkernel.diarization.voices import Talker, has_large_network, join_voices, observe_talkers
from voxkernel.errors import NoSpeech
from voxkernel.system.system import System
from voxkernel.verifiers.fused import Observation

_SURELY_SAME = 7.0  # where a large network follows, the track joins only what leaves no doubt
_SECONDS_TO_JOIN, _SECONDS_TO_NAME = 10, 40  # of each talker's speech


@dataclass(frozen=True, eq=False)
class Diarization:
    audio: Audio  # which must be readable again
    channels: Mapping[int, Channel]
    spans: Mapping[int, list[Span]]  # by channel
    known: dict[System, dict[Talker, Observation]] = field(default_factory=dict)

    def voices(self, system: System) -> dict[Talker, Observation]:
        """The talkers who say enough to be judged, as this system hears them."""
        if system not in self.known:
            self.known[system] = observe_talkers(
                system, self.audio, self.channels, self.spans, _SECONDS_TO_NAME
            )
        return self.known[system]


def diarize(audio: Audio, system: System | None, count: int | None = None) -> Diarization:
    """The embedded network finds the turns. A `system` with a larger one then decides who is who.

    `count` is the number of talkers in each channel, if that is known.
    """
    if not (channels := survey(audio)):
        raise NoSpeech(
            f"{clip_name(as_clip(audio))}: no speech: only silence, noise, tones, music or whispering. "
            "Check that it is the right file and channel."
        )
    judge = system if system and has_large_network(system) else None
    same = _SURELY_SAME if judge or count else SAME_TALKER
    labels = {
        number: label_rows(each.space, each.rows, each.pauses, same=same, count=None if judge else count)
        for number, each in channels.items()
    }
    if not judge:
        return Diarization(audio, channels, _spans(channels, labels))
    heard = observe_talkers(judge, audio, channels, _spans(channels, labels), _SECONDS_TO_JOIN)
    voices: dict[Talker, Observation] = {}
    for number, own in labels.items():
        if parts := sorted(talker for channel, talker in heard if channel == number):
            joined = join_voices(judge, [heard[number, part] for part in parts], count)
            labels[number] = _relabelled(own, parts, joined)
            for talker in np.unique(joined).tolist():
                voices[number, talker] = total(heard[number, x] for x in np.array(parts)[joined == talker])
    return Diarization(audio, channels, _spans(channels, labels), {judge: voices})


def _spans(channels: Mapping[int, Channel], labels: Mapping[int, Indices]) -> dict[int, list[Span]]:
    return {number: each.spans(labels[number]) for number, each in channels.items()}


def _relabelled(labels: Indices, parts: list[int], joined: Indices) -> Indices:
    """The rows' new labels. Talkers who said too little to be judged share one more."""
    renamed = np.full(labels.max() + 1, joined.max() + 1)
    renamed[parts] = joined
    return renamed[labels]
