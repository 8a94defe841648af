"""Getting a network and a corpus, fitting a model to them, and making it the default."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from voxkernel.cache import Cache
from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.corpora import read_corpus
from voxkernel.embedders.onnx import load_network, networks_in
from voxkernel.errors import BadRequest, VoxkernelError
from voxkernel.outputs import check_writable
from voxkernel.system.model import Model, embedded_model, load_model, setup_model_path
from voxkernel.training.recipes import load_recipe
from voxkernel.training.runner import open_runner
from voxkernel.training.schema import Recipe
from voxkernel.training.setup import sources
from voxkernel.training.setup.margin import with_margin
from voxkernel.training.setup.sample import bounded_sample
from voxkernel.training.train import CorpusSource, train

_RECIPE = Path(__file__).with_name("recipe.toml")
_FITTED_TO = "setup"  # the key in a model's `about` for the hashes of the downloads that made it


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The default model, as `setup` left it."""

    model: str  # its name
    path: Path | None  # None for the embedded model
    changed: bool
    smallest_far: float

    @classmethod
    def of(cls, model: Model, path: Path | None, *, changed: bool) -> Setup:
        return cls(model=model.name, path=path, changed=changed, smallest_far=model.system().smallest_far)

    def __str__(self) -> str:
        return (
            f"The default model is {'now' if self.changed else 'already'} "
            + (f"{self.model}, in {self.path}" if self.path else "the embedded one")
            + f". It supports false-accept rates down to {self.smallest_far:g}."
            + "\nWhoever is enrolled can still verify. Restart any running server." * self.changed
        )


def setup(
    *,
    corpus: CorpusSource | None = None,
    onnx: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    undo: bool = False,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Setup:
    """Make a large pretrained network the default model or, with `undo`, go back to the embedded one.

    Without `onnx` and `corpus`, it downloads WeSpeaker's ResNet34 and speechocean762. After an interruption,
    call it again: it goes on where it stopped. Once it has finished, only the model is left.
    """
    if undo and (corpus, onnx, preset) != (None, None, None):
        raise BadRequest("--undo goes back to the embedded model, so it takes no corpus or network.")
    if preset is not None and onnx is None:
        raise BadRequest("--preset describes a network of your own. Give that with --onnx.")
    tell = _tell if progress else lambda _: None
    if named := os.environ.get("VOXKERNEL_MODEL"):
        tell(f"VOXKERNEL_MODEL names {named}, which is used in place of the default until you unset it.")
    path, folder = setup_model_path(), Cache.open(job="setup").folder
    try:
        if undo:
            result = _undo(path)
        elif (corpus, onnx) == (None, None) and _hashes_in(path) == {
            sources.NETWORK.sha256,
            sources.CORPUS.sha256,
        }:
            result = Setup.of(load_model(path), path, changed=False)
        else:
            own = read_corpus(corpus, encoding=encoding) if isinstance(corpus, str | os.PathLike) else corpus
            network = None if onnx is None else os.fspath(onnx)
            made = _Work(folder, jobs, progress, tell).make(path, own, network, preset)
            result = Setup.of(made, path, changed=True)
    except OSError as error:
        remedy = "Make room" if error.errno == errno.ENOSPC else "Mend that"
        raise VoxkernelError(
            f"{error.filename or folder}: {error.strerror or error}. {remedy}, or set "
            "VOXKERNEL_CACHE to another folder, and try again. The default model is as it was."
        ) from error
    shutil.rmtree(folder, ignore_errors=True)
    return result


@dataclass(frozen=True)
class _Work:
    folder: Path  # for downloads and features; it outlasts only a run that fails
    jobs: int | None
    progress: bool
    tell: Callable[[str], None]

    def make(
        self, path: Path, corpus: Sequence[Utterance] | None, onnx: str | None, preset: str | None
    ) -> Model:
        """Whatever the caller gave is checked before anything is downloaded."""
        check_writable(path, may_replace="model")
        if onnx is not None:
            recipe = _recipe(onnx, preset)
        hashes = self._download(path, network=onnx is None, corpus=corpus is None)
        if onnx is None:
            recipe = _recipe(str(self.folder / sources.NETWORK.name), sources.NETWORK_PRESET)
        if corpus is None:
            self.tell("Unpacking the corpus.")
            corpus = sources.unpack_corpus(self.folder / sources.CORPUS.name)
        model = self._fit(recipe, corpus)
        model = replace(model, about={**model.about, _FITTED_TO: hashes})
        model.save(path)
        return model

    def _download(self, path: Path, *, network: bool, corpus: bool) -> tuple[str, ...]:
        wanted = [sources.NETWORK] * network + [sources.CORPUS] * corpus
        if network and sources.NETWORK.sha256 in _hashes_in(path):  # an earlier run's model holds it
            kept = next(one for one in networks_in(path) if len(one) == sources.NETWORK.size)
            (self.folder / sources.NETWORK.name).write_bytes(kept)
        missing = [each for each in wanted if not each.is_in(self.folder)]
        for each in wanted:
            self.tell(f"{'Will download' if each in missing else 'Already has'} {each}")
        for each in missing:
            each.fetch(self.folder, progress=self.progress)
        return tuple(each.sha256 for each in wanted)

    def _fit(self, recipe: Recipe, corpus: Sequence[Utterance]) -> Model:
        """Pass-phrases stay with the embedded model's system."""
        self.tell("Fitting the back end and the thresholds. That takes a few minutes.")
        with open_runner(self.jobs, None, self.folder, self.progress) as runner:
            sample = bounded_sample(corpus, recipe.seed, runner.map("sampling"))
        base = embedded_model()
        model = train(recipe, sample, model=base, jobs=self.jobs, cache=self.folder, progress=self.progress)
        return model.recalibrated(with_margin(model.system()))


def _recipe(onnx: str, preset: str | None) -> Recipe:
    load_network(onnx)
    return load_recipe(_RECIPE, onnx=onnx, preset=preset)


def _hashes_in(path: Path) -> set[str]:
    """Of the downloads that made the model at `path`, if a whole one is there."""
    with suppress(VoxkernelError):
        return set(load_model(path).about.get(_FITTED_TO, ()))
    return set()


def _undo(path: Path) -> Setup:
    """A store carries the model of its voiceprints, so nobody needs this file."""
    changed = path.exists()
    path.unlink(missing_ok=True)
    return Setup.of(embedded_model(), None, changed=changed)


def _tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
