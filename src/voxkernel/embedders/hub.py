"""Find an ONNX file: on disk, or on the Hugging Face hub."""

from pathlib import Path

from voxkernel.errors import BadRequest, MissingExtra, VoxkernelError

PREFIX = "hf:"
MAX_NETWORK_BYTES = 2**31 - 1  # the most that one ONNX file can hold
NEEDS_EXTRA = "Neural networks need the `neural` extra. Install it: pip install 'voxkernel[neural]'"


def read_network(network: str) -> bytes:
    """The bytes of a FILE, of the one .onnx file in `hf:OWNER/REPO`, or of `hf:OWNER/REPO/FILE.onnx`."""
    path = _download(network) if network.startswith(PREFIX) else Path(network).expanduser()
    try:
        if path.stat().st_size > MAX_NETWORK_BYTES:
            raise BadRequest(f"{network}: larger than the 2 GB that an ONNX file can be. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise BadRequest(
            f"{network}: cannot be read ({error.strerror}). "
            f"Give an .onnx file, or {PREFIX}OWNER/REPO for one on Hugging Face."
        ) from error


def _download(network: str) -> Path:
    try:
        import huggingface_hub as hub
    except ImportError as error:
        raise MissingExtra(NEEDS_EXTRA) from error

    parts = network.removeprefix(PREFIX).strip("/").split("/")
    if len(parts) < 2:
        raise BadRequest(f"{network}: write {PREFIX}OWNER/REPO or {PREFIX}OWNER/REPO/FILE.onnx.")
    repo, name = "/".join(parts[:2]), "/".join(parts[2:])
    try:
        return Path(hub.hf_hub_download(repo, name or _only_network(repo, hub.list_repo_files(repo))))
    except VoxkernelError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise BadRequest(
            f"{network}: Hugging Face did not give the file ({cause}). Check the name and the connection, "
            "set HF_TOKEN if the model is gated, or download the .onnx file yourself and give its path."
        ) from error


def _only_network(repo: str, files: list[str]) -> str:
    names = sorted(name for name in files if name.lower().endswith(".onnx"))
    if not names:
        raise BadRequest(f"{PREFIX}{repo}: holds no .onnx file. Choose a repository with an ONNX export.")
    if len(names) > 1:
        choices = ", ".join(f"{PREFIX}{repo}/{name}" for name in names)
        raise BadRequest(f"{PREFIX}{repo}: holds {len(names)} .onnx files. Choose one: {choices}")
    return names[0]
