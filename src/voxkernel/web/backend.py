"""What the routes share: the service, its worker threads and the metrics."""

import asyncio
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from voxkernel.audio.decode import check_total_length
from voxkernel.audio.recording import Clip
from voxkernel.service.service import Service
from voxkernel.service.words import Words
from voxkernel.web.settings import Settings


class Metrics:
    """For Prometheus. No label holds a name or a score."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("voxkernel_requests", "Answers.", ["route", "status"], registry=registry)
        self.seconds = Histogram("voxkernel_request_seconds", "Time to answer.", ["route"], registry=registry)
        self.in_progress = Gauge("voxkernel_requests_in_progress", "Not yet answered.", registry=registry)
        self._decisions = Counter("voxkernel_decisions", "Decisions.", ["verb", "outcome"], registry=registry)

    def count_decision(self, verb: str, accepted: bool) -> None:
        self._decisions.labels(verb, "accepted" if accepted else "rejected").inc()


class Backend:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service, self.settings = service, settings
        self.words = Words(service.store)
        self.metrics = Metrics()
        self.sessions = 0  # live sockets; only the event loop touches it
        # Two at least, so that one long recording does not hold up everybody.
        workers = settings.jobs or max(os.cpu_count() or 1, 2)
        self._workers = ThreadPoolExecutor(workers, "voxkernel")
        self.long_jobs = asyncio.Semaphore(max(workers - 1, 1))  # timelines leave a worker for live calls

    async def work[T](
        self, job: Callable[[], T], clips: Sequence[Clip] = (), seconds: float | None = None
    ) -> T:
        """Run a job off the event loop, in its turn, unless its clips are too long."""

        def checked() -> T:
            check_total_length(clips, seconds or self.settings.max_seconds)
            return job()

        return await asyncio.wrap_future(self._workers.submit(copy_context().run, checked))

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Shared = Annotated[Backend, Depends(_backend)]
