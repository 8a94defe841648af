"""Dividing a corpus by speaker, so that what is measured was never trained on."""

import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.corpus.clips import Utterance
from voxkernel.errors import BadList, CorpusTooSmall
from voxkernel.training.schema import Split

log = logging.getLogger(__name__)

FEWEST_SPEAKERS = 2  # in each role
_WANTED_DEV_SPEAKERS = 13  # the fewest whose same-sex pairs can vouch for a 1% false-accept rate
_SEVERAL_SESSIONS_FACTOR = 1.6  # calibration learns how owners vary only from such speakers


@dataclass(frozen=True, eq=False)
class Roles:
    background: Sequence[Utterance]
    cohort: Sequence[Utterance]  # empty when the background serves
    dev: Sequence[Utterance]


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    """In the order of names, so that the order of a list's lines changes nothing."""
    return grouped(sorted(utterances, key=lambda one: (one.speaker, one.id)), lambda one: one.speaker)


def assign_roles(
    corpus: Sequence[Utterance],
    cohort: Sequence[Utterance] | None,
    dev: Sequence[Utterance] | None,
    split: Split,
    seed: int,
) -> Roles:
    """Take from `corpus` what was not given apart, and keep the held-out speakers out of the rest."""
    rng, speakers = np.random.default_rng(seed), by_speaker(corpus)
    roles = 1 + (dev is None) + (cohort is None and split.cohort > 0)
    if len(speakers) < FEWEST_SPEAKERS * roles:
        raise CorpusTooSmall(
            f"The corpus has {len(speakers)} speakers; this recipe needs {FEWEST_SPEAKERS * roles} at the "
            "very least, and hundreds to do well. Check that it has a speaker column or a folder for each."
        )
    count = len(speakers)
    if dev is None:
        wanted = max(round(split.dev * count), min(_WANTED_DEV_SPEAKERS, count // 3), FEWEST_SPEAKERS)
        dev = _draw(speakers, wanted, _SEVERAL_SESSIONS_FACTOR, rng)
    else:
        _drop_overlap(speakers, dev, "--dev")
    if cohort is not None:
        others = by_speaker(cohort)
        _drop_overlap(others, dev, "--dev")
        _drop_overlap(speakers, cohort, "--cohort")
        cohort = _joined(others)
    elif split.cohort:
        wanted = min(max(round(split.cohort * count), FEWEST_SPEAKERS), len(speakers) - FEWEST_SPEAKERS)
        cohort = _draw(speakers, wanted, 0.0, rng)
    return Roles(_joined(speakers), cohort or (), _joined(by_speaker(dev)))


def _draw(
    speakers: dict[str, list[Utterance]], count: int, factor: float, rng: np.random.Generator
) -> list[Utterance]:
    """Remove `count` speakers, evenly over the sexes; `factor` favours those with several sessions."""
    strata = grouped(speakers, lambda name: _stratum(speakers[name]))
    ranks = {
        name: (place + 0.5) / len(names) / (max(factor, 1e-3) if several else 1)
        for (_, several), names in strata.items()
        for name, place in zip(names, rng.permutation(len(names)), strict=True)
    }
    return _joined({name: speakers.pop(name) for name in sorted(ranks, key=ranks.__getitem__)[:count]})


def _stratum(utterances: Sequence[Utterance]) -> tuple[str | None, bool]:
    return utterances[0].clip.sex, len({utterance.session for utterance in utterances}) > 1


def _drop_overlap(speakers: dict[str, list[Utterance]], given: Sequence[Utterance], option: str) -> None:
    shared = speakers.keys() & {utterance.speaker for utterance in given}
    if len(speakers) - len(shared) < FEWEST_SPEAKERS:
        raise BadList(
            f"{option} has the same speakers as another corpus, such as {min(shared, default='')!r}. Give it "
            "other people (under other names), or leave it out and the corpus is split for you."
        )
    if shared:
        log.warning("%d speakers are in %s too, and are used only there.", len(shared), option)
    for name in shared:
        del speakers[name]


def _joined(speakers: dict[str, list[Utterance]]) -> list[Utterance]:
    return [utterance for name in sorted(speakers) for utterance in speakers[name]]
