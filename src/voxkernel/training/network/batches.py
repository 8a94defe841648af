"""Training examples for a network: crops of each speaker's speech, in simulated conditions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from voxkernel.arrays import Floats, Frames, Indices, Map, Samples
from voxkernel.audio.decode import WIDE_RATE, read_audio
from voxkernel.audio.resample import resample
from voxkernel.corpus.clips import Utterance
from voxkernel.embedders.onnx import PRESETS
from voxkernel.errors import CorpusTooSmall, UnusableAudio
from voxkernel.frontend.pipeline import LEVELLED_PEAK
from voxkernel.frontend.runs import smooth, widen
from voxkernel.frontend.speech import detect_speech
from voxkernel.training.augmentation.conditions import Backgrounds
from voxkernel.training.network.settings import NetworkSettings

FRONTEND = PRESETS["voxkernel"]
_HOP = WIDE_RATE // 100
_PAUSE_FRAMES = 5  # kept on each side of speech
_SPARE = 1.2  # a crop is this much too long, and loses its quietest frames as it would to the speech detector
_SHARING = 6  # speakers of a batch in each condition

Pcm = NDArray[np.int16]


@dataclass(frozen=True)
class Session:
    """Samples that stay in their file until they are sliced, so a corpus need not fit in memory."""

    path: Path
    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, stretch: slice) -> Pcm:
        wanted = range(self.start, self.end)[stretch]
        return np.fromfile(self.path, np.int16, len(wanted), offset=2 * wanted.start)


def gather_speech(corpus: Sequence[Utterance], folder: Path, map: Map) -> list[list[Session]]:
    """Each speaker's sessions, without long pauses. They are kept in `folder`."""
    samples, index = folder / "speech.pcm", folder / "speech.json"
    if not index.exists():
        ordered = sorted(corpus, key=lambda one: (one.speaker, one.session or "", one.id))
        spans: dict[str, dict[str, list[int]]] = {}
        with samples.open("wb") as file:
            for utterance, speech in zip(ordered, map(_speech_of, ordered), strict=True):
                if len(speech):
                    sessions, start = spans.setdefault(utterance.speaker, {}), file.tell() // 2
                    sessions.setdefault(utterance.session or "", [start, start])[1] = start + len(speech)
                    file.write(speech.tobytes())
        if len(spans) < 2:
            raise CorpusTooSmall(
                "A network needs speech from two speakers at least, and thousands to do well."
            )
        index.write_text(json.dumps([list(sessions.values()) for sessions in spans.values()]))
    return [[Session(samples, *span) for span in spans] for spans in json.loads(index.read_text())]


def _speech_of(utterance: Utterance) -> Pcm:
    try:
        speech = detect_speech(read_audio(utterance.clip))
    except UnusableAudio:
        return np.zeros(0, np.int16)
    kept = np.flatnonzero(widen(speech.mask, _PAUSE_FRAMES, _PAUSE_FRAMES).repeat(_HOP))
    samples = speech.samples(WIDE_RATE)[kept]
    level = np.sqrt(np.mean(samples**2)) if len(samples) else 1
    return np.asarray((samples * (2000 / level)).clip(-32767, 32767), np.int16)


@dataclass(frozen=True, eq=False)
class Batches:
    """The batch for each step, which depends on the step's number alone, so that a run can resume."""

    speakers: Sequence[Sequence[Session]]
    backgrounds: Backgrounds
    settings: NetworkSettings

    @property
    def classes(self) -> int:
        return len(self.speakers) * len(self.settings.speeds)

    def __len__(self) -> int:
        return self.settings.steps

    def __getitem__(self, step: int) -> tuple[Floats, Indices]:
        """Features (2 B, frames, bands) and their classes. Rows i and B + i are one voice in two conditions.

        Several speakers share each condition, so the condition is no help in telling them apart.
        """
        settings, rng = self.settings, np.random.default_rng([self.settings.seed, step])
        weights = np.sqrt([sum(map(len, sessions)) for sessions in self.speakers]).repeat(
            len(settings.speeds)
        )
        count = min(settings.speakers_per_batch, self.classes)
        classes = rng.choice(self.classes, count, replace=False, p=weights / weights.sum())
        sessions = rng.integers(1 << 30, size=count)
        crops = []
        for view in range(2):
            setups = rng.permutation(rng.integers(1 << 62, size=count).repeat(_SHARING)[:count])
            for label, session, setup in zip(classes, sessions + view, setups, strict=True):
                speaker, speed = divmod(int(label), len(settings.speeds))
                speech = self.speakers[speaker][session % len(self.speakers[speaker])]
                crops.append(self._crop(speech, settings.speeds[speed], int(setup), rng))
        return np.stack(crops), np.tile(classes, 2)

    def _crop(self, speech: Session, speed: float, setup: int, rng: np.random.Generator) -> Frames:
        length = int(self.settings.crop_frames * _SPARE + 3) * _HOP
        needed, start = int(length * speed) + 8, rng.integers(len(speech))
        joined = np.concatenate(
            [speech[start : start + needed], speech[: max(start + needed - len(speech), 0)]]
        )
        samples = np.resize(joined, needed).astype(np.float32)
        if speed != 1:
            samples = soxr.resample(samples, WIDE_RATE * speed, WIDE_RATE, "MQ")
        samples, rate = self.settings.augmentation(
            samples[:length], WIDE_RATE, setup=setup, rng=rng, backgrounds=self.backgrounds
        )
        return self._features(resample(samples, rate, WIDE_RATE), rng)

    def _features(self, samples: Samples, rng: np.random.Generator) -> Frames:
        bands = FRONTEND.static(samples * np.float32(LEVELLED_PEAK / (np.abs(samples).max() + 1e-9)))
        loudness, count = smooth(np.exp(bands).sum(axis=1)), self.settings.crop_frames
        frames: Frames = bands[np.sort(np.argsort(-loudness)[:count])]
        frames -= frames.mean(axis=0)
        if rng.random() < 0.3:  # a hole in the spectrogram (Park et al., 2019)
            first = rng.integers(frames.shape[1])
            frames[:, first : first + rng.integers(1, 9)] = 0
        return frames
