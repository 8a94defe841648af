"""Export features for other tools, as a Kaldi archive or a NumPy .npz."""

import os
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from voxkernel.arrays import Floats, Frames
from voxkernel.audio.decode import WIDE_RATE, as_clip, read_pieces
from voxkernel.audio.recording import Audio, Clip
from voxkernel.corpus.faults import quote
from voxkernel.corpus.recordings import NOT_IN_KEYS, read_recordings
from voxkernel.corpus.tables import ListPath
from voxkernel.errors import BadRequest, TooLittleSpeech, UnusableAudio
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.spectrum import FRAME_MS, SHIFT_MS
from voxkernel.outputs import atomic_path
from voxkernel.parallel.pool import workers

if TYPE_CHECKING:
    from voxkernel.system.model import ModelSource

Kind = Literal["plp", "mfcc", "frames", "vector"]


def export_features(
    files: ListPath | Sequence[ListPath] | Mapping[str, Audio],
    output: ListPath,
    *,
    kind: Kind,
    model: ModelSource = None,
    encoding: str | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_unusable: bool = False,
) -> tuple[dict[str, tuple[int, ...]], list[str]]:
    """Write an array for each recording. Returns each key's shape, and why any were skipped.

    `files` are audio files, folders and corpora, or a mapping from your own keys to audio. "plp" and "mfcc"
    are Kaldi's default features of every frame; "frames" and "vector" are what the model makes of the speech.
    """
    if Path(output).suffix.lower() not in (".ark", ".npz"):
        raise BadRequest(f"{output}: cannot tell the format. End the name in .ark (Kaldi) or .npz (NumPy).")
    clips = {key: as_clip(audio, channel) for key, audio in _keyed(files, encoding).items()}
    attempt = partial(_attempt, _extractor(kind, model))
    shapes, refusals = {}, []
    if any(hasattr(clip.source, "read") for clip in clips.values()):
        scheduler = None  # an open stream cannot be sent to a cluster
    with _writer(output) as write, workers(jobs, scheduler) as map:
        for key, result in zip(clips, map(attempt, clips.values()), strict=True):
            if isinstance(result, UnusableAudio):
                refusals.append(result)
            else:
                write(key, result)
                shapes[key] = result.shape
        if refusals and not (skip_unusable and shapes):
            advice = ["Nothing was written. To go on without these, use --skip-unusable."] * bool(shapes)
            raise type(refusals[0])("\n".join([*(str(refusal) for refusal in refusals), *advice]))
    return shapes, [str(refusal) for refusal in refusals]


def kaldi_features(audio: Audio, kind: Literal["plp", "mfcc"]) -> Frames:
    """Kaldi's default features without dither (T, 13): the log energy, then 12 cepstra."""
    blocks, rest = [], np.empty(0, np.float32)
    for piece in read_pieces(audio):
        samples = np.concatenate([rest, piece.samples]) if len(rest) else piece.samples
        frontend = FrontEnd(kind=kind, rate=16000 if piece.rate == WIDE_RATE else 8000)
        blocks.append(np.roll(frontend.static(samples), 1, axis=1))
        rest = samples[len(blocks[-1]) * piece.rate * SHIFT_MS // 1000 :]  # frames run on across pieces
    if not len(blocks[0]):
        raise TooLittleSpeech(f"{piece.source}: shorter than one frame of {FRAME_MS} ms. Record it again.")
    return np.concatenate(blocks)


def _extractor(kind: Kind, model: ModelSource) -> Callable[[Clip], Floats]:
    if kind == "plp" or kind == "mfcc":
        return partial(kaldi_features, kind=kind)
    if kind not in ("frames", "vector"):
        raise BadRequest(f"{kind!r} is not a kind of features. Choose plp, mfcc, frames or vector.")
    from voxkernel.system.model import load_model

    extractor = load_model(model).system().extractor
    return extractor.frames if kind == "frames" else extractor.vector


def _attempt(extract: Callable[[Clip], Floats], clip: Clip) -> Floats | UnusableAudio:
    try:
        return extract(clip)
    except UnusableAudio as refusal:
        return type(refusal)(str(refusal))  # without the traceback, which holds on to the samples


def _keyed(
    files: ListPath | Sequence[ListPath] | Mapping[str, Audio], encoding: str | None
) -> Mapping[str, Audio]:
    if not files:
        raise BadRequest("There is nothing to export. Give at least one audio file.")
    if isinstance(files, Mapping):
        if bad := [key for key in files if not key or NOT_IN_KEYS.search(key)]:
            raise BadRequest(f"{quote(bad[0])} cannot be a key. Use a name without spaces or slashes.")
        return files
    return read_recordings([files] if isinstance(files, str | os.PathLike) else files, encoding)


@contextmanager
def _writer(output: ListPath) -> Iterator[Callable[[str, Floats], None]]:
    with atomic_path(output) as scratch, scratch.open("wb") as file:
        if Path(output).suffix.lower() == ".ark":
            from kaldiio import save_ark

            yield lambda key, array: save_ark(file, {key: array})
        else:
            with zipfile.ZipFile(file, "w") as bundle:
                yield partial(_add_array, bundle)


def _add_array(bundle: zipfile.ZipFile, key: str, array: Floats) -> None:
    with bundle.open(f"{key}.npy", "w", force_zip64=True) as member:
        np.save(member, array, allow_pickle=False)
