"""What the teaching takes alone say about a vocabulary."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Doubles, Indices, Mask
from voxkernel.words.options import MIN_CONFIDENCE, Method
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.vocabulary import Vocabulary

_FOLDS = (4, 12)  # the fewest and the most; each is a fit of its own
_TAKES_FITTED = 600  # in all folds together, if that allows more than the fewest
_ENOUGH_TAKES = 3
MAX_PAIRS = 10
CONFUSABLE = 0.8  # likeness
_ODD = 1.7  # times the usual distance from a take to its nearest fellow
_CLOSER = 1.15  # times nearer to another word than to its own
_USUAL_SPREAD = 0.55  # of the distance between words; for a vocabulary with one take of each


@dataclass(frozen=True)
class Confusable:
    words: tuple[str, str]
    likeness: float  # 1 when they are as alike as two takes of one word
    confusions: int  # held-out takes of either that were taken for the other


@dataclass(frozen=True)
class Suspect:
    word: str
    take: int
    file: str
    sounds_like: str | None  # None if it is just unlike its fellows
    id: str


@dataclass(frozen=True)
class Advice:
    """One thing to do: move or remove the take `id`, record `word` again, or find another sound for it."""

    do: Literal["move_take", "remove_take", "add_take", "change_word"]
    word: str
    text: str
    id: str | None = None
    other: str | None = None  # the word that it sounds like


@dataclass(frozen=True, eq=False)
class Check:
    """Each take is recognised with itself held out, so its word has one take fewer than it really has."""

    accuracy: float | None  # of the best guess; None until some word has two takes
    accuracy_interval: tuple[float, float] | None  # 95%
    accepted: float | None  # the share that `recognize` would answer rightly: right, and confident enough
    accepted_interval: tuple[float, float] | None
    tested: int
    untested: tuple[str, ...]  # words with one take
    confusable: tuple[Confusable, ...]
    suspects: tuple[Suspect, ...]
    advice: tuple[Advice, ...]  # the most useful first
    words: tuple[str, ...]
    confusion: NDArray[np.intp]  # (W, W) counts: said, then heard
    likeness: Doubles  # (W, W)


def check(vocabulary: Vocabulary, method: Method = "kernel") -> Check:
    words, labels = vocabulary.words, vocabulary.labels
    distances = Recognizer(vocabulary, method).take_distances()
    usual = _USUAL_SPREAD * float(np.median(distances[np.triu_indices(len(distances), 1)]))
    distances = distances[: len(labels), : len(labels)]
    confusion, missed = _held_out(vocabulary, method)
    likeness = _likeness(distances, labels, usual)
    tested, right = int(confusion.sum()), int(np.trace(confusion))
    accepted = tested - int(missed.sum())
    confusable, suspects = (
        _confusable(words, likeness, confusion + confusion.T),
        _suspects(vocabulary, distances),
    )
    return Check(
        accuracy=right / tested if tested else None,
        accuracy_interval=_wilson(right, tested) if tested else None,
        accepted=accepted / tested if tested else None,
        accepted_interval=_wilson(accepted, tested) if tested else None,
        tested=tested,
        untested=tuple(word for word, row in zip(words, confusion, strict=True) if not row.any()),
        confusable=confusable,
        suspects=suspects,
        advice=(*map(_about_take, suspects), *_more_takes(vocabulary, missed), *map(_about_pair, confusable)),
        words=words,
        confusion=confusion,
        likeness=likeness.round(3),
    )


def _held_out(vocabulary: Vocabulary, method: Method) -> tuple[NDArray[np.intp], Indices]:
    """The confusion counts; and for each word, the takes that were not answered with it.

    A word's takes go to different folds. Most words lose none in a fold, so the spread stays known.
    """
    words, labels = vocabulary.words, vocabulary.labels
    tested = np.flatnonzero(np.bincount(labels)[labels] > 1)
    tested = tested[np.argsort(labels[tested], kind="stable")]
    folds = min(int(np.clip(_TAKES_FITTED // len(labels), *_FOLDS)), len(tested))
    confusion, missed = np.zeros((len(words), len(words)), np.intp), np.zeros(len(words), np.intp)
    for fold in range(folds):
        held = tested[fold::folds]
        taught = vocabulary.holding(take for at, take in enumerate(vocabulary.takes) if at not in held)
        recognizer = Recognizer(taught, method)
        for at in held:
            (best,) = recognizer.rank(vocabulary.takes[at].sound)
            confusion[labels[at], words.index(best.word)] += 1
            missed[labels[at]] += best.word != words[labels[at]] or best.confidence < MIN_CONFIDENCE
    return confusion, missed


def _about_take(take: Suspect) -> Advice:
    which = f"Take {take.take} of {take.word} ({take.file})"
    if take.sounds_like is None:
        return Advice(
            "remove_take", take.word, f"{which} is unlike the others. If it is wrong, remove it.", take.id
        )
    text = f"{which} sounds like {take.sounds_like}. If it is wrong, move or remove it."
    return Advice("move_take", take.word, text, take.id, take.sounds_like)


def _more_takes(vocabulary: Vocabulary, missed: Indices) -> list[Advice]:
    """For the words that were missed, the worst first; then for those with one take."""
    counts, advice = np.bincount(vocabulary.labels), []
    for at in np.argsort(-missed / counts, kind="stable"):
        word = vocabulary.words[at]
        if missed[at] * _ENOUGH_TAKES >= counts[at]:
            text = (
                f"{word} needs another take: {missed[at]} of its {counts[at]} would not have been recognised."
            )
            advice.append(Advice("add_take", word, text))
        elif counts[at] == 1:
            advice.append(Advice("add_take", word, f"{word} needs another take: one cannot be tested."))
    return advice


def _about_pair(pair: Confusable) -> Advice:
    first, second = pair.words
    text = (
        f"{first} and {second} sound alike. If more takes do not help, choose another sound for one of them."
    )
    return Advice("change_word", first, text, other=second)


def _likeness(distances: Doubles, labels: Indices, usual: float) -> Doubles:
    """The spread of two words' own takes, over the distance between the words (W, W)."""
    members = np.eye(labels.max() + 1)[labels]
    counts, sums = members.sum(axis=0), members.T @ distances @ members
    spreads = np.diag(sums) / np.maximum(counts * (counts - 1), 1)
    typical = np.median(spreads[counts > 1]) if counts.max() > 1 else usual
    spreads = np.where(counts > 1, (spreads + typical) / 2, typical)  # a few takes say little
    between = np.maximum(sums / np.outer(counts, counts), 1e-3)
    likeness: Doubles = np.minimum((spreads[:, None] + spreads) / 2 / between, 1)
    np.fill_diagonal(likeness, 1)
    return likeness


def _confusable(words: tuple[str, ...], likeness: Doubles, swaps: Indices) -> tuple[Confusable, ...]:
    pairs = np.argwhere(np.triu((likeness >= CONFUSABLE) | (swaps > 0), 1))
    found = [
        Confusable((words[a], words[b]), round(float(likeness[a, b]), 3), int(swaps[a, b])) for a, b in pairs
    ]
    return tuple(sorted(found, key=lambda pair: (-pair.confusions, -pair.likeness))[:MAX_PAIRS])


def _suspects(vocabulary: Vocabulary, distances: Doubles) -> tuple[Suspect, ...]:
    """Medians over a word's takes keep one wrong take from casting doubt on the right ones."""
    labels, words = vocabulary.labels, vocabulary.words
    fellows: Mask = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    judged = fellows.any(axis=1)
    if not judged.any():
        return ()
    own = np.where(fellows, distances, np.inf).min(axis=1)
    others = np.stack([np.median(distances[:, labels == word], axis=1) for word in range(len(words))], axis=1)
    others[np.arange(len(labels)), labels] = np.inf
    astray = judged & (own > _CLOSER * others.min(axis=1))
    odd = (own > _ODD * max(np.median(own[judged]), 0.2)) & (fellows & ~astray).any(axis=1)
    nearest = labels[np.where(labels[:, None] == labels, np.inf, distances).argmin(axis=1)]
    return tuple(
        Suspect(take.word, take.number, take.file, words[nearest[at]] if astray[at] else None, take.digest)
        for at, take in enumerate(vocabulary.takes)
        if astray[at] or odd[at]
    )


def _wilson(right: int, total: int) -> tuple[float, float]:
    from scipy.stats import binomtest

    interval = binomtest(right, total).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)
