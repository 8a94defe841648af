"""How a list is laid out: its separator, and its header or the field's usual column order."""

import csv
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from voxkernel.corpus.cells import (
    DECISIONS,
    KEY_WORDS,
    LABELS,
    SEXES,
    SIDES,
    SPOOF,
    is_audio_name,
    number,
    split_side,
)

SEPARATORS = "\t;, "  # in order of preference
MAX_TITLE_ROWS = 30
MORE = "..."  # in a column order, any number of unnamed columns
_MOST_BETWEEN = 10  # of them, if named ones follow

_Rows = list[tuple[int, list[str]]]  # a line's index and its cells

# Without a header, these columns are known by what they hold. All the others are names.
_RECOGNISERS: dict[str, Callable[[str], bool]] = {
    "sex": SEXES.__contains__,
    "channel": SIDES.__contains__,
    "attack": bool,
    "label": lambda cell: cell in LABELS or cell == SPOOF,
    "class": lambda cell: cell in LABELS or cell in ("2", SPOOF),
    "decision": DECISIONS.__contains__,
    "score": lambda cell: cell == "nan" or number(cell) == number(cell),
}
_ANSWERS = {"label", "score"}
_COMMON_COLUMNS = {
    "sex": ("sex", "gender"),
    "channel": ("channel", "side", "chan"),
    "condition": ("condition",),
    "start": ("start", "starttime", "begin"),
    "end": ("end", "endtime", "stop"),
    "start_sample": ("startsample",),
    "end_sample": ("endsample", "stopsample"),
}
PATH_HEADINGS = (
    *("path", "filepath", "audiopath", "audiofilepath", "wavpath"),
    *("file", "filename", "audiofile", "audio", "wav"),
)
SPEAKER_HEADINGS = ("speaker", "speakerid", "spk", "spkid", "speakername", "subjectid", "clientid")


@dataclass(frozen=True)
class Form:
    """One kind of list."""

    expected: str  # completes "expected ..." in an error
    required: Mapping[str, tuple[str, ...]]  # a column's name, and its headings from the best
    optional: Mapping[str, tuple[str, ...]]
    orders: tuple[str, ...] = ()  # the columns of its forms that have no header
    arrange: Callable[[list[list[str]]], str | None] | None = None  # an order worked out from the first rows
    people: str | None = None  # the column in which two spellings of a name are likely to be a slip


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: tuple[str, ...]  # "" for one without a heading
    skip: int  # lines before the first row
    header: Sequence[str] | None = None
    quoted: bool = True  # or else a quotation mark is only text

    def rows(self, lines: Iterable[str]) -> Any:
        """A csv reader of the lines."""
        return _reader(lines, self.separator, quoted=self.quoted)

    def is_comment(self, cells: list[str]) -> bool:
        """In a table, a full row is data even if it starts with "#"."""
        if not cells[0].startswith("#"):
            return False
        return not cells[0].strip("#") if self.separator == " " else len(_trimmed(cells)) == 1

    def fit(self, cells: list[str], known: Container[str] = ()) -> list[str] | None:
        """One cell for each column; None if there are too many. `known` are first names with spaces."""
        width = len(self.columns)
        cells = _trimmed(cells)
        if len(cells) <= width:
            return cells + [""] * (width - len(cells))
        return _rejoin(cells, self.columns, known) if self.separator == " " else None


def heading_key(heading: str) -> str:
    """A heading without its case, punctuation and unit: "Start time (s)" is "starttime"."""
    return re.sub(r"\(\w*\)|\[\w*\]|[\W_]", "", heading.lower())


def find_layout(lines: Sequence[str], form: Form) -> Layout | None:
    """The layout that a list's first lines have, if it is one of the form's."""
    samples = {separator: list(_sample(lines, separator)) for separator in SEPARATORS}
    headed = {separator: _headed(rows, separator, form) for separator, rows in samples.items()}
    spaced = headed.pop(" ")
    if tables := [layout for layout in headed.values() if layout]:
        table = min(tables, key=lambda layout: layout.skip)
        # Common Voice leaves the quotation marks of its sentences as they are.
        return replace(table, quoted=not lines[table.skip - 1].startswith("client_id\tpath\t"))
    bare = _without_header(samples, form)
    # "Speaker test list" reads as a header, but is a title if it hides the labels or scores below it.
    hidden = bare and spaced and _ANSWERS & set(bare.columns) - set(spaced.columns)
    return bare if hidden else spaced or bare


def name_columns(headings: Sequence[str], form: Form) -> tuple[str, ...] | None:
    """What each heading means to the form; None if a column that it requires is not among them."""
    keys = [heading_key(heading) for heading in headings]
    names: dict[str, str] = {}
    for name, spellings in {**form.required, **_COMMON_COLUMNS, **form.optional}.items():
        if found := [key for key in spellings if key in keys and key not in names]:
            names[found[0]] = name
    if not form.required.keys() <= set(names.values()):
        return None
    return tuple(names.get(key, heading.lower()) for key, heading in zip(keys, headings, strict=True))


def _reader(lines: Iterable[str], separator: str, *, quoted: bool = True) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    mark = '"' if quoted else None
    return csv.reader(lines, delimiter=separator, quotechar=mark, skipinitialspace=True, strict=True)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _sample(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    for index, line in enumerate(lines):
        try:
            cells = _trimmed([cell.strip() for cell in next(_reader([line], separator))])
        except csv.Error:
            continue
        if cells:
            yield index, cells


def _headed(rows: _Rows, separator: str, form: Form) -> Layout | None:
    for position, (index, cells) in enumerate(rows[:MAX_TITLE_ROWS], 1):
        widest = max((len(row) for _, row in rows[position:]), default=len(cells))
        headings = cells[1:] if separator == " " and cells[0] == "#" else cells
        is_prose = separator == " " and (len(headings) > widest or any(h[-1:] in ",;:." for h in headings))
        if not is_prose and (columns := name_columns(headings, form)):
            return Layout(separator, columns, index + 1, headings)
    return None


def _without_header(samples: Mapping[str, _Rows], form: Form) -> Layout | None:
    """The order that explains the most columns, with the separator that then explains the most rows."""
    best = []
    for separator, rows in samples.items():
        rows = [(index, cells) for index, cells in rows if not Layout(separator, (), 0).is_comment(cells)]
        arranged = form.arrange and form.arrange([cells for _, cells in rows])
        width = max((len(cells) for _, cells in rows), default=0)
        for orders in ([arranged] if arranged else [], form.orders):
            layouts = (Layout(separator, each, 0) for order in orders for each in _spelt_out(order, width))
            if matches := [match for layout in layouts if (match := _try(rows, layout, form))]:
                best.append(max(matches, key=lambda match: (match.answered, match.recognised, match.rows)))
                break
    return max(best, key=lambda match: (match.answered, match.rows)).layout if best else None


def _spelt_out(order: str, width: int) -> Iterator[tuple[str, ...]]:
    """Each way to fill an order's gaps with columns that are named by their place."""
    first, *rest = (part.split() for part in order.split(MORE))
    if not rest:
        yield tuple(first)
        return
    for between in range(min(width, _MOST_BETWEEN) if len(rest) > 1 else 1):
        names = [*first, *[""] * between, *rest[0]]
        names += [""] * (width - len(names))
        yield tuple(name or f"column{place}" for place, name in enumerate(names, 1))


class _Match(NamedTuple):
    layout: Layout
    answered: bool  # whether it finds labels or scores
    recognised: int  # columns
    rows: int


def _try(rows: _Rows, layout: Layout, form: Form) -> _Match | None:
    """How well a column order explains the rows, if it fits most of them."""
    fitting = [(index, cells) for index, cells in rows if _recognised(layout, cells)]
    if not fitting:
        return None
    above = [cells for index, cells in rows if index < fitting[0][0]]
    titled = len(above) <= MAX_TITLE_ROWS and all(_is_title(cells, fitting, form) for cells in above)
    by_letter = "sex" in layout.columns or "channel" in layout.columns  # a lone letter may be part of a name
    if len(fitting) < (0.8 if by_letter else 0.5) * (len(rows) - titled * len(above)):
        return None
    recognised = sum(name in _RECOGNISERS for name in layout.columns)
    layout = replace(layout, skip=fitting[0][0] if titled else 0)
    return _Match(layout, not _ANSWERS.isdisjoint(layout.columns), recognised, len(fitting))


def _recognised(layout: Layout, cells: list[str]) -> bool:
    if layout.separator == "," and _lists_recordings(cells, layout):
        return False
    fitted = layout.fit(cells)
    if fitted is None:
        return False
    row = {name: cell.lower() for name, cell in zip(layout.columns, fitted, strict=True)}
    # What stands between a test and its label could be more words of a name, so the rest must be plain.
    answer = row.get("label", row.get("class"))
    if "attack" in row and row["attack"] != "bonafide" and answer != SPOOF:
        return False
    if "label" in row and "column3" in row and layout.columns.index("label") > 2 and answer not in KEY_WORDS:
        return False
    return all(_RECOGNISERS.get(name, bool)(cell) or name.startswith("column") for name, cell in row.items())


def _lists_recordings(cells: list[str], layout: Layout) -> bool:
    """Whether the commas are those of NIST's "model f a.sph:A,b.sph:B" or ASVspoof's "model LA_1,LA_2"."""
    _, space, last = cells[0].rpartition(" ")
    alike = is_audio_name(last) or _shape(last) == _shape(cells[-1])
    return bool(space) and bool(split_side(last)[1] or ("path" in layout.columns and alike))


def _is_title(cells: list[str], rows: _Rows, form: Form) -> bool:
    """Whether a row is a title or an unfamiliar header, and not one of `rows` with a mistake in it."""
    if any(map(is_audio_name, cells)) or _shape(cells[0]) in {_shape(row[0]) for _, row in rows}:
        return False
    headings = {key for spellings in (*form.required.values(), *form.optional.values()) for key in spellings}
    is_heading = any(heading_key(cell) in headings - LABELS.keys() for cell in cells)
    return is_heading or all(len(row) != len(cells) for _, row in rows)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _rejoin(words: list[str], columns: tuple[str, ...], known: Container[str]) -> list[str] | None:
    """Put back together the names that hold spaces, in a row that spaces separate."""
    names = [n for n, column in enumerate(columns) if column in ("model", "test", "path")]
    if not names:
        return None
    last = names[-1]
    end = last + 1 + len(words) - len(columns)
    if last - 1 not in names:
        return [*words[:last], " ".join(words[last:end]), *words[end:]]
    both = words[last - 1 : end]
    cuts = range(1, min(len(both), 30))
    cut = next((n for n in reversed(cuts) if " ".join(both[:n]) in known), 0)
    cut = cut or next((n for n in cuts if is_audio_name(both[n - 1]) and is_audio_name(both[-1])), 1)
    return [*words[: last - 1], " ".join(both[:cut]), " ".join(both[cut:]), *words[end:]]
