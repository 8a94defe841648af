"""Who is speaking now, turn by turn."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from voxkernel.arrays import Samples
from voxkernel.diarization.following import Follower, Heard
from voxkernel.errors import UnknownName
from voxkernel.frontend.speech import FRAMES_PER_SECOND
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.scoring.metrics import Cost
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.search import Match
from voxkernel.service.timeline import search_of
from voxkernel.service.turns import Turn
from voxkernel.system.model import Model
from voxkernel.verifiers.fused import Observation

_EARLY_TRIES = 20  # a turn that goes on is looked at up to eight times, each with this much less of the rate


class Progress(NamedTuple):
    turn: Turn
    ended: bool


class Listener:
    """Each turn is named on its own evidence, so `far` is the share of strangers' turns that get a name."""

    def __init__(
        self,
        registry: Registry,
        gallery: Gallery,
        *,
        group: str | None,
        far: float,
        cost: Cost | None,
        early: bool,
    ) -> None:
        """With `early`, a turn is also given while it goes on."""
        self._search = partial(search_of, registry, gallery, group, far=far, cost=cost)
        self._search()  # refuses a wrong call at once
        self._far, self._cost, self._early, self._start = far, cost, early, 0.0
        self._follower = Follower()

    def feed(self, samples: Samples) -> list[Progress]:
        """Take the next samples, at 16 kHz."""
        return self._named(lambda: self._follower.feed(samples))

    def finish(self) -> list[Progress]:
        return self._named(self._follower.finish)

    def follow(self, blocks: Iterable[Samples], start: float) -> Iterator[Turn]:
        """All of a stream, whose first sample is at `start` seconds."""
        self._start = start
        for block in blocks:
            yield from (turn for turn, _ in self.feed(block))
        yield from (turn for turn, _ in self.finish())

    @one_blas_thread
    def _named(self, hear: Callable[[], Iterable[Heard]]) -> list[Progress]:
        return [Progress(self._turn(each), each.ended) for each in hear() if each.ended or self._early]

    def _turn(self, heard: Heard) -> Turn:
        match, (start, stop, talker) = None, heard.span
        with suppress(UnknownName):  # the group has lost its last member
            match = self._match(heard)
        return Turn(
            start=round(self._start + start / FRAMES_PER_SECOND, 2),
            end=round(self._start + stop / FRAMES_PER_SECOND, 2),
            speaker=match.person.name if match else f"unknown-{talker + 1}",
            enrolled=match is not None,
            score=match.decision.score if match else None,
        )

    def _match(self, heard: Heard) -> Match | None:
        """Among whoever is enrolled now, which may have changed since the stream began."""
        search, seconds = self._search(), heard.speech.quality.seconds
        if not search or any(seconds < model.system().extractor.min_seconds for model in search.models):
            return None

        def observe(model: Model) -> list[Observation]:
            return [model.system().extractor.observe_speech(heard.speech)]

        tries = 1 if heard.ended else _EARLY_TRIES
        [[best]] = search.best(observe, far=self._far, cost=self._cost, tries=tries)
        if not best.decision:
            return None
        if heard.ended:
            search.record(best, "listen")
        return best
