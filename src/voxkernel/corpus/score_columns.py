"""Which column is the score, in the wider files that other toolkits write with no header.

SpeechBrain and 3D-Speaker put a label before the score. WeSpeaker's normalisation puts one after it, and then
four statistics. Others add the score to a whole line of the key.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import combinations

from voxkernel.corpus.cells import DECISIONS, KEY_WORDS, LABELS, SIDES, loose_name, number
from voxkernel.corpus.layouts import SEPARATORS

_CLASSES = {*LABELS, *KEY_WORDS, "2"}
_DECIMAL = re.compile(
    r"\W?\d+[.,]\d"
)  # or one with a slip after it, which must not leave a label as the score
_MOST = 0.8  # of a column's cells say what it is; the rest are faults, or a title
_NAME_COLUMNS = 6  # the model and the test are among the first so many
_WESPEAKER_STATISTICS = 4

RIVAL = "rival"  # begins the name of a column that could be the score as well


def arrange(
    rows: Sequence[list[str]],
    models: Container[str] = (),
    tests: Container[str] = (),
    *,
    spaced: bool = False,
) -> str | None:
    """The order of the columns, if there are over three.

    `models` and `tests` are the key's, as `loose_name` has them. If they are `spaced`, one may fill
    several cells.
    """
    widths = Counter(map(len, rows)).most_common(1)
    if not widths or widths[0][0] < 4 or (spaced and widths[0][1] < len(rows)):
        return None
    columns = list(zip(*(row for row in rows if len(row) == widths[0][0]), strict=True))
    names = _where_known(columns, models, tests) or (None if spaced else _where_usual(columns))
    if names is None:
        return None
    named = dict(zip(names, ("model", "test"), strict=True))
    others = [at for at in range(len(columns)) if at not in named]
    scores = _score_columns(columns, others)
    if not scores:
        return None
    named |= {at: f"{RIVAL}{at + 1}" for at in scores[1:]} | {scores[0]: "score"}
    # Of two columns of labels, as in ASVspoof's "spoof spoof", the later one is the trial's.
    for name, words in {"class": _CLASSES, "decision": DECISIONS, "channel": SIDES}.items():
        if found := [at for at in others if at not in named and _holds(columns[at], words.__contains__)]:
            named[found[-1]] = name
    return " ".join(named.get(at, f"column{at + 1}") for at in range(len(columns)))


def _holds(column: Sequence[str], fits: Callable[[str], bool], share: float = _MOST) -> bool:
    return sum(fits(cell.lower()) for cell in column) >= share * len(column)


def _is_number(cell: str) -> bool:
    return cell == "nan" or not math.isnan(number(cell))


def _where_known(
    columns: Sequence[Sequence[str]], models: Container[str], tests: Container[str]
) -> tuple[int, int] | None:
    loose = [[loose_name(cell) for cell in column] for column in columns[:_NAME_COLUMNS]]
    hits = {
        (left, right): sum(a in models and b in tests for a, b in zip(loose[left], loose[right], strict=True))
        for left, right in combinations(range(len(loose)), 2)
    }
    return max(hits, key=hits.__getitem__) if any(hits.values()) else None


def _where_usual(columns: Sequence[Sequence[str]]) -> tuple[int, int] | None:
    """The model and the test come first, or after VoxCeleb's label."""
    if set(columns[0][-1]) & set(SEPARATORS):  # the rows were cut at the wrong character
        return None
    labelled = [_holds(column, _CLASSES.__contains__, 1) for column in columns]
    return (1, 2) if labelled[0] and not any(labelled[1:]) and not _holds(columns[2], _is_number) else (0, 1)


def _score_columns(columns: Sequence[Sequence[str]], among: list[int]) -> list[int]:
    """Those that could be the score. One that holds only labels could not, unless there is no other."""
    numbers = [at for at in among if _holds(columns[at], _is_number, 0.5)]
    scores = (
        [at for at in numbers if not _holds(columns[at], _CLASSES.__contains__, 1)]
        or [at for at in among if _holds(columns[at], lambda cell: bool(_DECIMAL.match(cell)), 0.5)]
        or numbers
    )
    if scores[:1] == [2] and len(scores) > 2 and 3 not in scores:
        worded = _holds(columns[3], KEY_WORDS.__contains__)
        if worded or (3 in numbers and len(scores) == 1 + _WESPEAKER_STATISTICS):
            return [2]
    return scores
