"""Writing a file that the user named: whole or not at all, and never over a store or a model."""

import os
import re
import secrets
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from voxkernel.errors import BadRequest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Precious = Literal["store", "export", "model"]
_SQLITE, _WAL_MODE = b"SQLite format 3\0", 2
_MODEL = re.compile(rb'"voxkernel":.*?tree\W+class\W+model\W')  # in the header that `archive` writes
_HEAD_BYTES = 400


def check_writable(
    path: str | os.PathLike[str], *, inputs: Iterable[Path | None] = (), may_replace: Precious | None = None
) -> None:
    """Refuse, before long work starts, an output that cannot be written or is one of the inputs."""
    if Path(path).exists() and any(one and one.exists() and one.samefile(path) for one in inputs):
        raise BadRequest(f"{path}: is an input too, and would be lost. Choose another output.")
    if not _is_stream(path):
        _scratch_beside(path, may_replace).unlink()


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, may_replace: Precious | None = None) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` only if the block succeeds."""
    if _is_stream(path):
        yield Path(path)
        return
    scratch = _scratch_beside(path, may_replace)
    try:
        yield scratch
        scratch.replace(os.path.realpath(path))
    finally:
        scratch.unlink(missing_ok=True)


def plot_format(path: str | os.PathLike[str]) -> str:
    if (kind := Path(path).suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise BadRequest(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    return kind


def save_plot(figure: Figure, path: str | os.PathLike[str]) -> None:
    """An SVG keeps its text as text, so a browser draws the scripts that matplotlib's font lacks."""
    import matplotlib

    kind = plot_format(path)
    with (
        warnings.catch_warnings(),
        matplotlib.rc_context({"svg.fonttype": "none"}),
        atomic_path(path) as file,
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=kind, dpi=120)


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """Such as /dev/stdout, which must stay what it is."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def _scratch_beside(path: str | os.PathLike[str], may_replace: Precious | None) -> Path:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise BadRequest(f"{path}: is a folder. Give a file's name.")
    scratch = target.with_name(f".{secrets.token_hex(8)}.partial{target.suffix}")
    try:
        if (kind := _precious(target)) not in (None, may_replace):
            raise BadRequest(f"{path}: is a voxkernel {kind}, which would be lost. Choose another output.")
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    except OSError as error:
        raise BadRequest(f"{path}: cannot write here ({error.strerror}). Choose another path.") from error
    return scratch


def _precious(target: Path) -> Precious | None:
    """By its first bytes. SQLite's files beside a store are part of it, and an export has none."""
    if (database := re.sub("-(wal|shm|journal)$", "", str(target))) != str(target) and _precious(
        Path(database)
    ):
        return "store"
    if not target.is_file():
        return None
    with target.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(_SQLITE):
        return "store" if head[18] == _WAL_MODE else "export"
    return "model" if _MODEL.search(head) else None
