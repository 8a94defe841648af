"""Several channels as one voice, or the refusal to mix two talkers.

Channels that carry one voice are combined by selection: the clearest is taken as it is. A sum would
cancel where polarities differ, and comb-filter the voice where microphones stand apart.
"""

from dataclasses import dataclass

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

    def __init__(self, rate: int, name: str) -> None:
        self._rate, self._name = rate, name
        self._earlier: tuple[int, float] | None = None  # the loudest pick so far: its channel and level

    def pick(self, channels: list[Samples]) -> Samples:
        if len(channels) == 1 or len(channels[0]) < self._rate // 10:
            return max(channels, key=np.ptp)
        contours = [_contour(samples, self._rate) for samples in channels]
        lively = _lively(contours)
        if not lively:
            return channels[int(np.argmax([contour.top_db for contour in contours]))]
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
            )
        if contours[best].top_db > earlier_db:
            self._earlier = best, contours[best].top_db
        return channels[best]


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
