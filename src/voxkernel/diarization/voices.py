"""The second pass: a system observes some of each talker's speech, to name them, or to join two."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from voxkernel.arrays import Floats, Indices, total
from voxkernel.audio.recording import Audio
from voxkernel.diarization.channels import Channel, blocks_of
from voxkernel.diarization.clustering import agglomerate
from voxkernel.diarization.spans import Span
from voxkernel.embedders.onnx import OnnxEmbedder
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Speech
from voxkernel.system.system import System
from voxkernel.system.talkers import embedded_network
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.protocol import Batch

type Talker = tuple[int, int]  # a channel's number, and a talker in it

_EDGE_FRAMES = 40  # left out at each end of a turn, where somebody else may talk too
_EXCERPT_FRAMES = 100, 800  # the least and the most
_SAME_VOICE = 5.0  # a log likelihood ratio; one voice in one recording scores far higher than across days


def has_large_network(system: System) -> bool:
    """Whether it tells voices apart by another network than the one that made the track."""
    verifiers = [part.verifier for part in system.extractor.verifier.parts.values()]
    spaces = (getattr(getattr(each, "inner", each), "space", None) for each in verifiers)
    embedders = (getattr(space, "embedder", None) for space in spaces)
    return any(isinstance(x, OnnxEmbedder) and x.digest != embedded_network().digest for x in embedders)


def observe_talkers(
    system: System,
    audio: Audio,
    channels: Mapping[int, Channel],
    spans: Mapping[int, Sequence[Span]],
    seconds: float,
) -> dict[Talker, Observation]:
    """From about so many `seconds` of each talker's longest turns. Who says too little is left out."""
    wanted: dict[tuple[int, int], list[Span]] = defaultdict(list)
    for number, channel in channels.items():
        for block, excerpt in _excerpts(channel, spans[number], seconds):
            wanted[number, block].append(excerpt)
    heard: dict[Talker, list[Observation]] = defaultdict(list)
    for number, first, recording, _ in blocks_of(audio) if wanted else ():
        for start, stop, talker in wanted.pop((number, first), ()):
            speech = Speech(recording, *channels[number].blocks[first]).cut(start - first, stop - first)
            heard[number, talker].append(system.extractor.observe_speech(speech))
        if not wanted:
            break
    return {talker: total(own) for talker, own in heard.items()}


def _excerpts(channel: Channel, spans: Sequence[Span], seconds: float) -> Iterator[tuple[int, Span]]:
    """Each lies in one block, whose first frame comes with it."""
    least, most = _EXCERPT_FRAMES
    firsts, candidates = np.array(list(channel.blocks)), []
    for start, stop, talker in spans:
        edge = min(_EDGE_FRAMES, (stop - start) // 8)
        start, stop = start + edge, stop - edge
        for first in firsts[max(firsts.searchsorted(start, "right") - 1, 0) : firsts.searchsorted(stop)]:
            spoken = first + np.flatnonzero(channel.blocks[first][0])
            spoken = spoken[(start <= spoken) & (spoken < stop)]
            if len(spoken) >= least:
                for part in np.array_split(spoken, -(-len(spoken) // most)):
                    candidates.append((len(part), int(first), Span(int(part[0]), int(part[-1]) + 1, talker)))
    taken: dict[int, int] = defaultdict(int)
    for frames, first, excerpt in sorted(candidates, reverse=True):
        if taken[excerpt.talker] < seconds * FRAMES_PER_SECOND:
            taken[excerpt.talker] += frames
            yield first, excerpt


def join_voices(system: System, observations: Sequence[Observation], count: int | None) -> Indices:
    """A number for each observation: the same for those that the system takes for one voice."""
    voices = list(observations)

    def likeness(one: int) -> Floats:
        pairs = np.column_stack([np.zeros(len(voices), np.intp), np.arange(len(voices))])
        return system.score([system.enroll([voices[one]])], Batch(voices), pairs)

    def join(kept: int, gone: int) -> None:
        voices[kept] += voices[gone]

    return agglomerate(len(voices), likeness, join, -np.inf if count else _SAME_VOICE, count or 1)
