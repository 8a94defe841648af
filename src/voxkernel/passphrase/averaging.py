"""DTW templates that are running sums: every take is warped onto each of the first three, and added."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Scores
from voxkernel.embedders.projection import unit_length
from voxkernel.models.dtw import TemplateBank, align

TAKES = 3  # an enrolment's least number. More make a voiceprint truer, but do not raise its scores.
_OWN_RARITY, _TEST_RARITY = 0.5, 0.7  # weights in the normalisation
_STEADINESS = 0.3


@stored("phrase-trace")
@dataclass(frozen=True, eq=False)
class Trace:
    """One take in one view."""

    frames: Frames  # (T, D), of unit length
    rarity: float


@stored("phrase-templates")
@dataclass(frozen=True, eq=False)
class Templates:
    sums: tuple[Frames, ...]  # (T, D) each, on the time axis of one of the first takes
    rarity: float  # summed
    count: float  # of takes
    lengths: tuple[Floats, ...]  # (T,) each: of the mean frames, when they held the first takes alone

    @classmethod
    def of(cls, traces: Sequence[Trace]) -> Templates:
        first = traces[:TAKES]
        sums = tuple(np.sum([_warped(other.frames, own.frames) for other in first], axis=0) for own in first)
        lengths = tuple(np.linalg.norm(each, axis=1) / len(first) for each in sums)
        templates = cls(sums, sum(trace.rarity for trace in first), len(first), lengths)
        return templates.with_takes(traces[TAKES:])

    def with_takes(self, traces: Sequence[Trace]) -> Templates:
        sums, rarity = self.sums, self.rarity
        for trace in traces:
            sums = tuple(each + _warped(trace.frames, unit_length(each)) for each in sums)
            rarity += trace.rarity
        return replace(self, sums=sums, rarity=rarity, count=self.count + len(traces))

    def __add__(self, other: Templates) -> Templates:
        """For templates that began from the same first takes."""
        sums = tuple(own + theirs for own, theirs in zip(self.sums, other.sums, strict=True))
        return replace(self, sums=sums, rarity=self.rarity + other.rarity, count=self.count + other.count)

    def __mul__(self, weight: float) -> Templates:
        sums = tuple(each * weight for each in self.sums)
        return replace(self, sums=sums, rarity=self.rarity * weight, count=self.count * weight)

    def score(self, traces: Sequence[Trace]) -> Scores:
        """Minus the distance, plus what is to be expected of it.

        That is more if either side's sounds are rare, and less if the owner's first takes agreed closely.
        """
        bank = TemplateBank(
            [np.column_stack([x.frames, np.zeros(len(x.frames), np.float32)]) for x in traces]
        )
        distances = np.array([bank.distances(template) for template in self._on_sphere()])
        expected = _OWN_RARITY * self.rarity / self.count - _STEADINESS * np.concatenate(self.lengths).mean()
        expected += _TEST_RARITY * np.array([trace.rarity for trace in traces])
        return np.asarray(expected - (distances.mean(axis=0) + distances.min(axis=0)) / 2)

    def typical(self) -> Frames:
        """The mean frames, on the time axis of the take of middling length."""
        return unit_length(sorted(self.sums, key=len)[len(self.sums) // 2])

    def _on_sphere(self) -> list[Frames]:
        """The mean frames at unit length, in one more dimension.

        A mean of more takes is shorter, and stretching it to unit length would raise everybody's score,
        impostors' too. So it is stretched only as much as the first takes' was; the new axis takes the rest.
        """
        templates = []
        for sums, first in zip(self.sums, self.lengths, strict=True):
            lengths = np.linalg.norm(sums, axis=1)
            reach = np.maximum(lengths, self.count * first + 1e-9)
            rest = np.sqrt(1 - (lengths / reach) ** 2)
            templates.append(np.column_stack([sums / reach[:, None], rest]).astype(np.float32))
        return templates


def _warped(frames: Frames, onto: Frames) -> Frames:
    """For each frame of `onto`, the mean of the frames that align with it."""
    path = align(onto, frames)[1]
    starts = np.searchsorted(path[:, 0], np.arange(len(onto)))
    counts = np.diff(starts, append=len(path))
    return np.asarray(np.add.reduceat(frames[path[:, 1]], starts) / counts[:, None], np.float32)
