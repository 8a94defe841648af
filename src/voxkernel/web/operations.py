"""The routes for whoever runs the server."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from voxkernel.web.backend import Shared
from voxkernel.web.problems import DOCUMENTED
from voxkernel.web.settings import Settings

public = APIRouter(tags=["operations"])
router = APIRouter(tags=["operations"])


@public.get("/healthz", responses={503: DOCUMENTED[503]})
def health(backend: Shared) -> dict[str, str]:
    """Whether the server is up and can read its store. Needs no key."""
    backend.service.check_store()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(backend: Shared) -> Response:
    """Counts and times, for Prometheus."""
    return Response(generate_latest(backend.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/settings")
async def settings(backend: Shared) -> Settings:
    """The server's policy and limits."""
    return backend.settings
