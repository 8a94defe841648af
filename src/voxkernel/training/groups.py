"""Groups of like speakers who share one condition: the strangers whom a deployment meets.

A population is the people of one corpus, sex and rough age. A group is a few of them, all put through one
simulated room, device and line. Groups of training speakers show in which directions a shared condition moves
everybody; groups of held-out speakers set the thresholds.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.arrays import Map, groups, numbered
from voxkernel.cache import seed_of
from voxkernel.corpus.clips import Utterance
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import speech_pieces
from voxkernel.frontend.voice import median_pitch
from voxkernel.training.augmentation.conditions import Channel
from voxkernel.training.examples import Order, Variation
from voxkernel.training.split import by_speaker, grouped

GROUP_SIZE = 8
_FEWEST_IN_POPULATION = 6
_MOST_SPEAKERS = 2000  # whose pitch is measured
_WOMEN_HZ, _CHILDREN_HZ = 160, 235  # median pitches from which, where a list does not say, these are assumed
_SHORTEST_CUT, _LONGEST_CUT = 1.5, 16.0  # seconds
_RETURNING_ODDS = 3  # speakers with several sessions are drawn more often: only they show how an owner varies
_HIGHER, _DEEPER = (1.15, 1.5), (0.75, 0.87)  # speeds

Speakers = Sequence[Sequence[Utterance]]  # each one's recordings


@dataclass(frozen=True, eq=False)
class Member:
    """One speaker's recordings in one group."""

    population: int
    enrolment: list[tuple[Utterance, Variation]]  # from one session
    tests: list[tuple[Utterance, Variation]]  # from another, if they have one


def populations(utterances: Sequence[Utterance], limit: int, seed: int, map: Map) -> list[Speakers]:
    """Up to `limit` speakers, by population. One that is too small joins its likes from other corpora."""
    speakers = list(by_speaker(utterances).values())
    chosen = np.random.default_rng(seed).permutation(len(speakers))[: min(limit, _MOST_SPEAKERS)]
    speakers = [speakers[at] for at in np.sort(chosen)]
    kinds: list[tuple[object, ...]] = [
        (own[0].clip.sex or ("f" if hz >= _WOMEN_HZ else "m"), own[0].corpus)
        if hz < _CHILDREN_HZ
        else ("child", own[0].corpus)
        for own, hz in zip(speakers, map(_pitch, speakers), strict=True)
    ]
    for kept in (1, 0):  # give up the corpus, and then everything
        sizes = Counter(kinds)
        kinds = [kind if sizes[kind] >= _FEWEST_IN_POPULATION else kind[:kept] for kind in kinds]
    found = [[speakers[at] for at in members] for _, members in groups(numbered(kinds))]
    return [people for people in found if len(people) > 1] or [speakers]


def draw_groups(
    people: Sequence[Speakers],
    count: int,
    channels: Sequence[Channel],
    recordings: int,
    seed: int,
    rest: Channel = "any",
    crossed_every: int = 5,
) -> Iterator[Member]:
    """The members of `count` groups, from each population in turn.

    A third of the groups are in `channels`, and the others in `rest`. One in `crossed_every` is tested
    over a telephone.
    """
    rng = np.random.default_rng(seed)
    for group in range(count):
        turn, population = divmod(group, len(people))
        speakers = people[population]
        channel = channels[turn // 3 % len(channels)] if turn % 3 == 0 else rest
        population = len(people) if channel == "limited" else population  # the rate must hold for it alone
        own = Variation(channel, seed_of("group", seed, group), group=group)
        crossed = channel != "phone" and turn % crossed_every == 1
        other = replace(own, channel="phone", setup=own.setup + 1) if crossed else own
        odds = np.array([_RETURNING_ODDS if len(_sessions(one)) > 1 else 1 for one in speakers])
        for at in rng.choice(
            len(speakers), min(GROUP_SIZE, len(speakers)), replace=False, p=odds / odds.sum()
        ):
            first, second = two_sittings(speakers[at], rng)
            tests = recordings // 2
            yield Member(
                population, _cuts(first, recordings - tests, own, rng), _cuts(second, tests, other, rng)
            )


def at_other_pitches(members: Iterable[Member]) -> Iterator[Member]:
    """A third of the groups are played faster or slower, and stand for voices that the corpus lacks.

    To a model, voices higher or deeper than any that it knows would all sound alike.
    """
    for member in members:
        group = member.enrolment[0][1].group
        rng = np.random.default_rng(seed_of("speed", group))
        speed = round(float(rng.uniform(*(_HIGHER if rng.random() < 0.8 else _DEEPER))), 2)
        changed = [(one, replace(how, speed=speed)) for one, how in member.enrolment]
        yield replace(member, enrolment=changed if rng.random() < 1 / 3 else member.enrolment, tests=[])


def orders_for(members: Iterable[Member], frontends: Sequence[FrontEnd]) -> list[Order]:
    """By recording, so that each is decoded once."""
    copies = (copy for member in members for copy in (*member.enrolment, *member.tests))
    by_recording = grouped(copies, lambda copy: id(copy[0])).values()
    return [(own[0][0], {variation: frontends for _, variation in own}) for own in by_recording]


def _pitch(own: Sequence[Utterance]) -> float:
    """Of the first few recordings; 0 if none has speech."""
    pitches = []
    for utterance in own[:3]:
        with suppress(UnusableAudio):
            speech = next(speech_pieces(utterance.clip, min_seconds=0))
            pitches.append(median_pitch(speech.recording.samples, speech.recording.rate, speech.mask))
    return float(np.median(pitches or [0]))


def _sessions(own: Sequence[Utterance]) -> list[list[Utterance]]:
    return list(grouped(own, lambda utterance: utterance.session).values())


def two_sittings(
    own: Sequence[Utterance], rng: np.random.Generator
) -> tuple[list[Utterance], list[Utterance]]:
    """Two of the speaker's sessions, or else two halves of their recordings, each shuffled."""
    sessions = [[one[at] for at in rng.permutation(len(one))] for one in _sessions(own)]
    if len(sessions) == 1:
        return sessions[0][::2], sessions[0][1::2] or sessions[0]
    first, second = rng.choice(len(sessions), 2, replace=False)
    return sessions[first], sessions[second]


def _cuts(
    own: Sequence[Utterance], count: int, variation: Variation, rng: np.random.Generator
) -> list[tuple[Utterance, Variation]]:
    lengths = _SHORTEST_CUT * (_LONGEST_CUT / _SHORTEST_CUT) ** np.sqrt(rng.random(count))
    return [
        (own[at % len(own)], replace(variation, seconds=round(float(x), 3))) for at, x in enumerate(lengths)
    ]
