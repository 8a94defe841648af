"""Run the application in this process until it is told to stop."""

import gc
import logging
import signal
import socket
from collections.abc import Callable

import uvicorn

from voxkernel.diarization.channels import survey
from voxkernel.errors import BadRequest
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.service.demo import EXAMPLES
from voxkernel.service.service import Service
from voxkernel.web.app import create_app
from voxkernel.web.keys import Keys
from voxkernel.web.settings import Settings

_SHUTDOWN_SECONDS = 30  # for the requests in progress

_log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise BadRequest(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def run(
    listener: socket.socket, service: Service, keys: Keys, settings: Settings, ready: Callable[[], None]
) -> None:
    """After SIGINT or SIGTERM, answer the requests in progress and return."""
    _warm_up(service, settings)
    config = uvicorn.Config(
        create_app(service, keys, settings),
        log_level="warning",  # an access log would hold people's names
        server_header=False,
        ws="websockets-sansio",
        ws_max_size=1 << 20,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again when it has finished
        signal.signal(stop, server.handle_exit)
    gc.freeze()
    gc.set_threshold(2000)  # the command collects rarely, which suits only a short life
    with one_blas_thread:  # requests run side by side instead
        ready()
        server.run([listener])


def _warm_up(service: Service, settings: Settings) -> None:
    """Load the model and the compiled kernels before the first caller has to wait for them."""
    for name, system in service.model.systems.items():
        if system.smallest_far > settings.far:
            _log.warning(
                "The model's %s system supports no false-accept rate below %g, so it will refuse calls at "
                "the default of %g. Calibrate it, or set --far.",
                *(name, system.smallest_far, settings.far),
            )
    if system_for_speech := service.model.systems.get("speaker"):
        system_for_speech.observe(EXAMPLES / "john-1.opus")
        survey(EXAMPLES / "john-1.opus")
