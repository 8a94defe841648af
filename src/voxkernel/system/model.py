"""A model: named systems in one file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from voxkernel import archive
from voxkernel.embedders.onnx import EMBEDDED
from voxkernel.errors import BadArchive, BadRequest, MissingSystem
from voxkernel.outputs import atomic_path
from voxkernel.system.system import System

SPEAKER, PASSPHRASE = "speaker", "passphrase"  # the jobs that a model may have a system for

archive.look_for_tags_in("voxkernel.system.kinds")


@archive.stored("model")
@dataclass(frozen=True, eq=False)
class Model:
    name: str
    digest: str  # of all the extractors; calibration leaves it alone
    systems: Mapping[str, System]  # by job
    about: Mapping[str, Any]  # how it was trained
    digests: Mapping[str, str] = field(default_factory=dict)  # by job; in 0.1.0, all shared `digest`

    @classmethod
    def of(cls, name: str, job: str, system: System, about: Mapping[str, Any]) -> Model:
        """A model of one system."""
        digest = archive.digest(system.extractor)
        return cls(name, digest, {job: system}, about, {job: digest})

    def digest_of(self, job: str) -> str:
        """What this job's voiceprints are bound to. It stays the same when other systems are added."""
        self.system(job)
        return self.digests.get(job, self.digest)

    def joined(self, new: Model) -> Model:
        """With the systems of `new`, in place of any for the same job. Its speaker system names it."""
        digests = {job: model.digest_of(job) for model in (self, new) for job in model.systems}
        name = new.name if SPEAKER in new.systems else self.name
        systems, about = {**self.systems, **new.systems}, {**self.about, **new.about}
        return Model(name, archive.digest(digests), systems, about, digests)

    def only(self, digest: str) -> Model:
        """What a store must keep for the voiceprints with this digest."""
        systems = {job: system for job, system in self.systems.items() if self.digest_of(job) == digest}
        return Model(self.name, digest, systems, self.about, dict.fromkeys(systems, digest))

    @classmethod
    def from_bytes(cls, data: bytes, *, source: str) -> Model:
        return archive.unpack(data, cls, source=source)

    def to_bytes(self) -> bytes:
        return archive.pack(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_path(path, may_replace="model") as scratch:
            scratch.write_bytes(self.to_bytes())

    def system(self, name: str = SPEAKER) -> System:
        if name not in self.systems:
            raise MissingSystem(
                f"The model {self.name!r} has no {name} system, only: {', '.join(self.systems)}. "
                "Use another model."
            )
        return self.systems[name]

    def recalibrated(self, system: System, name: str = SPEAKER) -> Model:
        return replace(self, systems={**self.systems, name: system})


type ModelSource = Model | str | os.PathLike[str] | None


def load_model(path: ModelSource = None) -> Model:
    """The model at `path`; by default at VOXKERNEL_MODEL, else `setup`'s, else the embedded one."""
    if isinstance(path, Model):
        return path
    path = path or os.environ.get("VOXKERNEL_MODEL")
    if path:
        return _read(Path(path).expanduser())
    if not (path := setup_model_path()).exists():
        return embedded_model()
    try:
        return _setup_model(path, (status := path.stat()).st_mtime_ns, status.st_size)
    except (BadArchive, BadRequest) as error:  # never the weaker model in its place
        raise BadArchive(f"{error} It is the default model: `voxkernel setup --undo` removes it.") from error


def setup_model_path() -> Path:
    """Where `setup` puts the default model."""
    from platformdirs import user_data_path

    return user_data_path("voxkernel", appauthor=False) / "model.vox"


@lru_cache(maxsize=1)
def _setup_model(path: Path, modified_ns: int, size: int) -> Model:
    return _read(path)


@cache
def embedded_model() -> Model:
    return _read(EMBEDDED)


def _read(path: Path) -> Model:
    try:
        return Model.from_bytes(path.read_bytes(), source=str(path))
    except OSError as error:
        raise BadRequest(
            f"{path}: cannot read the model ({error.strerror}). Give a file made by `voxkernel train`."
        ) from error
