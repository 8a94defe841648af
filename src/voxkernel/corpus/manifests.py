"""JSON-lines manifests as the rows of a table: NeMo's and the like, and Lhotse's."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from voxkernel.corpus.cells import SEXES, composed
from voxkernel.corpus.commands import Cells, converted_file
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import SPEAKER_HEADINGS, heading_key
from voxkernel.corpus.text import open_lines
from voxkernel.errors import BadList

type _Record = dict[str, Any]

_ALWAYS = dict.fromkeys(("start", "end", "channel"), "")  # though the first rows may not need them


def is_manifest(sample: Iterable[str]) -> bool:
    """Whether the first of these lines that holds anything begins JSON."""
    first = next(filter(None, map(str.strip, sample)), "")
    return re.match(r'\[?\s*\{\s*("|$)|\[$', first) is not None


def manifest_rows(
    path: Path, lines: Iterable[str], faults: Faults, encoding: str | None
) -> Iterator[tuple[int, Cells]]:
    """Each utterance's line and cells. Times are `start` and `end` in seconds, and channels count from 1."""
    partner = _Partner(path, faults, encoding)
    for line, record in _records(path, lines, faults):
        try:
            rows = list(_rows(record, partner))
        except KeyError as error:
            faults.add(path, line, f"has no {error}. Add it, or remove the line.")
        except TypeError, AttributeError, IndexError:
            faults.add(path, line, "a field is not of the kind that Lhotse writes. Export it again.")
        except ValueError as error:
            faults.add(path, line, str(error))
        else:
            for row in rows:
                yield line, {key: _text(value) for key, value in (_ALWAYS | row).items()}


def _records(path: Path, lines: Iterable[str], faults: Faults) -> Iterator[tuple[int, _Record]]:
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except ValueError, RecursionError:
            record = None
        if isinstance(record, dict):
            yield line, record
        elif text.strip() == "{" or text.lstrip().startswith("["):
            raise BadList(f"{path}, line {line}: is JSON, but not JSON lines. Write one object on each line.")
        else:
            faults.add(path, line, "is not a whole JSON object. Write one on each line.")


def _text(value: object) -> str:
    return "" if value is None or isinstance(value, dict) else composed(str(value))


def _rows(record: _Record, partner: _Partner) -> Iterator[_Record]:
    if "supervisions" in record or str(record.get("type")).endswith("Cut"):
        yield from _cut(record)
    elif "recording_id" in record and "start" in record:
        yield _supervised(record, partner.recording(record["recording_id"]), *_span(record, "start"))
    elif "sources" in record:
        for supervision in partner.supervisions.get(record["id"], ()):
            yield _supervised(supervision, record, *_span(supervision, "start"))
    else:
        yield _flat(record)


def _flat(record: _Record) -> _Record:
    """NeMo gives an offset and a duration, counts channels from 0, and calls the speaker a label."""
    row = dict(record)
    if "label" in row and not any(heading_key(key) in SPEAKER_HEADINGS for key in row):
        row["speaker"] = row["label"]
    if not row.keys() & {"start", "end", "stop"}:
        start, end = _span(record, "offset")
        row |= {"start": start or None, "end": end if start < end < math.inf else None}
    if isinstance(channel := row.get("channel_selector"), int):
        row["channel"] = channel + 1
    return row


def _span(record: _Record, origin: str) -> tuple[float, float]:
    """The start and the end. With no duration, that is infinite."""
    start, duration = record.get(origin) or 0, record.get("duration")
    try:
        end = round(float(start) + float(math.inf if duration is None else duration), 6)
    except ValueError, TypeError, OverflowError:
        end = math.nan
    if math.isnan(end):
        raise ValueError(f"the {origin} or the duration is no number. Give seconds, such as 12.5.")
    return float(start), end


def _cut(cut: _Record) -> Iterator[_Record]:
    """Its supervisions, whose times count from the cut's start and may reach outside it."""
    if cut.get("type") in ("MixedCut", "PaddingCut"):
        raise ValueError(f"a {cut['type']} is made as it is read. Save its audio first, or remove the line.")
    if not cut.get("supervisions"):
        raise ValueError("the cut has no supervision to name its speaker. Add one, or remove the line.")
    first, last = _span(cut, "start")
    for supervision in cut["supervisions"]:
        start, end = (round(first + time, 6) for time in _span(supervision, "start"))
        stated = {"id": cut.get("id"), "channel": cut.get("channel")} | supervision
        yield _supervised(stated, cut["recording"], max(start, first), min(end, last))


def _supervised(supervision: _Record, recording: _Record, start: float, end: float) -> _Record:
    for transform in recording.get("transforms") or ():
        if transform["name"] != "Resample":
            raise ValueError(
                f"the recording is changed by {quote(transform['name'])}, which is not applied here. "
                "Save its audio first, or remove the line."
            )
    audio = _source(recording["sources"], supervision.get("channel") or 0)
    if audio.keys() & {"start", "end"}:
        raise ValueError("the recording's command takes a stretch of its file. Save that audio first.")
    return {
        "id": supervision.get("id"),
        "speaker": supervision.get("speaker"),
        "sex": SEXES.get(str(supervision.get("gender")).lower()),
        "session": recording.get("id"),
        "text": supervision.get("text"),
        "start": start or None,
        "end": end if end < math.inf else None,
        **audio,
    }


def _source(sources: list[_Record], channel: int | list[int]) -> Cells:
    """The file that holds a channel of a recording. Lhotse numbers channels on through its files, from 0."""
    wanted = channel if isinstance(channel, list) else [channel]
    source = next((each for each in sources if wanted[0] in each.get("channels", [0])), None)
    if source is None:
        raise ValueError(f"the recording has no channel {wanted[0]}. Correct it, or remove the line.")
    kind, held = source.get("type", "file"), source.get("channels", [0])
    if kind not in ("file", "command"):
        raise ValueError(
            f"the source is of type {quote(str(kind))}, and only files are read. Save it as one."
        )
    cells = converted_file(source["source"]) if kind == "command" else {"path": source["source"]}
    if len(held) > 1 and len(wanted) == 1:
        cells.setdefault("channel", str(held.index(wanted[0]) + 1))
    return cells


class _Partner:
    """Lhotse keeps recordings and supervisions in two files, whose names differ in that word alone."""

    def __init__(self, path: Path, faults: Faults, encoding: str | None) -> None:
        self._path, self._faults, self._encoding = path, faults, encoding

    def recording(self, name: str) -> _Record:
        if name not in self._recordings:
            raise ValueError(f"the recording {quote(str(name))} is not listed. Add it, or remove the line.")
        return self._recordings[name]

    @cached_property
    def _recordings(self) -> dict[object, _Record]:
        return {record.get("id"): record for record in self._read("supervisions", "recordings")}

    @cached_property
    def supervisions(self) -> dict[object, list[_Record]]:
        """By recording."""
        found: dict[object, list[_Record]] = {}
        for record in self._read("recordings", "supervisions"):
            found.setdefault(record.get("recording_id"), []).append(record)
        return found

    def _read(self, own: str, other: str) -> Iterator[_Record]:
        path = self._path.with_name(self._path.name.replace(own, other))
        if path == self._path or not path.is_file():
            raise BadList(
                f"{self._path}: holds Lhotse's {own} without their {other}. Keep the two side by side, as in "
                "x_recordings.jsonl.gz and x_supervisions.jsonl.gz, or give a manifest of cuts."
            )
        with open_lines(path, self._encoding) as lines:
            yield from (record for _, record in _records(path, lines, self._faults))
