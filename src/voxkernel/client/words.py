"""The verbs of `Words` that a server carries out. It never sets, shows or runs an action."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from voxkernel.audio.decode import as_clip, clip_name
from voxkernel.audio.recording import Audio
from voxkernel.client.connection import Connection, segment
from voxkernel.errors import UnusableAudio
from voxkernel.service.examples import Examples, by_word
from voxkernel.words.options import MIN_CONFIDENCE, Method
from voxkernel.words.results import Imported, Lesson, Recognition, Refusal, Skipped, WordEntry

_ENTRIES = list[WordEntry]


@dataclass(frozen=True)
class Words:
    _server: Connection

    def teach(
        self,
        user: str,
        examples: Examples,
        *,
        channel: int | None = None,
        encoding: str | None = None,
        move: bool = True,
    ) -> Lesson:
        """Add words or takes. Each word is a request and a step of its own; the lesson names the last."""
        lessons, skipped, refusals = [], list[Skipped](), []
        for word, clips in by_word(examples, encoding, channel).items():
            try:
                lessons.append(self._server.post(Lesson, f"{_path(user)}/teach", clips, word=word, move=move))
                skipped += lessons[-1].skipped
            except UnusableAudio as error:
                skipped += [Skipped(clip_name(clip), word, error.code, str(error)) for clip in clips]
                refusals.append(error)
        if not lessons:
            raise refusals[0]
        added = tuple(take for lesson in lessons for take in lesson.added)
        return replace(lessons[-1], added=added, skipped=tuple(skipped))

    def recognize(
        self,
        user: str,
        audio: Audio,
        *,
        forced: bool = False,
        min_confidence: float = MIN_CONFIDENCE,
        method: Method = "kernel",
    ) -> Recognition:
        """Which word is it? `word` is None below `min_confidence`, unless the choice is `forced`."""
        options = {"forced": forced, "min_confidence": min_confidence, "method": method}
        return self._server.post(tuple[Recognition], f"{_path(user)}/recognize", [audio], **options)[0]

    def recognize_each(
        self,
        user: str,
        recordings: Iterable[Audio],
        *,
        forced: bool = False,
        min_confidence: float = MIN_CONFIDENCE,
        method: Method = "kernel",
    ) -> Sequence[Recognition | Refusal]:
        """`recognize` for a batch. An unusable file gets a Refusal in its place, and the rest go on."""

        def hear(audio: Audio) -> Recognition | Refusal:
            try:
                return self.recognize(
                    user, audio, forced=forced, min_confidence=min_confidence, method=method
                )
            except UnusableAudio as error:
                return Refusal(clip_name(as_clip(audio)), error.code, str(error))

        return [hear(audio) for audio in recordings]

    def users(self) -> Sequence[str]:
        return self._server.get(list[str], "/v1/words")

    def rename(self, user: str, word: str, new: str, *, take: int | None = None) -> Sequence[WordEntry]:
        return self._server.post(_ENTRIES, f"{_path(user)}/rename", word=word, new=new, take=take)

    def move_take(self, user: str, take_id: str, word: str) -> Lesson:
        return self._server.post(Lesson, f"{_path(user)}/takes/{segment(take_id)}/move", word=word)

    def set_sentence(self, user: str, word: str, sentence: str | None) -> Sequence[WordEntry]:
        return self._server.post(_ENTRIES, f"{_path(user)}/sentence", word=word, sentence=sentence)

    def undo(self, user: str, step: str | None = None) -> Sequence[WordEntry]:
        return self._server.post(_ENTRIES, f"{_path(user)}/undo", step=step)

    def forget(self, user: str, word: str, *, take: int | None = None) -> Sequence[WordEntry]:
        return self._server.post(_ENTRIES, f"{_path(user)}/forget", word=word, take=take)

    def forget_take(self, user: str, take_id: str) -> Sequence[WordEntry]:
        left = self._server.call("DELETE", f"{_path(user)}/takes/{segment(take_id)}")
        return self._server.parsed(_ENTRIES, left)

    def forget_everything(self, user: str) -> None:
        self._server.call("DELETE", _path(user))

    def to_bytes(self, user: str) -> bytes:
        """An export of one person's takes and sentences."""
        return self._server.send("GET", f"{_path(user)}/export", None, {}).content

    def from_bytes(
        self, user: str, data: bytes, *, source: str = "export", replace: bool = False
    ) -> Imported:
        answer = self._server.send(
            "POST", f"{_path(user)}/import", {"file": (source, data)}, {"replace": replace}
        )
        return self._server.parsed(Imported, answer.json())

    def list(self, user: str) -> Sequence[WordEntry]:
        return self._server.get(_ENTRIES, _path(user))


def _path(user: str) -> str:
    return f"/v1/words/{segment(user)}"
