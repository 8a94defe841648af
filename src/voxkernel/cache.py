"""Results kept on disk between runs, filed by content and settings. Deleting them is always safe."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import platformdirs
from numpy.typing import NDArray

from voxkernel import archive
from voxkernel.errors import BadArchive, BadRequest
from voxkernel.outputs import atomic_path

MAX_BYTES = 20 * 2**30  # kept between runs; a run itself takes what it needs


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def open(cls, folder: str | os.PathLike[str] | None = None, *, job: str = "training") -> Cache:
        """In `folder`; by default in VOXKERNEL_CACHE, or else the user's cache folder."""
        root = Path(folder or os.environ.get("VOXKERNEL_CACHE") or platformdirs.user_cache_dir("voxkernel"))
        own = root.expanduser().absolute() / f"voxkernel-{job}"  # pruning must never meet the user's files
        try:
            own.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadRequest(f"{root}: cannot cache here ({error.strerror}). Set VOXKERNEL_CACHE.") from error
        return cls(own)

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def read_array(self, key: str) -> NDArray[Any]:
        return np.asarray(np.load(self._path(key), allow_pickle=False))

    def write_array(self, key: str, array: NDArray[Any]) -> None:
        with atomic_path(self._path(key)) as scratch, scratch.open("wb") as file:
            np.save(file, array, allow_pickle=False)

    def remember[T](
        self, key: str, compute: Callable[[], T], *, valid: Callable[[T], bool] | None = None
    ) -> T:
        """The value filed under `key` if it is whole and `valid`, or else `compute()`, which is filed."""
        try:
            value = cast(T, archive.unpack(self._path(key).read_bytes(), object, source=key))
            if valid is None or valid(value):
                return value
        except FileNotFoundError, BadArchive:
            pass
        value = compute()
        with atomic_path(self._path(key)) as scratch:
            scratch.write_bytes(archive.pack(value))
        return value

    def prune(self, max_bytes: int = MAX_BYTES) -> None:
        """Delete what was used longest ago, until the rest fits."""
        files = [(path.stat(), path) for path in self.folder.glob("??/[!.]*")]
        kept = 0
        for status, path in sorted(files, key=lambda file: -max(file[0].st_atime, file[0].st_mtime)):
            kept += status.st_size
            if kept > max_bytes:
                path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key


def key_of(*names: object) -> str:
    """One key for several things that their `repr` tells apart."""
    return hashlib.sha256(repr(names).encode()).hexdigest()[:40]


def is_builtin(part: object) -> bool:
    """Only the package's own results are kept: a plug-in's code may change unseen."""
    return type(part).__module__.startswith("voxkernel.")


@cache
def code_key(*packages: str) -> str:
    """Changes with any code in these packages of voxkernel, so an upgrade never meets stale results."""
    root = Path(__file__).parent
    return key_of(*(file.read_bytes() for name in packages for file in sorted((root / name).glob("*.py"))))


def audio_code() -> str:
    """Of all that makes frames from a file."""
    return code_key("audio", "frontend", "training/augmentation")


def embedder_code() -> str:
    """Of all that may run when an embedder is trained or embeds."""
    return code_key("embedders", "models", "kernels", "frontend")


def seed_of(*names: object) -> int:
    return int(key_of(*names)[:12], 16)
