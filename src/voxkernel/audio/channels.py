"""Several channels as one voice, or the refusal to mix two talkers.

Channels that carry one voice are combined by selection: the clearest is taken as it is. A sum would
cancel where polarities differ, and comb-filter the voice where microphones stand apart.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Doubles, Samples
from voxkernel.errors import NeedsChannel

_FRAMES_PER_SECOND = 50
_DEAD_DB = 80  # under the top level: digital silence, which is not the noise floor
_LIVELY_DB = 9  # from floor to top; hiss and hum vary less
_SUBWOOFER_HZ = 300  # its channel in a surround mix centres below this
_TIE_DB = 3
_CLEAN_DB = 35  # past this, the louder channel is the better one
_FAINT_DB = 45  # under the loudest channel: crosstalk or rounding
_LOUD_DB = 12  # under a channel's own top level
_ALONE_DB = 10  # by which one channel must outdo another, each against its own top, to be sounding alone
_ALONE_SHARE = 0.1  # of its loud frames, but at least
_ALONE_FRAMES = (8, 100)  # and at most so many, make it a talker of its own
_TOGETHER = 0.55  # the least correlation of two levels that follow one voice


@dataclass(frozen=True, eq=False)
class _Contour:
    """How one channel's level moves."""

    top_db: float
    range_db: float  # from the floor to the top
    levels: Doubles  # (frames,), dB against the top
    hertz: float  # the root-mean-square frequency


class ChannelPicker:
    """Picks from the consecutive pieces of one recording, so it notices talkers who take long turns."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._earlier: tuple[int, float] | None = None  # the loudest pick so far: its channel and level

    def pick(self, channels: list[Samples], rate: int, tracks: Sequence[int] = ()) -> int:
        """The index of the voice's channel. `tracks` is how many channels each sound track has."""
        contours, lively = _survey(channels, rate)
        if not lively:
            return _loudest(channels, contours)
        best = _clearest(contours, lively)
        rivals = [at for at in lively if at != best and _differ(contours[best], contours[at])]
        earlier, earlier_db = self._earlier or (best, -np.inf)
        if earlier not in lively and contours[best].top_db > earlier_db - 2 * _LOUD_DB:
            rivals.append(earlier)
        if rivals:
            first, second = sorted([best + 1, rivals[0] + 1])
            raise NeedsChannel(
                f"{self._name}: channels {first} and {second} hold different talkers, who are never mixed. "
                f"Choose one with --channel {first} or --channel {second} (`channel` in Python or a list)."
                + _numbering(tracks)
            )
        if contours[best].top_db > earlier_db:
            self._earlier = best, contours[best].top_db
        return best


def distinct_channels(channels: list[Samples], rate: int, *, earlier: Container[int] = ()) -> list[int]:
    """The index of one channel for each different sound. Between equals, the `earlier` choice stands."""
    contours, left = _survey(channels, rate)
    chosen = []
    while left:
        best = _clearest(contours, left)
        same = [at for at in left if at == best or not _differ(contours[best], contours[at])]
        equals = (at for at in same if abs(contours[at].top_db - contours[best].top_db) < _TIE_DB)
        chosen.append(next((at for at in equals if at in earlier), best))
        left = [at for at in left if at not in same]
    return sorted(chosen) or [_loudest(channels, contours)]


def _numbering(tracks: Sequence[int]) -> str:
    spans = [
        f"track {number} is channel{f's {end - width + 1} to' * (width > 1)} {end}"
        for number, (width, end) in enumerate(zip(tracks, accumulate(tracks), strict=True), 1)
    ]
    return f" Sound {', '.join(spans)}." if len(spans) > 1 else ""


def _survey(channels: list[Samples], rate: int) -> tuple[list[_Contour], list[int]]:
    """Each channel's contour, and which are lively; nothing if there is no choice, or too little to go on."""
    if len(channels) == 1 or len(channels[0]) < rate // 10:
        return [], []
    contours = [_contour(samples, rate) for samples in channels]
    return contours, _lively(contours)


def _loudest(channels: list[Samples], contours: list[_Contour]) -> int:
    return int(
        np.argmax([contour.top_db for contour in contours] or [float(np.ptp(each)) for each in channels])
    )


def _contour(samples: Samples, rate: int) -> _Contour:
    length = rate // _FRAMES_PER_SECOND
    power = samples[: len(samples) // length * length].reshape(-1, length).var(axis=1)
    levels = 10 * np.log10(np.convolve(power, np.ones(3) / 3, "same") + 1e-20)
    top = np.sort(levels)[-1 - min(len(levels) // 20, _FRAMES_PER_SECOND // 2)]
    floor = np.quantile(levels[levels > top - _DEAD_DB], 0.1)
    hertz = np.sqrt(np.diff(samples).var() / (power.mean() + 1e-20)) * rate / (2 * np.pi)
    return _Contour(float(top), float(top - floor), levels - top, float(hertz))


def _lively(contours: list[_Contour]) -> list[int]:
    lowest = _SUBWOOFER_HZ if len(contours) > 2 else 0
    tops = {at: c.top_db for at, c in enumerate(contours) if c.range_db > _LIVELY_DB and c.hertz > lowest}
    return [at for at, top in tops.items() if top > max(tops.values()) - _FAINT_DB]


def _clearest(contours: list[_Contour], among: list[int]) -> int:
    """The loudest of those that stand highest over their own noise."""
    enough = min(max(contours[at].range_db for at in among) - _TIE_DB, _CLEAN_DB)
    return max(among, key=lambda at: (contours[at].range_db >= enough, contours[at].top_db))


def _differ(one: _Contour, other: _Contour) -> bool:
    """Talkers take turns, or at least do not swell and fade together."""
    if _sounds_alone(one, other) or _sounds_alone(other, one):
        return True
    depth = min(one.range_db, other.range_db, _CLEAN_DB)
    levels = np.maximum([one.levels, other.levels], -depth)
    sounding = levels[:, levels.max(axis=0) > -depth]
    return bool(sounding.std(axis=1).all() and np.corrcoef(sounding)[0, 1] < _TOGETHER)


def _sounds_alone(one: _Contour, other: _Contour) -> bool:
    # The other's level is held from 100 ms before to 40 ms after, to allow for delay and reverberation.
    held = sliding_window_view(np.pad(other.levels, (5, 2), "edge"), 8).max(axis=1)
    loud = one.levels > -min(_LOUD_DB, one.range_db / 2)
    alone = np.count_nonzero(loud & (one.levels > held + _ALONE_DB))
    return bool(alone >= np.clip(_ALONE_SHARE * np.count_nonzero(loud), *_ALONE_FRAMES))
