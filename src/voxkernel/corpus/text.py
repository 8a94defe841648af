"""A list's bytes as lines of text, within the limits of size."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO, TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import TextIO

from voxkernel.corpus.cells import composed
from voxkernel.errors import BadList, BadRequest

MAX_BYTES = 4 * 2**30
MAX_LINE = 100_000  # characters
MAX_JSON_LINE = 10_000_000  # one of Lhotse's cuts may hold every turn of a meeting
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # it begins as UTF-16's does
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@contextmanager
def open_lines(path: Path, encoding: str | None = None) -> Iterator[Iterator[str]]:
    """A byte-order mark names the encoding; else `encoding` does; else it is UTF-8. A .gz is unpacked."""
    codec = _known(encoding or "utf-8")
    try:
        _check_size(path.stat().st_size, path)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            head = file.peek(4)
            codec = next((named for mark, named in _MARKS.items() if head.startswith(mark)), codec)
            with TextIOWrapper(file, codec) as text:
                yield chain.from_iterable(_blocks(text, path))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadList(f"{path}: cannot unpack this list ({error}). Copy it again.") from error
    except OSError as error:
        raise BadList(f"{path}: cannot read this list ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise _not_text(path, codec) from error


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError) as error:
        raise BadRequest(
            f"There is no encoding {encoding!r}. Give one such as windows-1252, gbk or shift-jis."
        ) from error
    return encoding


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise BadList(f"{path}: larger than the limit of {MAX_BYTES >> 30} GB for a list. Split it.")


def _not_text(path: Path, codec: str) -> BadList:
    return BadList(
        f'{path}: not {codec.upper().removesuffix("-SIG")} text. Save it as UTF-8 (in a spreadsheet, as "CSV '
        "UTF-8\"), or name its encoding: Excel's plain CSV is --encoding windows-1252 in Western languages."
    )


def _blocks(file: TextIO, path: Path) -> Iterator[list[str]]:
    done = size = limit = 0
    while text := file.read(MAX_LINE // 4):
        limit = limit or (MAX_JSON_LINE if text.lstrip().startswith("{") else MAX_LINE)
        text += file.readline(limit)
        if "\0" in text:
            raise _not_text(path, file.encoding)
        lines = StringIO(text if text.isascii() else composed(text)).readlines()
        done, size = done + len(lines), size + len(text)
        _check_size(size, path)
        if len(text) - text.rfind("\n", 0, -1) > limit:
            raise BadList(f"{path}, line {done}: over {limit:,} characters. Put one row on each line.")
        yield lines
