"""The one reader of lists: text in, columns of text out."""

import csv
import os
from array import array
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from voxkernel.arrays import Indices, Mask
from voxkernel.corpus.cells import composed
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import Form, Layout, find_layout
from voxkernel.errors import BadList

MAX_BYTES = 4 * 2**30
MAX_LINE = 100_000  # characters
MAX_COLUMNS = 500
SAMPLE_LINES = 200
BLOCK_ROWS = 500  # few enough to die young, which spares the garbage collector

type ListPath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Column:
    """A column of N cells that holds each distinct text once, in order of first appearance."""

    values: list[str]
    codes: Indices  # (N,)

    @classmethod
    def merged(cls, values: Sequence[str], codes: Indices) -> Column:
        """A column from values that may repeat."""
        index = _Index()
        recoded = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
        return cls(list(index), recoded[codes])

    @classmethod
    def of(cls, cells: Sequence[str]) -> Column:
        return cls.merged(cells, np.arange(len(cells)))

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def tolist(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]

    def first_rows(self) -> Indices:
        """The row in which each value first appears."""
        return np.unique(self.codes, return_index=True)[1]

    def rows_where(self, chosen: Sequence[bool] | Mask) -> list[int]:
        """The rows that hold the chosen values."""
        return np.flatnonzero(np.asarray(chosen, dtype=bool)[self.codes]).tolist()


class _Index(dict[str, int]):
    def __missing__(self, value: str) -> int:
        code = self[value] = len(self)
        return code


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    lines: Indices  # (N,), where each row is in the file, from 1
    columns: dict[str, Column]

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line and its cells."""
        cells = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        for line, row in zip(self.lines.tolist(), cells, strict=True):
            yield line, dict(zip(self.columns, row, strict=True))


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """The lines of a UTF-8 file, within the limits of size."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadList(f"{path}: larger than the limit of {MAX_BYTES >> 30} GB for a list. Split it.")
        with path.open(encoding="utf-8-sig") as file:
            yield chain.from_iterable(_blocks(file, path))
    except OSError as error:
        raise BadList(f"{path}: cannot read this list ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise _not_text(path) from error


def _not_text(path: Path) -> BadList:
    return BadList(f'{path}: not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as "CSV UTF-8").')


def _blocks(file: TextIO, path: Path) -> Iterator[list[str]]:
    done = 0
    while text := file.read(MAX_LINE // 4) + file.readline(MAX_LINE):
        if "\0" in text:
            raise _not_text(path)
        lines = StringIO(text if text.isascii() else composed(text)).readlines()
        done += len(lines)
        if len(text) - text.rfind("\n", 0, -1) > MAX_LINE:
            raise BadList(f"{path}, line {done}: over {MAX_LINE:,} characters. Put one row on each line.")
        yield lines


def read_table(source: ListPath, form: Form, faults: Faults, *, known: Container[str] = ()) -> Table:
    """Read a list of this form. Rows that lack a required cell are left out, and added to `faults`."""
    path = Path(source)
    with open_lines(path) as lines:
        sample = list(islice(lines, SAMPLE_LINES))
        layout = _layout(path, sample, form)
        indexes = [_Index() for _ in layout.columns]
        codes = [array("q") for _ in layout.columns]
        numbers = array("q")
        rows = _rows(path, chain(sample[layout.skip :], lines), layout, form, faults, known)
        while block := list(islice(rows, BLOCK_ROWS)):
            block_numbers, block_rows = zip(*block, strict=True)
            numbers.extend(block_numbers)
            for index, coded, cells in zip(indexes, codes, zip(*block_rows, strict=True), strict=True):
                coded.extend(map(index.__getitem__, cells))
    if not numbers:
        raise BadList(f"{path}: has no usable rows. Expected {form.expected}.")
    columns = {
        name: _stripped(list(index), np.asarray(coded, dtype=np.intp))
        for name, index, coded in zip(layout.columns, indexes, codes, strict=True)
        if name
    }
    for name in form.required:
        for row in columns[name].rows_where(["\n" in value for value in columns[name].values]):
            faults.add(path, numbers[row], f"the {name} runs on to the next line. Check the quotation marks.")
    return Table(path, np.asarray(numbers, dtype=np.intp), columns)


def _stripped(values: list[str], codes: Indices) -> Column:
    bare = [value.strip() for value in values]
    return Column(values, codes) if bare == values else Column.merged(bare, codes)


def _layout(path: Path, sample: list[str], form: Form) -> Layout:
    layout = find_layout(sample, form)
    if layout is None:
        first = next((f"starts with {quote(line.strip())}" for line in sample if line.strip()), "is empty")
        raise BadList(f"{path}: expected {form.expected}, but it {first}.")
    if len(layout.columns) > MAX_COLUMNS:
        raise BadList(f"{path}: more than {MAX_COLUMNS} columns. Remove those that are not needed.")
    for name in layout.columns:
        if name and layout.columns.count(name) > 1:
            raise BadList(f"{path}, line {layout.skip}: two columns are called {quote(name)}. Rename one.")
    return layout


def _rows(
    path: Path, lines: Iterator[str], layout: Layout, form: Form, faults: Faults, known: Container[str]
) -> Iterator[tuple[int, list[str]]]:
    width, reader = len(layout.columns), layout.rows(lines)
    required = [(n, name) for n, name in enumerate(layout.columns) if name in form.required]
    line = layout.skip + 1
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            faults.add(path, line, 'a quotation mark is not closed. Write one inside quoted text as "".')
            cells = []
        if cells == layout.header or (cells and "#" in cells[0] and layout.is_comment(cells)):
            pass  # lists that were joined repeat their header
        elif len(cells) == width and all(map(str.strip, cells)):
            yield line, cells
        elif any(map(str.strip, cells)):
            fitted = layout.fit(cells, known)
            if fitted is None:
                faults.add(path, line, f"{len(cells)} cells, not {width}. Quote any that holds a separator.")
            elif empty := [name for n, name in required if not fitted[n].strip()]:
                faults.add(path, line, f"no {' or '.join(empty)}. Fill it in, or remove the line.")
            elif fitted != layout.header:
                yield line, fitted
        line = layout.skip + reader.line_num + 1
