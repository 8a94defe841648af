"""The ASGI application."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from voxkernel.service.service import Service
from voxkernel.web import deciding, live, operations, problems, speakers, timeline, words
from voxkernel.web.advice import Advising
from voxkernel.web.backend import Backend
from voxkernel.web.inputs import check_options, describe_bodies
from voxkernel.web.keys import Keys
from voxkernel.web.middleware import Envelope, Gate
from voxkernel.web.settings import Settings

PAGE = Path(__file__).with_name("page")
# Python asks the Windows registry, where a script is often "text/plain". Browsers will not run that.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(service: Service, keys: Keys, settings: Settings) -> FastAPI:
    """Creates the service's store if there is none. The caller closes the service."""
    service.store.open(create=True)
    backend = Backend(service, settings)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        backend.close()

    app = FastAPI(
        title="voxkernel",
        summary="Tell who is speaking, and which taught word was said.",
        version=version("voxkernel"),
        docs_url=None,  # both viewers load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=Advising,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.EXPECTED, problems.handle),
        lifespan=lifespan,
    )
    app.state.backend, app.state.keys = backend, keys
    app.add_middleware(Gate, keys, settings, backend.metrics)
    app.add_middleware(Envelope, backend.metrics)
    bearer = Depends(HTTPBearer(auto_error=False))  # for OpenAPI; it is the gate that checks the key
    for router in (deciding.router, timeline.router, speakers.router, words.router, operations.router):
        app.include_router(
            router, dependencies=[bearer, Depends(check_options)], responses=problems.DOCUMENTED
        )
    app.include_router(live.router)  # a socket checks its own key
    app.include_router(operations.public)
    app.mount("/page", StaticFiles(directory=PAGE), "page")

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    describe_bodies(app.openapi())  # every request's options are checked against it
    return app
