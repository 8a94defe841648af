"""Several takes in one recording, told from one take with pauses in it by their being alike."""

from itertools import pairwise

import numpy as np

from voxkernel.arrays import Doubles, Indices
from voxkernel.errors import SeveralTakes
from voxkernel.words.bursts import ALIKE, core, distances_among, strong_bursts
from voxkernel.words.sounds import WordSound

_PAUSE_FRAMES = 10  # between takes, at least
_CLEAR_PAUSE_FRAMES = 35  # with less, the parts could be syllables: they must be long and very alike
_SYLLABLE_SECONDS = 0.3
_VERY_ALIKE = 0.75
_LONG_PAUSE_FRAMES = 70  # which few words have inside them
_MOST_TAKES = 30
_PERHAPS_ALIKE = 0.97
_LENGTH_RATIO = 2.3  # of two takes, at most: a part that is much shorter is a false start


def separate_takes(sound: WordSound, source: str) -> list[WordSound]:
    """The sound itself if it is one take. Refuses what seems to be several but cannot be parted surely."""
    times = sound.frame_numbers
    gaps = np.array([(times[a[-1]], times[b[0]]) for a, b in pairwise(strong_bursts(sound))]).reshape(-1, 2)
    pauses = gaps[:, 1] - gaps[:, 0]
    longest_first = np.argsort(-pauses, kind="stable")[: _MOST_TAKES - 1]
    possible, long = (int(np.sum(pauses[longest_first] >= x)) for x in (_PAUSE_FRAMES, _LONG_PAUSE_FRAMES))

    def cut(count: int) -> list[WordSound]:
        middles: Indices = np.searchsorted(times, np.sort(gaps[longest_first[:count]].mean(axis=1)))
        return [sound.part(own) for own in np.split(np.arange(len(times)), middles)]

    for count in range(possible, max(long - 1, 0), -1):
        table = _distances(parts := cut(count))
        if pauses[longest_first[count - 1]] >= _CLEAR_PAUSE_FRAMES:
            limit = _PERHAPS_ALIKE if 2 <= count <= long else ALIKE
        else:
            limit = _VERY_ALIKE if min(part.seconds for part in parts) > _SYLLABLE_SECONDS else 0
        if np.sort(table, axis=1)[:, (count - 1) // 2].max() < limit:  # each is like half of the others
            return parts
    if long and _distances(cut(long)).min() < _PERHAPS_ALIKE:
        raise SeveralTakes(
            f"{source}: it seems to hold the word more than once, but the takes are too unlike to be parted "
            "surely. Record one take at a time."
        )
    return [sound]


def _distances(parts: list[WordSound]) -> Doubles:
    """Among the parts (N, N); infinite from a part to itself, and between those of very different lengths."""
    cores = list(map(core, parts))
    seconds = np.array([each.seconds for each in cores])
    comparable = (np.abs(np.log(seconds / seconds[:, None])) <= np.log(_LENGTH_RATIO)) & ~np.eye(
        len(parts), dtype=bool
    )
    return np.where(comparable, distances_among(cores), np.inf)
