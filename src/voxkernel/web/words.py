"""The routes that teach and recognise one person's own words. None can set, show or run an action."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import BaseModel

from voxkernel.errors import BadArchive, BadRequest
from voxkernel.web.backend import Shared
from voxkernel.web.inputs import Name, Recordings
from voxkernel.words.checking import Advice, Confusable, Suspect
from voxkernel.words.options import MIN_CONFIDENCE, Method
from voxkernel.words.results import Imported, Lesson, Recognition, Refusal, WordEntry

router = APIRouter(prefix="/v1/words", tags=["words"])

_FILE = "application/octet-stream"

Take = Annotated[int | None, Query(description="Only this take of the word.")]


class Report(BaseModel, from_attributes=True):
    """What the takes alone say about a vocabulary."""

    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    accepted: float | None
    accepted_interval: tuple[float, float] | None
    tested: int
    untested: tuple[str, ...]
    confusable: tuple[Confusable, ...]
    suspects: tuple[Suspect, ...]
    advice: tuple[Advice, ...]


@router.post("/{user}/teach")
async def teach(
    backend: Shared,
    user: Name,
    word: str,
    clips: Recordings,
    move: Annotated[bool, Query(description="If false, a take of another word is a 409.")] = True,
) -> Lesson:
    """Add takes of one word. Unusable takes are skipped and listed; if all are, that is a refusal."""
    takes = [(word, clip) for clip in clips]
    return await backend.work(lambda: backend.words.teach(user, takes, move=move), clips)


@router.post("/{user}/correct")
def correct(
    backend: Shared,
    user: Name,
    word: str,
    heard: Annotated[str | None, Query(description="The sound's id. Default: the last one.")] = None,
) -> Lesson:
    """Teach a sound that listening has just heard, as this word."""
    return backend.words.correct(user, word, heard=heard)


@router.post("/{user}/undo")
def undo(
    backend: Shared,
    user: Name,
    step: Annotated[str | None, Query(description="As its lesson gave it. Default: the last one.")] = None,
) -> Sequence[WordEntry]:
    """Take back a lesson, a move or a correction, unless its takes have changed since."""
    return backend.words.undo(user, step)


@router.post("/{user}/recognize")
async def recognize(
    backend: Shared,
    user: Name,
    clips: Recordings,
    forced: Annotated[bool, Query(description="Always choose a word.")] = False,
    min_confidence: Annotated[float, Query(ge=0, le=1)] = MIN_CONFIDENCE,
    method: Method = "kernel",
) -> Sequence[Recognition | Refusal]:
    """Which word is in each recording? Among several, an unusable one gets a refusal in its place."""

    def hear() -> Sequence[Recognition | Refusal]:
        words = backend.words
        if len(clips) == 1:
            return [
                words.recognize(user, *clips, forced=forced, min_confidence=min_confidence, method=method)
            ]
        return words.recognize_each(user, clips, forced=forced, min_confidence=min_confidence, method=method)

    return await backend.work(hear, clips)


@router.get("/{user}/check")
async def check(backend: Shared, user: Name, method: Method = "kernel") -> Report:
    """The accuracy to expect, the confusable words and the takes that look wrong."""
    return Report.model_validate(await backend.work(lambda: backend.words.check(user, method=method)))


@router.get("")
def list_users(backend: Shared) -> Sequence[str]:
    """Everybody who has taught words."""
    return backend.words.users()


@router.get("/{user}")
def list_words(backend: Shared, user: Name) -> Sequence[WordEntry]:
    """A user's words, each with its takes."""
    return backend.words.list(user)


@router.post("/{user}/rename")
def rename(backend: Shared, user: Name, word: str, new: str, take: Take = None) -> Sequence[WordEntry]:
    """Rename a word, or give one take of it to the word `new`."""
    return backend.words.rename(user, word, new, take=take)


@router.post("/{user}/forget")
def forget(backend: Shared, user: Name, word: str, take: Take = None) -> Sequence[WordEntry]:
    """Erase a word, or one take of it."""
    return backend.words.forget(user, word, take=take)


@router.post("/{user}/takes/{take}/move")
def move_take(backend: Shared, user: Name, take: str, word: str) -> Lesson:
    """Give the take with this id to another word."""
    return backend.words.move_take(user, take, word)


@router.delete("/{user}/takes/{take}")
def forget_take(backend: Shared, user: Name, take: str) -> Sequence[WordEntry]:
    """Erase the take with this id."""
    return backend.words.forget_take(user, take)


@router.post("/{user}/sentence")
def set_sentence(backend: Shared, user: Name, word: str, sentence: str | None = None) -> Sequence[WordEntry]:
    """Set the sentence that a word stands for, or with none, remove it."""
    return backend.words.set_sentence(user, word, sentence)


@router.get("/{user}/export", response_class=Response, responses={200: {"content": {_FILE: {}}}})
def export(backend: Shared, user: Name) -> Response:
    """One person's takes and sentences as a file, without their actions."""
    name = f"attachment; filename*=UTF-8''{quote(user, safe='')}.words"
    return Response(backend.words.to_bytes(user), media_type=_FILE, headers={"Content-Disposition": name})


@router.post("/{user}/import")
def import_(backend: Shared, user: Name, file: UploadFile, replace: bool = False) -> Imported:
    """Take in an export, as this person. Any action in it is left out."""
    source = (file.filename or "file")[-200:]
    try:
        return backend.words.from_bytes(user, file.file.read(), source=source, replace=replace)
    except BadArchive as error:  # the caller's file is at fault, not the server
        raise BadRequest(str(error)) from error


@router.delete("/{user}", status_code=204)
def forget_everything(backend: Shared, user: Name) -> None:
    """Erase a user, with all their words."""
    backend.words.forget_everything(user)
