"""Who speaks when, by name."""

from collections.abc import Iterator
from itertools import count

from voxkernel.audio.decode import as_clip, rereadable
from voxkernel.audio.recording import Audio
from voxkernel.diarization.diarize import Diarization, diarize
from voxkernel.diarization.voices import Talker
from voxkernel.errors import BadRequest
from voxkernel.frontend.speech import FRAMES_PER_SECOND
from voxkernel.scoring.metrics import Cost
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.search import Match, Search
from voxkernel.service.turns import Timeline, Turn
from voxkernel.store.database import NoStore
from voxkernel.system.model import SPEAKER
from voxkernel.system.system import check_rate


def find_turns(
    registry: Registry,
    gallery: Gallery,
    audio: Audio,
    *,
    group: str | None,
    speakers: int | None,
    far: float,
    cost: Cost | None,
) -> Timeline:
    if speakers is not None and speakers < 1:
        raise BadRequest(f"speakers is the number of people who talk: at least 1, not {speakers}.")
    search = search_of(registry, gallery, group, far=far, cost=cost)
    with rereadable(audio) as clip:
        found = diarize(clip, registry.default.systems.get(SPEAKER), speakers)
        names = _names(search, found, far, cost) if search else {}
    if search:
        for match in {each.person.id: each for each in names.values()}.values() or [None]:
            search.record(match, "timeline")
    labels, strangers = unknown_labels({each.person.name for each in names.values()}), {}
    offset, turns = as_clip(audio).start or 0.0, []
    for span, channel in sorted((span, number) for number, own in found.spans.items() for span in own):
        match = names.get(talker := (channel, span.talker))
        if not match and talker not in strangers:
            strangers[talker] = next(labels)
        turns.append(
            Turn(
                start=round(offset + span.start / FRAMES_PER_SECOND, 2),
                end=round(offset + span.stop / FRAMES_PER_SECOND, 2),
                speaker=match.person.name if match else strangers[talker],
                enrolled=match is not None,
                channel=channel,
                score=match.decision.score if match else None,
            )
        )
    return Timeline(turns)


def search_of(
    registry: Registry, gallery: Gallery, group: str | None, *, far: float, cost: Cost | None
) -> Search | None:
    """None if there is nobody to name. A rate that cannot be had is refused before any audio is read."""
    check_rate(far)
    try:
        search = Search.of(registry, gallery, group)
    except NoStore:
        if group is not None:
            raise
        return None
    for model in () if cost else search.models:
        model.system().check_far(far)
    return search if search.models else None


def unknown_labels(taken: set[str]) -> Iterator[str]:
    return (label for number in count(1) if (label := f"unknown-{number}") not in taken)


def _names(search: Search, found: Diarization, far: float, cost: Cost | None) -> dict[Talker, Match]:
    """The rate is shared among the talkers with no name yet (Holm 1979), so it holds for the recording."""
    names: dict[Talker, Match] = {}
    unnamed = sorted(set.intersection(*(set(found.voices(model.system())) for model in search.models)))
    while unnamed:
        rows = search.best(
            lambda model: [found.voices(model.system())[talker] for talker in unnamed],
            far=far,
            cost=cost,
            tries=len(unnamed),
        )
        accepted = {talker: row[0] for talker, row in zip(unnamed, rows, strict=True) if row[0].decision}
        if not accepted:
            break
        names |= accepted
        unnamed[:] = [talker for talker in unnamed if talker not in accepted]
    return names
