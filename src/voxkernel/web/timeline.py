"""The route for who speaks when."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from voxkernel.service.turns import Turn
from voxkernel.web.backend import Shared
from voxkernel.web.inputs import CostPreset, Far, Recording
from voxkernel.web.speakers import InGroup

router = APIRouter(prefix="/v1", tags=["decisions"])


@router.post("/timeline", response_model=list[Turn])
async def timeline(
    backend: Shared,
    clip: Recording,
    group: InGroup = None,
    speakers: Annotated[int | None, Query(ge=1, description="How many talk in a channel, if known.")] = None,
    far: Far = None,
    cost: CostPreset = None,
    output: Annotated[Literal["json", "rttm", "png"], Query(description="The answer's form.")] = "json",
) -> list[Turn] | Response:
    """Who speaks when? The false-accept rate is that of naming any stranger in the whole recording."""
    rate = far or backend.settings.far

    def answer() -> list[Turn] | Response:
        turns = backend.service.timeline(clip, group=group, speakers=speakers, far=rate, cost=cost)
        if output == "json":
            return list(turns)
        if output == "rttm":
            return Response(turns.rttm(Path(clip.name or "audio").stem), media_type="text/plain")
        with TemporaryDirectory() as folder:
            turns.save_plot(picture := Path(folder, "timeline.png"))
            return Response(picture.read_bytes(), media_type="image/png")

    async with backend.long_jobs:
        return await backend.work(answer, [clip], backend.settings.meeting_seconds)
