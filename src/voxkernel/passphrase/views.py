"""The frames of a pass-phrase: smoothed cepstra, whitened, on the unit sphere, one every 20 ms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Indices
from voxkernel.embedders.projection import unit_length
from voxkernel.frontend.cepstra import dct_matrix
from voxkernel.frontend.endpoints import loud_level
from voxkernel.frontend.runs import smooth
from voxkernel.models.templates import FrameSpace, aligned_scatter, inverse_root
from voxkernel.models.ubm import thinned

_STEP = 2  # smoothed frames change too slowly to need each one
_NEIGHBOURS = 10


@stored("phrase-view")
@dataclass(frozen=True, kw_only=True)
class ViewSettings:
    """Many cepstra, much smoothed, show the voice; few, with their mean removed, show the words."""

    cepstra: int
    deltas: int  # of the first so many cepstra
    smoothing: int  # passes of a three-frame mean over the band powers
    mean_share: float  # of a take's own mean that is removed
    floor_db: float = 35.0  # below the loud frames: fainter detail is filled in
    range_db: float = 31.0  # fainter frames are dropped
    strangers: int = 1000  # frames of other people that are kept, to normalise against

    def __post_init__(self) -> None:
        if not (0 <= self.deltas <= self.cepstra > 0 and self.smoothing >= 0 and self.range_db > 0):
            raise ValueError(
                "cepstra and range_db must be above 0, deltas from 0 to cepstra, smoothing 0 or more"
            )
        if self.strangers < _NEIGHBOURS:
            raise ValueError(f"strangers must be at least {_NEIGHBOURS}")

    def cepstra_of(self, log_bands: Frames) -> tuple[Frames, Indices]:
        """From log band powers (T, B) at any level to (about T / 2, cepstra + deltas), and each one's row."""
        power = np.exp(log_bands - log_bands.max())
        power /= loud_level(power, np.zeros(1))
        for _ in range(self.smoothing):
            power = smooth(power)
        levels = 10 * np.log10(power + 1e-12).mean(axis=1)
        kept = np.flatnonzero(levels >= levels.max() - self.range_db)
        static = np.log(power + 10 ** (-self.floor_db / 10)) @ dct_matrix(power.shape[1], self.cepstra)
        static -= self.mean_share * static[kept].mean(axis=0)
        at, reach = kept[::_STEP], 1 + self.smoothing // 3
        later, earlier = (static.take(at + side, axis=0, mode="clip") for side in (reach, -reach))
        return np.hstack([static[at], (later - earlier)[:, : self.deltas]], dtype=np.float32), at

    def train(self, log_bands: Sequence[Frames], phrases: Indices) -> View:
        """`phrases` has one number for all the takes in which one person says one thing."""
        takes = [self.cepstra_of(each)[0] for each in log_bands]
        scatter = aligned_scatter(takes, phrases)[0] + 1e-3 * np.eye(takes[0].shape[1])
        whitening = inverse_root(scatter / scatter.diagonal().mean()).astype(np.float32)
        space = FrameSpace(np.concatenate(takes).mean(axis=0), whitening)
        strangers = unit_length(space(thinned(np.concatenate(takes), self.strangers)))
        return View(self, space, strangers.astype(np.float16))


@stored("phrase-viewer")
@dataclass(frozen=True, eq=False)
class View:
    settings: ViewSettings
    space: FrameSpace
    strangers: NDArray[np.float16]  # (N, D)

    def frames(self, log_bands: Frames) -> Frames:
        return self.placed_frames(log_bands)[0]

    def placed_frames(self, log_bands: Frames) -> tuple[Frames, Indices]:
        """With the row of `log_bands` that each stands for."""
        cepstra, rows = self.settings.cepstra_of(log_bands)
        return unit_length(self.space(cepstra)), rows

    def rarity(self, frames: Frames) -> float:
        """The mean distance to the nearest frames of strangers, who stand in for people saying the same.

        Common sounds are near to everybody, so nearness to them proves less.
        """
        nearest = np.sort(frames @ self._strangers.T, axis=1)[:, -_NEIGHBOURS:]
        return float(np.sqrt(np.abs(2 - 2 * nearest)).mean())

    @cached_property
    def _strangers(self) -> Frames:
        return self.strangers.astype(np.float32)
