"""The routes that enrol people and look after them. FastAPI runs those that are not async in threads."""

from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Query

from voxkernel.audio.recording import Clip
from voxkernel.errors import BadRequest
from voxkernel.service.crosscheck import CrossCheck
from voxkernel.service.enrolment import Enrolled
from voxkernel.service.groups import Group
from voxkernel.service.speakers import Speaker, SpeakerHistory
from voxkernel.service.trail import Entry
from voxkernel.service.updates import Adapted
from voxkernel.web.backend import Shared
from voxkernel.web.inputs import Far, Name, Recording, Recordings

router = APIRouter(prefix="/v1", tags=["speakers"])

Force = Annotated[bool, Query(description="Skip the checks for a second voice.")]
InGroup = Annotated[str | None, Query(description="Only the people in this group.")]


@dataclass(frozen=True)
class Take:
    speech_seconds: float


@router.post("/speakers/{name}/enroll")
async def enroll(
    backend: Shared,
    name: Name,
    clips: Recordings,
    append: Annotated[bool, Query(description="Add to an enrolment.")] = False,
    replace: Annotated[bool, Query(description="Start an enrolment again.")] = False,
    passphrase: Annotated[bool, Query(description="The recordings are takes of one phrase.")] = False,
    prompts: Annotated[
        bool, Query(description="The recordings are takes of words: name each file WORD/ANY.ext.")
    ] = False,
    force: Force = False,
    far: Far = None,
    group: Annotated[tuple[str, ...], Query(description="A group to join. It may be repeated.")] = (),
    version: Annotated[int | None, Query(description="Append only if this is still the version.")] = None,
) -> Enrolled:
    """Learn a voice from one or more recordings. Append until `more_speech_seconds` is 0."""
    job = partial(
        backend.service.enroll,
        name,
        None if prompts else clips,
        passphrase=passphrase,
        prompts=[(_word_of(clip), clip) for clip in clips] if prompts else None,
        append=append,
        replace=replace,
        force=force,
        far=far or backend.settings.far,
        group=group,
        version=version,
    )
    return await backend.work(job, clips)


def _word_of(clip: Clip) -> str:
    if word := PurePosixPath(clip.name or "").parent.name:
        return word
    raise BadRequest(
        f"{clip.name}: which word is it? Name the file WORD/ANY.ext, "
        "as in: curl -F 'audio=@1.wav;filename=seven/1.wav'"
    )


@router.post("/takes/check")
async def check_take(backend: Shared, clip: Recording) -> Take:
    """Whether one take of a pass-phrase or a prompt can be used. Nothing is stored."""
    return Take(await backend.work(partial(backend.service.check_take, clip), [clip]))


@router.post("/speakers/{name}/adapt")
async def adapt(
    backend: Shared,
    name: Name,
    clip: Recording,
    passphrase: Annotated[bool, Query(description="It is a take of the pass-phrase.")] = False,
    force: Force = False,
) -> Adapted:
    """Learn from a recording whose speaker the caller vouches for."""
    return await backend.work(
        partial(backend.service.adapt, name, clip, passphrase=passphrase, force=force), [clip]
    )


@router.get("/speakers")
def list_speakers(
    backend: Shared,
    group: InGroup = None,
    search: Annotated[str | None, Query(description="Part of a name, in any case and accents.")] = None,
    limit: Annotated[int | None, Query(ge=1, description="People on a page. Default: all.")] = None,
    after: Annotated[str | None, Query(description="The last name of the page before.")] = None,
) -> tuple[Speaker, ...]:
    """Everybody, in order of name."""
    return backend.service.speakers.list(group=group, search=search, limit=limit, after=after)


@router.get("/groups")
def list_groups(backend: Shared) -> tuple[Group, ...]:
    """Every group that somebody is in."""
    return backend.service.speakers.groups()


@router.post("/speakers/{name}/join")
def join(backend: Shared, name: Name, group: str) -> Speaker:
    """Put a person in a group, besides any that they are in."""
    return backend.service.speakers.join(name, group)


@router.post("/speakers/{name}/leave")
def leave(backend: Shared, name: Name, group: str) -> Speaker:
    """Take a person out of a group. They stay enrolled."""
    return backend.service.speakers.leave(name, group)


@router.get("/speakers/{name}")
def history(backend: Shared, name: Name) -> SpeakerHistory:
    """A person, the versions of their voiceprint, and the latest attempts on their name."""
    return backend.service.speakers.show(name)


@router.post("/speakers/{name}/rollback")
def rollback(
    backend: Shared,
    name: Name,
    version: Annotated[
        int | None, Query(description="The version to undo, which must be the latest.")
    ] = None,
    to: Annotated[int | None, Query(description="The version to keep.")] = None,
) -> Speaker:
    """Undo the last update, or all those after version `to`."""
    return backend.service.speakers.rollback(name, version=version, to=to)


@router.post("/speakers/{name}/unlock")
def unlock(backend: Shared, name: Name) -> Speaker:
    """End a lock, and count rejections from zero again."""
    return backend.service.speakers.unlock(name)


@router.delete("/speakers/{name}", status_code=204)
def delete(backend: Shared, name: Name, keep_words: bool = False) -> None:
    """Erase a person, with their history and the words that they taught."""
    backend.service.speakers.delete(name, keep_words=keep_words)


@router.get("/audit")
def audit(
    backend: Shared,
    name: str | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Annotated[int | None, Query(description="The id of the first entry of the page after.")] = None,
    verb: Annotated[str | None, Query(description="Only this kind of entry, such as verify.")] = None,
) -> tuple[Entry, ...]:
    """The latest decisions and changes, about one person or about everybody, oldest first."""
    return backend.service.speakers.audit(name, limit=limit, before=before, verb=verb)


@router.get("/check")
async def check_speakers(backend: Shared, far: Far = None, group: InGroup = None) -> CrossCheck:
    """How often the enrolled match each other, and who sounds alike."""
    return await backend.work(
        lambda: backend.service.speakers.check(far=far or backend.settings.far, group=group)
    )
