"""Enrolling everybody in a table or a folder tree."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from voxkernel.audio.decode import as_clip
from voxkernel.audio.recording import Clip
from voxkernel.errors import BadList, BadRequest, NameTaken, UnknownName, UnusableAudio
from voxkernel.service.enrolment import MAX_FILES, Enrolled
from voxkernel.service.voices import clean_name


@dataclass(frozen=True, kw_only=True)
class Refused:
    """Somebody who was left as they were."""

    name: str
    error: str  # the refusal's code
    message: str


@dataclass(frozen=True, kw_only=True)
class Enrolments:
    """True only if nobody was refused."""

    enrolled: tuple[Enrolled, ...]
    refused: tuple[Refused, ...]

    @classmethod
    def of(cls, results: list[Enrolled | Refused]) -> Enrolments:
        return cls(
            enrolled=tuple(each for each in results if isinstance(each, Enrolled)),
            refused=tuple(each for each in results if isinstance(each, Refused)),
        )

    def __bool__(self) -> bool:
        return not self.refused


def read_people(
    source: str | os.PathLike[str], *, channel: int | None = None, encoding: str | None = None
) -> dict[str, list[Clip]]:
    """Each name's recordings. Any fault in the list is found before anybody is enrolled."""
    from voxkernel.corpus.corpora import read_corpus

    people = defaultdict[str, list[Clip]](list)
    for utterance in read_corpus(source, encoding=encoding):
        try:
            name = clean_name(utterance.speaker)
        except BadRequest as error:
            raise BadList(f"{source}: the speaker of {utterance.id}: {error}") from None
        people[name].append(as_clip(utterance.clip, channel))
    for name, clips in people.items():
        if len(clips) > MAX_FILES:
            raise BadList(f"{source}: {name!r} has {len(clips)} recordings. List at most {MAX_FILES}.")
    return people


def enroll_each(
    enroll: Callable[[str, list[Clip]], Enrolled], people: dict[str, list[Clip]]
) -> Iterator[Enrolled | Refused]:
    """One transaction for each person, so an interrupted run keeps those that it has done."""
    for name, clips in people.items():
        try:
            yield enroll(name, clips)
        except (NameTaken, UnknownName, UnusableAudio) as refusal:
            yield Refused(name=name, error=refusal.code, message=str(refusal))
