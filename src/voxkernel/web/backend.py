"""What the routes share."""

import asyncio
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from voxkernel.audio.recording import Clip
from voxkernel.service.length import check_total_length
from voxkernel.service.service import Service
from voxkernel.service.words import Words
from voxkernel.web.metrics import Metrics
from voxkernel.web.settings import Settings

T = TypeVar("T")


class Backend:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service, self.settings = service, settings
        self.words = Words(service.store)
        self.metrics = Metrics()
        # Two at least, so that one long recording does not hold up everybody.
        self._workers = ThreadPoolExecutor(settings.jobs or max(os.cpu_count() or 1, 2), "voxkernel")

    async def work(self, job: Callable[[], T], clips: Sequence[Clip] = ()) -> T:
        """Run a job off the event loop, in its turn, unless its clips are too long."""

        def checked() -> T:
            check_total_length(clips, self.settings.max_seconds)
            return job()

        return await asyncio.wrap_future(self._workers.submit(checked))

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Shared = Annotated[Backend, Depends(_backend)]
