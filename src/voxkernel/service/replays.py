"""What a store remembers of each person's recordings, so that a copy of one does not log in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import sqlalchemy as sa

from voxkernel import archive
from voxkernel.frontend.copies import has_copy
from voxkernel.frontend.fingerprint import FRAMES_PER_SECOND, Fingerprint, joined
from voxkernel.service.voices import current_voice
from voxkernel.store import fingerprints
from voxkernel.store.fingerprints import Reel
from voxkernel.store.profiles import Profile
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.voice import Voice

# The latest recordings are remembered, up to this much. Logins cannot push out what was enrolled.
ACCEPTED_SECONDS, VOUCHED_SECONDS = 100 * 60, 30 * 60
_REEL_SECONDS = 60  # a row takes more recordings until it is this long


@dataclass(frozen=True, eq=False)
class Memory:
    known: Sequence[Fingerprint]
    last: int  # the id of the newest reel that was read

    @classmethod
    def of(
        cls, connection: sa.Connection, profile: Profile, voices: Iterable[Voice] = (), after: int = 0
    ) -> Memory:
        """`voices` stand in where the store has no fingerprints of the enrolment, as after 0.1.0."""
        reels = fingerprints.reels(connection, profile.id, after=after)
        known = [each for reel in reels.values() for each in _unpacked(reel, profile.name)]
        if not any(reel.vouched for reel in reels.values()):
            known += _openings(voices)
        return cls(known, max(reels, default=after))

    def holds(self, file: ObservedFile) -> bool:
        return has_copy(file.probes, self.known)


def keep_openings(connection: sa.Connection, profile: Profile) -> None:
    """Before the first vouched recording is remembered for a profile that 0.1.0 made."""
    if not fingerprints.lengths(connection, profile.id, vouched=True):
        remember(
            connection,
            profile.id,
            profile.name,
            _openings([current_voice(connection, profile)]),
            vouched=True,
        )


def _openings(voices: Iterable[Voice]) -> list[Fingerprint]:
    return [each for voice in voices for each in (*voice.fingerprints, *voice.learnt)]


def remember(
    connection: sa.Connection, profile_id: int, name: str, new: Sequence[Fingerprint], *, vouched: bool
) -> None:
    lengths = fingerprints.lengths(connection, profile_id, vouched=vouched)
    kept, gone = list(new), []
    if lengths and lengths[last := max(lengths)] < _REEL_SECONDS:
        kept[:0], gone = _unpacked(fingerprints.reel(connection, last), name), [last]
        del lengths[last]
    seconds = sum(len(each.speech) for each in kept) / FRAMES_PER_SECOND
    by_detail = ([each for each in kept if (each.detail is None) == wanted] for wanted in (False, True))
    fingerprints.add(
        connection, profile_id, Reel(vouched, seconds, archive.pack([joined(x) for x in by_detail if x]))
    )
    newer = accumulate(reversed(lengths.values()), initial=seconds)
    limit = VOUCHED_SECONDS if vouched else ACCEPTED_SECONDS
    gone += [key for key, total in zip(reversed(lengths), newer, strict=False) if total >= limit]
    if gone:
        fingerprints.delete(connection, gone)


def _unpacked(reel: Reel, name: str) -> tuple[Fingerprint, ...]:
    return archive.unpack(reel.archive, tuple, source=f"The store: the fingerprints of {name!r}")
