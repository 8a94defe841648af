"""The routes that teach and recognise one person's own words."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from voxkernel.web.backend import Shared
from voxkernel.web.inputs import Name, Recordings
from voxkernel.words.checking import Confusable, Suspect
from voxkernel.words.options import MIN_CONFIDENCE, Method
from voxkernel.words.results import Lesson, Recognition, Refusal, WordEntry

router = APIRouter(prefix="/v1/words", tags=["words"])

Take = Annotated[int | None, Query(description="Only this take of the word.")]


class Report(BaseModel, from_attributes=True):
    """What the takes alone say about a vocabulary."""

    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    tested: int
    untested: tuple[str, ...]
    confusable: tuple[Confusable, ...]
    suspects: tuple[Suspect, ...]


@router.post("/{user}/teach")
async def teach(backend: Shared, user: Name, word: str, clips: Recordings) -> Lesson:
    """Add takes of one word. Unusable takes are skipped and listed; if all are, that is a refusal."""
    return await backend.work(lambda: backend.words.teach(user, [(word, clip) for clip in clips]), clips)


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


@router.delete("/{user}", status_code=204)
def forget_everything(backend: Shared, user: Name) -> None:
    """Erase a user, with all their words."""
    backend.words.forget_everything(user)
