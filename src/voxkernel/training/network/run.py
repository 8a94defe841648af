"""From a corpus to a speaker network in an ONNX file."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from voxkernel.arrays import Samples
from voxkernel.audio.decode import WIDE_RATE, read_audio
from voxkernel.audio.resample import resample
from voxkernel.cache import key_of
from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.corpora import read_corpus
from voxkernel.errors import BadRequest, MissingExtra, UnusableAudio
from voxkernel.models.tdnn import NEEDS_TORCH
from voxkernel.outputs import atomic_path, check_writable
from voxkernel.parallel.pool import count_cores, workers
from voxkernel.parallel.progress import with_progress
from voxkernel.training.augmentation.conditions import Backgrounds
from voxkernel.training.network.batches import FRONTEND, Batches, gather_speech
from voxkernel.training.network.settings import NetworkSettings

Corpus = Sequence[Utterance] | str | os.PathLike[str]


def train_network(
    corpus: Corpus,
    output: str | os.PathLike[str],
    *,
    noise: Corpus = (),
    steps: int | None = None,
    settings: NetworkSettings | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> None:
    """Train a network on every speaker of `corpus`, with the sounds of `noise` among the backgrounds.

    Checkpoints go to a folder beside `output`, so the same call resumes an interrupted run.
    """
    if not (find_spec("torch") and find_spec("onnx")):
        raise MissingExtra(NEEDS_TORCH)
    import torch

    from voxkernel.training.network.layers import SpeakerNetwork
    from voxkernel.training.network.trainer import export, fit

    settings = settings or NetworkSettings()
    settings = settings if steps is None else replace(settings, steps=steps)
    if settings.steps < 1:
        raise BadRequest(f"steps must be at least 1, not {settings.steps}.")
    check_writable(output)
    utterances, sounds = (
        read_corpus(x, encoding=encoding) if isinstance(x, str | os.PathLike) else x for x in (corpus, noise)
    )
    folder = Path(f"{os.fspath(output)}.{key_of(utterances, sounds, settings)[:8]}.training")
    folder.mkdir(mode=0o700, exist_ok=True)
    with workers(jobs) as pool:
        speakers = gather_speech(utterances, folder, with_progress(pool, "speech") if progress else pool)
        noises = [sound for sound in pool(_read_noise, sounds) if sound is not None]
    batches = Batches(speakers, Backgrounds([sessions[0] for sessions in speakers], noises), settings)
    # Making a batch takes half as long as learning from it on a CPU, and far longer than on a GPU.
    cores = jobs or count_cores()
    loaders = cores - 1 if torch.cuda.is_available() else (cores + 1) // 3
    torch.set_num_threads(cores - loaders)
    torch.manual_seed(settings.seed)
    network = SpeakerNetwork(FRONTEND.filters, settings)
    fit(network, batches, folder / "checkpoint.pt", loaders=loaders)
    with atomic_path(output) as scratch:
        scratch.write_bytes(export(network))
    shutil.rmtree(folder)


def _read_noise(sound: Utterance) -> Samples | None:
    """None for a clip that is mostly padding, or cannot be read."""
    try:
        recording = read_audio(sound.clip)
    except UnusableAudio:
        return None
    return (
        resample(recording.samples, recording.rate, WIDE_RATE)
        if (recording.samples != 0).mean() > 0.5
        else None
    )
