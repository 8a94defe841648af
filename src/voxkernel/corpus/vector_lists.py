"""The usual lists, when their names stand for precomputed vectors and there is no audio.

A clip's source is then its vector's key.
"""

import re
from collections.abc import Collection
from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import SEXES, UNSTATED, split_side, without_suffix
from voxkernel.corpus.clips import Utterance, unambiguous
from voxkernel.corpus.corpora import gather_corpus, table_in
from voxkernel.corpus.enrolments import ENROLMENTS, Experiment
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.recordings import as_key
from voxkernel.corpus.tables import Column, ListPath, read_table
from voxkernel.corpus.trials import gather_trials

_LABELS = Form(
    "`utterance speaker` on each line, or a header with the columns utterance (or path) and speaker",
    required={
        "name": ("utterance", "utteranceid", "uttid", "utt", "segmentid", "key", "id", *PATH_HEADINGS),
        "speaker": SPEAKER_HEADINGS,
    },
    optional={"session": ("session", "sessionid", "chapter", "chapterid"), "corpus": ("corpus", "dataset")},
    orders=("name speaker",),
)
_SEXES = Form(
    "`speaker f|m` on each line", {"speaker": SPEAKER_HEADINGS, "sex": ("sex",)}, {}, ("speaker sex",)
)


class KeyFinder:
    """Finds the key that a list means: the name itself, or the same path spelt as toolkits spell it.

    One may lack the other's suffix or leading folders, and have "-" for "/".
    """

    def __init__(self, keys: Collection[str], faults: Faults) -> None:
        self._keys, self._faults = keys, faults
        self._whole = unambiguous([(_tails(key)[0], key) for key in keys])
        self._tails = unambiguous([(tail, key) for key in keys for tail in _tails(key)[1:]])
        self._meant: dict[str, str] = {}

    def find(self, name: str) -> str | None:
        if name in self._keys:
            return name
        tails = _tails(name) + _tails(split_side(name)[0])
        return next(filter(None, [*map(self._whole.get, tails), self._tails.get(tails[0])]), None)

    def key(self, name: str, path: ListPath, line: int) -> str:
        """`find`, with a fault where there is no key, or two recordings would share one."""
        if (key := self.find(name)) is None:
            like = quote(next(iter(self._keys)))
            self._faults.add(
                path, line, f"{quote(name)} has no vector; the keys are like {like}. Add one, or remove it."
            )
            return name
        other = self._meant.setdefault(key, name)
        if other != name and _tails(name)[0] not in _tails(other) and _tails(other)[0] not in _tails(name):
            problem = (
                f"{quote(name)} and {quote(other)} both fit the key {quote(key)}. Use the keys as names."
            )
            self._faults.add(path, line, problem)
        return key


def _tails(name: str) -> list[str]:
    """ "a/b/c.wav" gives "a-b-c", "b-c" and "c"."""
    bare = without_suffix(name)
    parts = [part for part in re.split(r"[/\\]|--", bare) if part.strip(".")] or [bare]
    return [as_key(parts[start:]) for start in range(len(parts))]


def read_vector_experiment(
    enroll: ListPath | None, trials: ListPath, keys: Collection[str], encoding: str | None, *, spoofs: bool
) -> Experiment:
    """Without `enroll`, each trial's left side names a vector too."""
    with Faults() as faults:
        finder = KeyFinder(keys, faults)
        enrolled = {} if enroll is None else _enrolments(Path(enroll), finder, faults, encoding)
        listed = gather_trials(trials, faults, enrolled, encoding=encoding)
        listed = listed if spoofs else listed.without_spoofs()

        def first_lines(column: Column) -> zip[tuple[str, int]]:
            return zip(column.values, listed.lines[column.first_rows()].tolist(), strict=True)

        for name, line in first_lines(listed.models):
            if enroll is None:
                enrolled[name] = [Clip(finder.key(name, trials, line))]
            elif name not in enrolled:
                faults.add(trials, line, f"the model {quote(name)} is not in {enroll}. Enrol it there.")
        tests = [Clip(finder.key(name, trials, line)) for name, line in first_lines(listed.tests)]
    return Experiment(listed, [enrolled[name] for name in listed.models.values], tests, listed.pairs)


def read_vector_corpus(path: ListPath, keys: Collection[str], encoding: str | None) -> list[Utterance]:
    """Who speaks in each vector: from utt2spk, a table, or a folder that holds either or else the audio."""
    with Faults() as faults:
        return _corpus(Path(path), KeyFinder(keys, faults), faults, encoding)


def _corpus(path: Path, finder: KeyFinder, faults: Faults, encoding: str | None) -> list[Utterance]:
    path = path / "utt2spk" if (path / "utt2spk").is_file() else table_in(path) or path
    if path.is_dir():
        rows = [
            (
                0,
                {
                    "name": one.id,
                    "path": str(one.clip.source),
                    "speaker": one.speaker,
                    "session": one.session or "",
                    "sex": one.clip.sex or "",
                },
            )
            for one in gather_corpus(path, faults, None)
        ]
    else:
        rows = list(read_table(path, _LABELS, faults, encoding=encoding).rows())
    sexes = {}
    if (listed := path.with_name("spk2gender")).is_file():
        sexes = {
            cells["speaker"]: cells["sex"]
            for _, cells in read_table(listed, _SEXES, faults, encoding=encoding).rows()
        }
    found: dict[str, Utterance] = {}
    for line, cells in rows:
        names = [cells[column] for column in ("name", *PATH_HEADINGS) if cells.get(column)]
        key, speaker = finder.key(next(filter(finder.find, names), names[0]), path, line), cells["speaker"]
        stated = {column: cell for column, cell in cells.items() if cell.lower() not in UNSTATED}
        clip = Clip(key, sex=SEXES.get(stated.get("sex", sexes.get(speaker, "")).lower()))
        first = found.setdefault(
            key, Utterance(key, clip, speaker, stated.get("session"), stated.get("corpus"))
        )
        if first.speaker != speaker:
            faults.add(
                path, line, f"{quote(key)} is given to {quote(first.speaker)} too. Remove one of the two."
            )
    return list(found.values())


def _enrolments(path: Path, finder: KeyFinder, faults: Faults, encoding: str | None) -> dict[str, list[Clip]]:
    if path.is_dir():
        pairs = [(one.speaker, one.id) for one in _corpus(path, finder, faults, encoding)]
    else:  # a cell may name several, as in Kaldi's spk2utt
        pairs = [
            (cells["model"], finder.key(name, path, line))
            for line, cells in read_table(path, ENROLMENTS, faults, encoding=encoding).rows()
            for name in ([cells["path"]] if finder.find(cells["path"]) else re.split(r"[, ]+", cells["path"]))
        ]
    enrolled: dict[str, list[Clip]] = {}
    for model, key in dict.fromkeys(pairs):
        enrolled.setdefault(model, []).append(Clip(key))
    return enrolled
