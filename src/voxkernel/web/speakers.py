"""The routes that enrol people and look after them. FastAPI runs those that are not async in threads."""

from typing import Annotated

from fastapi import APIRouter, Query

from voxkernel.service.crosscheck import CrossCheck
from voxkernel.service.enrolment import Adapted, Enrolled
from voxkernel.service.speakers import Speaker, SpeakerHistory
from voxkernel.service.trail import Attempt
from voxkernel.web.backend import Shared
from voxkernel.web.inputs import Far, Name, Recording, Recordings

router = APIRouter(prefix="/v1", tags=["speakers"])

Force = Annotated[bool, Query(description="Skip the checks for a second voice.")]


@router.post("/speakers/{name}/enroll")
async def enroll(
    backend: Shared,
    name: Name,
    clips: Recordings,
    append: Annotated[bool, Query(description="Add to an enrolment.")] = False,
    replace: Annotated[bool, Query(description="Start an enrolment again.")] = False,
    passphrase: Annotated[bool, Query(description="The recordings are takes of one phrase.")] = False,
    force: Force = False,
) -> Enrolled:
    """Learn a voice from one or more recordings. Append until `more_speech_seconds` is 0."""
    options = {"append": append, "replace": replace, "passphrase": passphrase, "force": force}
    return await backend.work(lambda: backend.service.enroll(name, clips, **options), clips)


@router.post("/speakers/{name}/adapt")
async def adapt(backend: Shared, name: Name, clip: Recording, force: Force = False) -> Adapted:
    """Learn from a recording whose speaker the caller vouches for."""
    return await backend.work(lambda: backend.service.adapt(name, clip, force=force), [clip])


@router.get("/speakers")
def list_speakers(backend: Shared) -> tuple[Speaker, ...]:
    """Everybody, in order of name."""
    return backend.service.speakers.list()


@router.get("/speakers/{name}")
def history(backend: Shared, name: Name) -> SpeakerHistory:
    """A person, the versions of their voiceprint, and the latest attempts on their name."""
    return backend.service.speakers.show(name)


@router.post("/speakers/{name}/rollback")
def rollback(
    backend: Shared, name: Name, to: Annotated[int | None, Query(description="The version to keep.")] = None
) -> Speaker:
    """Undo the last update, or all those after version `to`."""
    return backend.service.speakers.rollback(name, to=to)


@router.post("/speakers/{name}/unlock")
def unlock(backend: Shared, name: Name) -> Speaker:
    """End a lock, and count rejections from zero again."""
    return backend.service.speakers.unlock(name)


@router.delete("/speakers/{name}", status_code=204)
def delete(backend: Shared, name: Name) -> None:
    """Erase a person, with their versions and audit trail."""
    backend.service.speakers.delete(name)


@router.get("/audit")
def audit(
    backend: Shared, name: str | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> tuple[Attempt, ...]:
    """The latest decisions about one person or about everybody, oldest first."""
    return backend.service.speakers.audit(name, limit=limit)


@router.get("/check")
async def check_speakers(backend: Shared, far: Far = None) -> CrossCheck:
    """How often the enrolled match each other, and who sounds alike."""
    return await backend.work(lambda: backend.service.speakers.check(far=far or backend.settings.far))
