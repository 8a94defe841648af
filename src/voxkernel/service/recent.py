"""The last few sounds that listening heard, kept so that another process can teach one as the right word."""

import logging
import secrets
import time
from dataclasses import dataclass

from voxkernel.archive import pack, stored, unpack
from voxkernel.errors import StaleVersion, StoreError
from voxkernel.store.vocabularies import Vocabularies
from voxkernel.words.sounds import WordSound
from voxkernel.words.teaching import WordClip

KEPT = 5
MINUTES = 10

_log = logging.getLogger(__name__)


@stored("word-recent")
@dataclass(frozen=True, eq=False)
class _Recent:
    id: str
    time: float
    sound: WordSound


@dataclass(frozen=True)
class RecentSounds:
    stored: Vocabularies

    def keep(self, user: str, sound: WordSound) -> str | None:
        """The sound's id; None if the store cannot be written, which must not stop the listening."""
        new = _Recent(secrets.token_hex(16), time.time(), sound)
        try:
            self.stored.update_recent(user, lambda old: pack((new, *_fresh(old))[:KEPT]))
        except StoreError as error:
            _log.warning("This sound cannot be kept for a correction. %s", error)
            return None
        return new.id

    def find(self, user: str, heard: str | None, back: int) -> WordClip:
        """The one with the id `heard`, or else the one so many `back` from the newest."""
        for place, each in enumerate(_fresh(self.stored.recent(user))):
            if each.id == heard or (heard is None and place == back):
                return WordClip(
                    time.strftime("heard %Y-%m-%d %H:%M", time.localtime(each.time)), each.id, each.sound
                )
        raise StaleVersion(
            f"There is no such sound to correct: listening keeps its last {KEPT} for {MINUTES} minutes. "
            "Have the word said again."
        )

    def clear(self, user: str) -> None:
        self.stored.update_recent(user, lambda _: None)


def _fresh(data: bytes | None) -> list[_Recent]:
    """The newest first."""
    kept = unpack(data, tuple, source="the sounds last heard") if data else ()
    return [each for each in kept if time.time() - each.time < 60 * MINUTES]
