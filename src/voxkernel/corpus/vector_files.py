"""Embeddings that any toolkit saved: Kaldi's .ark and .scp, and NumPy's .npz.

kaldiio reads only the binary entries. Its whole-file readers would unpickle an entry, and run a command that
a .scp names.
"""

import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from io import BufferedReader
from itertools import groupby
from pathlib import Path

import numpy as np

from voxkernel.arrays import Floats, Vector
from voxkernel.corpus.cells import composed
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.text import open_lines
from voxkernel.errors import BadList

type VectorSource = ListPath | Sequence[ListPath]
type _Entries = Iterator[tuple[str, Floats]]

_KEY = re.compile(rb"\s*(\S+)[ \t]")
_SPECIFIER = re.compile(r"\A(ark|scp)(,\w+)*:")  # Kaldi's programs want one before a path
_LONGEST_KEY = 4096
_DAMAGE = (
    ValueError,
    AssertionError,
    EOFError,
    OverflowError,
    MemoryError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)


def read_vectors(source: VectorSource) -> dict[str, Vector]:
    """The vectors of one file or several, by key. All have one length."""
    vectors: dict[str, Vector] = {}
    size = 0
    with Faults() as faults:
        for name in [source] if isinstance(source, str | os.PathLike) else source:
            path = Path(_SPECIFIER.sub("", os.fspath(name)))
            for key, array in _entries(path):
                vector, size = np.asarray(array, np.float32).ravel(), size or array.size
                if array.ndim == 0 or vector.size != max(array.shape) or vector.size < 2:
                    raise BadList(
                        f"{path}: {quote(key)} has the shape {array.shape}, which is not one vector. "
                        "Give one embedding for each recording, not frames."
                    )
                if vector.size != size:
                    faults.add(
                        path,
                        0,
                        f"{quote(key)} has {vector.size} numbers, and others {size}. Use one network.",
                    )
                elif vectors.setdefault(composed(key), vector).tobytes() != vector.tobytes():
                    faults.add(path, 0, f"{quote(key)} is the key of two different vectors. Remove one.")
    if not vectors:
        raise BadList(f"{source}: holds no vectors. Check the path.")
    return vectors


def _entries(path: Path) -> _Entries:
    reader = {".ark": _ark, ".txt": _ark, ".scp": _scp, ".npz": _npz}.get(path.suffix.lower())
    if reader is None:
        raise BadList(f"{path}: cannot tell the format. Give a Kaldi .ark or .scp, or a NumPy .npz.")
    try:
        yield from reader(path)
    except OSError as error:
        raise BadList(
            f"{error.filename or path}: cannot be read ({error.strerror}). Check the path."
        ) from error
    except _DAMAGE as error:
        raise BadList(
            f"{path}: damaged, or it holds something other than arrays of numbers; pickled objects are "
            "never loaded. Save the vectors again as plain arrays."
        ) from error


def _npz(path: Path) -> _Entries:
    """An array for each key or else two arrays: the keys, and a row for each."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as bundle:
        arrays = {key: np.asarray(array) for key, array in bundle.items()}
    match sorted(arrays.values(), key=lambda array: array.dtype.kind not in "SU"):
        case [keys, rows] if keys.dtype.kind in "SU" and keys.ndim == 1 < rows.ndim:
            named = list(zip(keys.astype(str).tolist(), rows, strict=True))
        case _:
            named = list(arrays.items())
    return ((key, array.astype(np.float32)) for key, array in named)


def _ark(path: Path) -> _Entries:
    with path.open("rb") as file:
        while (head := file.read(_LONGEST_KEY)).strip():
            if not (key := _KEY.match(head)):
                raise ValueError("no key")
            file.seek(key.end() - len(head), os.SEEK_CUR)
            yield key[1].decode("utf-8-sig"), _kaldi_array(file)


def _scp(path: Path) -> _Entries:
    places = []
    with open_lines(path) as lines:
        for line, text in enumerate(lines, 1):
            if found := re.fullmatch(r"(\S+)\s+([^|]+):(\d{1,18})", text.strip()):
                places.append((found[2], found[1], int(found[3])))
            elif text.strip():
                raise BadList(
                    f"{path}, line {line}: expected `key file.ark:offset`, not {quote(text.strip())}. "
                    "Commands are never run: write the vectors to an .ark."
                )
    for name, own in groupby(sorted(places), lambda place: place[0]):
        with _find_ark(name, path).open("rb") as file:
            for _, key, offset in own:
                file.seek(offset)
                yield key, _kaldi_array(file)


def _find_ark(name: str, scp: Path) -> Path:
    """Kaldi's paths start at the recipe's folder, somewhere above. An archive that was moved lies beside."""
    places = [
        *(folder / name for folder in scp.absolute().parents),
        Path(name),
        scp.with_name(Path(name).name),
    ]
    if found := next(filter(Path.is_file, places), None):
        return found
    raise BadList(f"{scp}: there is no {quote(name)}. Correct the path, or put that file beside this one.")


def _kaldi_array(file: BufferedReader) -> Floats:
    """The binary or text array that starts here."""
    from kaldiio.matio import read_matrix_or_vector

    if file.peek(1).startswith(b"\0"):
        start, (array, size) = file.tell(), read_matrix_or_vector(file, return_size=True)
        if array.ndim == 1 and file.tell() < start + size:  # kaldiio notices only a matrix cut short
            raise EOFError
        return np.asarray(array)
    rows = [file.readline()]
    if not rows[0].lstrip().startswith(b"["):
        raise ValueError("no array")
    while b"]" not in rows[-1]:
        rows.append(file.readline())
        if not rows[-1]:
            raise EOFError
    return np.array([cells for row in rows if (cells := row.strip(b"[] \t\r\n").split())], np.float32)
