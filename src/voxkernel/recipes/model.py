"""A model: named systems in one file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from voxkernel import archive
from voxkernel.errors import BadRequest, MissingSystem
from voxkernel.recipes import kinds as kinds  # imported so that every part can be loaded
from voxkernel.verifiers.system import System

EMBEDDED = Path(__file__).parents[1] / "embedded" / "model.vox"


@archive.stored("model")
@dataclass(frozen=True, eq=False)
class Model:
    name: str
    digest: str  # of the extractors: voiceprints are bound to it, and calibration leaves it alone
    systems: Mapping[str, System]
    about: Mapping[str, Any]  # how it was trained

    @classmethod
    def of(cls, name: str, systems: Mapping[str, System], about: Mapping[str, Any]) -> "Model":
        extractors = {job: system.extractor for job, system in systems.items()}
        return cls(name, archive.digest(extractors), systems, about)

    @classmethod
    def from_bytes(cls, data: bytes, *, source: str) -> "Model":
        return archive.unpack(data, cls, source=source)

    def to_bytes(self) -> bytes:
        return archive.pack(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        with archive.atomic_path(path) as scratch:
            scratch.write_bytes(self.to_bytes())

    def system(self, name: str = "speaker") -> System:
        if name not in self.systems:
            raise MissingSystem(
                f"The model {self.name!r} has no {name} system, only: {', '.join(self.systems)}. "
                "Use another model."
            )
        return self.systems[name]

    def recalibrated(self, system: System, name: str = "speaker") -> "Model":
        return replace(self, systems={**self.systems, name: system})


ModelSource: TypeAlias = Model | str | os.PathLike[str] | None


def load_model(path: ModelSource = None) -> Model:
    """The model at `path`; by default at VOXKERNEL_MODEL, or else the embedded one."""
    if isinstance(path, Model):
        return path
    path = path or os.environ.get("VOXKERNEL_MODEL")
    return _read(Path(path).expanduser()) if path else embedded_model()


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
