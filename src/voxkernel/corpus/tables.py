"""The one reader of lists: text in, columns of text out."""

import csv
import os
from array import array
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from voxkernel.arrays import Doubles, Indices, Mask
from voxkernel.corpus.cells import count, number
from voxkernel.corpus.faults import Faults, quote, warn_of_case
from voxkernel.corpus.layouts import Form, Layout, find_layout, heading_key, name_columns
from voxkernel.corpus.manifests import is_manifest, manifest_rows
from voxkernel.corpus.text import open_lines
from voxkernel.errors import BadList

MAX_COLUMNS = 500
SAMPLE_LINES = 200
_SECONDS_AT_MOST = 100  # times a duration, even one in minutes
BLOCK_ROWS = 500  # few enough to die young, which spares the garbage collector

type ListPath = str | os.PathLike[str]
type _Rows = Iterator[tuple[int, list[str]]]  # each row's line and cells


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

    def where(self, kept: Mask) -> Column:
        """These rows alone."""
        return Column.of([self.values[code] for code in self.codes[kept].tolist()])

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
    layout: Layout

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line and its cells."""
        cells = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        for line, row in zip(self.lines.tolist(), cells, strict=True):
            yield line, dict(zip(self.columns, row, strict=True))


def read_table(
    source: ListPath, form: Form, faults: Faults, *, known: Container[str] = (), encoding: str | None = None
) -> Table:
    """Read a list of this form. Rows that lack a required cell are left out, and added to `faults`."""
    path = Path(source)
    with open_lines(path, encoding) as lines:
        sample = list(islice(lines, SAMPLE_LINES))
        if is_manifest(sample):
            records = manifest_rows(path, chain(sample, lines), faults, encoding)
            layout, rows = _from_records(path, records, form, faults)
        else:
            layout = _layout(path, sample, form)
            rows = _rows(path, chain(sample[layout.skip :], lines), layout, form, faults, known)
        indexes = [_Index() for _ in layout.columns]
        codes = [array("q") for _ in layout.columns]
        numbers = array("q")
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
    if form.people:
        warn_of_case(columns[form.people].values, form.people, path)
    if _counts_samples(columns, layout):
        columns["start_sample"], columns["end_sample"] = columns.pop("start"), columns.pop("end")
    return Table(path, np.asarray(numbers, dtype=np.intp), columns, layout)


def _counts_samples(columns: dict[str, Column], layout: Layout) -> bool:
    """SpeechBrain's `start` and `stop` are whole numbers, too far apart to be seconds of its `duration`."""
    headings = dict(zip(map(heading_key, layout.header or ()), layout.columns, strict=False))
    if "duration" not in headings or (headings.get("start"), headings.get("stop")) != ("start", "end"):
        return False

    def read(name: str, parse: Callable[[str], float]) -> Doubles:
        return np.array([parse(cell) for cell in columns[name].values])[columns[name].codes]

    duration, start, stop = read(headings["duration"], number), read("start", count), read("end", count)
    if (read("end", number) <= read("start", number) + duration + 1).all() and stop.any():
        return False
    return bool((stop > start + _SECONDS_AT_MOST * duration).any() or not stop.any())


def _from_records(
    path: Path, records: Iterator[tuple[int, dict[str, str]]], form: Form, faults: Faults
) -> tuple[Layout, _Rows]:
    """The fields of a manifest's first records are its columns."""
    sample = list(islice(records, SAMPLE_LINES))
    fields = {heading_key(field): field for _, record in sample for field in record}
    headings = list(fields.values())[:MAX_COLUMNS]
    columns = name_columns(headings, form)
    if columns is None:
        if not sample:
            raise BadList(f"{path}: has no usable rows.")
        wanted = " and ".join(form.required)
        raise BadList(f"{path}: expected fields for {wanted}, but it has {quote(', '.join(headings))}.")
    required = [(columns.index(name), name) for name in form.required]

    def rows() -> _Rows:
        for line, record in chain(sample, records):
            cells = [record.get(heading, "") for heading in headings]
            if _is_complete(cells, required, path, line, faults):
                yield line, cells

    return Layout("", columns, 0, headings), rows()


def _is_complete(
    cells: list[str], required: list[tuple[int, str]], path: Path, line: int, faults: Faults
) -> bool:
    if empty := [name for n, name in required if not cells[n].strip()]:
        faults.add(path, line, f"no {' or '.join(empty)}. Fill it in, or remove the line.")
    return not empty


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
) -> _Rows:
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
            elif _is_complete(fitted, required, path, line, faults) and fitted != layout.header:
                yield line, fitted
        line = layout.skip + reader.line_num + 1
