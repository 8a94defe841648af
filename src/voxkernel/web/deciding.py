"""The routes that answer a question: verify, identify and compare. A rejection is an answer, so it is 200."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request

from voxkernel.errors import BadRequest
from voxkernel.service.challenges import Challenge
from voxkernel.service.decisions import Decision, Identification
from voxkernel.system.distributions import Distributions
from voxkernel.web.backend import Shared
from voxkernel.web.inputs import CostPreset, Far, Name, Recording, Recordings
from voxkernel.web.keys import Role
from voxkernel.web.speakers import InGroup

router = APIRouter(prefix="/v1", tags=["decisions"])


@dataclass(frozen=True, kw_only=True)
class Explained(Decision):
    distributions: Distributions


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """All that a verify-only key is told. With scores, a forged voice could be improved step by step."""

    accepted: bool
    reason: str | None
    name: str | None
    far: float
    speech_seconds: float
    locked_until: datetime | None


@router.post("/speakers/{name}/challenge")
def challenge(backend: Shared, name: Name) -> Challenge:
    """Words for this person to say, in a fresh order. It is good once, and for two minutes."""
    return backend.service.challenge(name)


@router.post("/speakers/{name}/verify")
async def verify(
    request: Request,
    backend: Shared,
    name: Name,
    clip: Recording,
    far: Far = None,
    cost: CostPreset = None,
    adapt: Annotated[bool, Query(description="False keeps the server from learning from it.")] = True,
    allow_repeats: Annotated[
        bool, Query(description="For testing: accept a copy of an earlier recording.")
    ] = False,
    passphrase: Annotated[bool, Query(description="Accept only the pass-phrase.")] = False,
    challenge: Annotated[str | None, Query(description="The challenge that the recording answers.")] = None,
    explain: Annotated[bool, Query(description="Add the scores to expect of owner and strangers.")] = False,
) -> Decision | Explained | Verdict:
    """Is this the enrolled person speaking?"""
    service, policy, trusted = backend.service, backend.settings, request.auth.role is Role.FULL
    rate = far or policy.far
    if not trusted and (rate > policy.far or cost is not None or explain or allow_repeats):
        raise HTTPException(
            403, f"This key cannot use cost, explain, allow_repeats, or a far above {policy.far:g}."
        )
    if explain and challenge is not None:
        raise BadRequest("The answer to a challenge cannot be explained. Leave out explain.")

    def decide() -> Decision:
        expected = service.distributions(name, clip) if explain else None  # before the voiceprint can adapt
        decision = service.verify(
            name,
            clip,
            far=rate,
            cost=cost,
            adapt=adapt and policy.adapt,
            allow_repeats=allow_repeats,
            passphrase=passphrase,
            challenge=challenge,
        )
        return Explained(**vars(decision), distributions=expected) if expected else decision

    decision = await backend.work(decide, [clip])
    backend.metrics.count_decision("verify", decision.accepted)
    if trusted:
        return decision
    return Verdict(
        accepted=decision.accepted,
        reason=decision.reason,
        name=decision.name,
        far=rate,
        speech_seconds=decision.speech_seconds,
        locked_until=decision.locked_until,
    )


@router.post("/identify")
async def identify(
    backend: Shared,
    clip: Recording,
    group: InGroup = None,
    top: Annotated[int, Query(ge=1, le=1000, description="Candidates to list.")] = 5,
    far: Far = None,
    cost: CostPreset = None,
) -> Identification:
    """Which enrolled person is speaking, if any? The false-accept rate holds for the whole search."""
    rate = far or backend.settings.far
    found = await backend.work(
        lambda: backend.service.identify(clip, group=group, top=top, far=rate, cost=cost), [clip]
    )
    backend.metrics.count_decision("identify", found.accepted)
    return found


@router.post("/compare")
async def compare(backend: Shared, clips: Recordings, far: Far = None, cost: CostPreset = None) -> Decision:
    """Is it the same speaker in two recordings? Send the field `audio` twice. Nothing is stored."""
    if len(clips) != 2:
        raise BadRequest(f"compare takes two recordings, both in the field `audio`, not {len(clips)}.")
    rate = far or backend.settings.far
    decision = await backend.work(lambda: backend.service.compare(*clips, far=rate, cost=cost), clips)
    backend.metrics.count_decision("compare", decision.accepted)
    return decision
