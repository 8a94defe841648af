"""One row of a corpus."""

from dataclasses import dataclass

from voxkernel.audio.recording import Clip


@dataclass(frozen=True)
class Utterance:
    id: str  # what a trial list calls it: the corpus's own id, or else its path within the corpus
    clip: Clip
    speaker: str
    session: str | None = None
