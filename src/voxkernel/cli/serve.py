"""voxkernel serve: the HTTP service and its page."""

import os
import secrets
from ipaddress import ip_address
from typing import Annotated

import typer

from voxkernel.cli.common import FarOption, JobsOption, JsonOption, ModelOption, StoreOption, note, show
from voxkernel.errors import MissingExtra
from voxkernel.web.settings import Settings


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    far: FarOption = Settings.far,
    adapt: Annotated[bool, typer.Option(help="Let verify learn from very clear matches.")] = Settings.adapt,
    max_megabytes: Annotated[
        int, typer.Option(min=1, metavar="N", help="The largest request.")
    ] = Settings.max_megabytes,
    max_seconds: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most audio in one request.")
    ] = Settings.max_seconds,
    max_queue: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most requests in progress.")
    ] = Settings.max_queue,
    jobs: JobsOption = None,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve the HTTP API, and a page for trying it with your own voice.

    The key is VOXKERNEL_API_KEY; without one, a key is made for this run and printed in a link.
    VOXKERNEL_VERIFY_KEY adds a key that can only verify. VOXKERNEL_GROUP_KEYS and
    VOXKERNEL_GROUP_VERIFY_KEYS add keys that see one group alone: GROUP:KEY,GROUP:KEY.
    """
    try:
        from voxkernel.web import server
    except ModuleNotFoundError as error:
        raise MissingExtra(f"serve needs {error.name}. Run: pip install 'voxkernel[server]'") from error
    from voxkernel import Service
    from voxkernel.web.keys import Keys

    given = os.environ.get("VOXKERNEL_API_KEY")
    key = given or secrets.token_urlsafe(32)
    keys = Keys(
        key,
        os.environ.get("VOXKERNEL_VERIFY_KEY") or None,
        os.environ.get("VOXKERNEL_GROUP_KEYS", ""),
        os.environ.get("VOXKERNEL_GROUP_VERIFY_KEYS", ""),
    )
    settings = Settings(
        far=far,
        adapt=adapt,
        max_megabytes=max_megabytes,
        max_seconds=max_seconds,
        max_queue=max_queue,
        jobs=jobs,
    )
    with server.listen(host, port) as listener, Service(store, model) as service:

        def announce() -> None:
            note(f"Model: {service.model.name}. Store: {service.store.label}. Ctrl-C stops the server.")
            address, bound_port = listener.getsockname()[:2]
            _announce(address, bound_port, None if given else key, as_json)

        server.run(listener, service, keys, settings, announce)


def _announce(address: str, port: int, made_key: str | None, as_json: bool) -> None:
    """The key goes in the link's fragment, which a browser sends to no server."""
    ip = ip_address(address)
    if not ip.is_loopback:
        note("Warning: other machines can connect, and nothing is encrypted. Put a TLS proxy in front.")
    host = "localhost" if ip.is_unspecified else f"[{ip}]" if ip.version == 6 else ip
    url = f"http://{host}:{port}"
    text = f"Serving on {url}" if made_key is None else f"Open {url}/#key={made_key}"
    show({"url": url, "key": made_key}, text, as_json=as_json)
