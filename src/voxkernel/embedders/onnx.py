"""A speaker network in ONNX form, from log mel bands [batch, frames, bands] to [batch, dimensions]."""

import hashlib
import math
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector, Vectors
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import BadRecipe, BadRequest, MissingExtra, VoxkernelError
from voxkernel.frontend.pipeline import FrontEnd

WINDOW_FRAMES = 2000  # longer inputs are cut into equal windows, which bounds the network's memory
KEPT_SESSIONS = 4
_PROBE_FRAMES = 137  # no multiple of any stride or window: runtimes have differed on a last, partial one
_PROBE_TOLERANCE = 0.01  # rounding moves an embedding by a thousandth of this
PREFIX = "hf:"
EMBEDDED = Path(__file__).parents[1] / "embedded" / "model.vox"
MAX_NETWORK_BYTES = 2**31 - 1  # the most that one ONNX file can hold
NEEDS_EXTRA = "Downloading a network needs the `neural` extra. Install it: pip install 'voxkernel[neural]'"

# Both toolkits subtract each band's mean, which the embedder does for each window.
_FBANK = FrontEnd(kind="fbank", filters=80, energy=False, deltas=0, normalize="none", frames="utterance")
PRESETS: dict[str, FrontEnd] = {
    "wespeaker": replace(_FBANK, window="hamming", scale=32768.0),
    "3d-speaker": replace(_FBANK, window="povey", scale=1.0),
    "voxkernel": replace(
        _FBANK, filters=72, low_hz=40, high_hz=7600, scale=1.0, normalize="mean", frames="speech"
    ),
}

_CONTRACT = (
    "A speaker network must take one float input [batch, frames, bands], with any number of frames, "
    "and give [batch, dimensions]. Use an export from WeSpeaker or 3D-Speaker."
)


@stored("onnx-probe")
@dataclass(frozen=True, eq=False)
class Probe:
    """An input, and what the network made of it when the model was fitted."""

    frames: Frames
    embedding: Vector
    runtime: str  # the version of onnxruntime


@stored("onnx-embedder")
@dataclass(frozen=True, eq=False)
class OnnxEmbedder:
    network: NDArray[np.uint8]  # the .onnx file
    probe: Probe | None = None

    def embed(self, frames: Frames) -> Vector:
        """The mean embedding of the windows of frames (T, bands). Each runs alone, so none is padded."""
        return self.embed_with_track(frames)[0]

    def embed_with_track(self, frames: Frames) -> tuple[Vector, Vectors | None]:
        """With the running embeddings too, if the network has an output named "track"."""
        session = self._session()
        if self.probe and self._probe_error > _PROBE_TOLERANCE:
            raise VoxkernelError(
                f"onnxruntime {_runtime()} changes this model's embeddings by {self._probe_error:.0%}, so "
                f"its thresholds would not hold. Install {self.probe.runtime}, which it was fitted with."
            )
        windows = np.array_split(frames, max(1, math.ceil(len(frames) / WINDOW_FRAMES)))
        vectors, *tracks = zip(*(_run(session, window) for window in windows), strict=True)
        return np.asarray(np.mean(vectors, axis=0), np.float32), np.concatenate(tracks[0]) if tracks else None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.network.data).hexdigest()

    def with_probe(self, bands: int) -> OnnxEmbedder:
        frames = np.random.default_rng(0).normal(0, 2, (_PROBE_FRAMES, bands)).astype(np.float32)
        return replace(self, probe=Probe(frames, self.embed(frames), _runtime()))

    @cached_property
    def _probe_error(self) -> float:
        """How far this runtime's answer is from the probe's, as a share of that one's length."""
        assert self.probe
        difference = _run(self._session(), self.probe.frames)[0] - self.probe.embedding
        return float(np.linalg.norm(difference) / max(float(np.linalg.norm(self.probe.embedding)), 1e-12))

    # By digest, so that systems with one network, and a worker that is sent it again, share one session.
    @cached(LRUCache(KEPT_SESSIONS), key=lambda self, *_: self.digest, lock=threading.Lock())
    def _session(self, source: str = "the model's network") -> Any:
        return _open_session(self.network.tobytes(), source)


@stored("onnx")
@dataclass(frozen=True)
class OnnxSettings:
    network: str  # FILE, hf:OWNER/REPO or hf:OWNER/REPO/FILE.onnx

    def train(self, data: TrainingFrames) -> OnnxEmbedder:
        """Nothing is learnt: read the network, and check that it takes this front end's frames."""
        embedder = load_network(self.network)
        bands = embedder._session().get_inputs()[0].shape[2]
        given = data.loaders[0]().shape[1] if data.loaders else bands
        if isinstance(bands, int) and given != bands:
            raise BadRecipe(
                f"{self.network}: takes {bands} bands a frame, but the front end gives {given} values. "
                f"Use the front end that it was trained with (the presets are {', '.join(PRESETS)})."
            )
        return embedder.with_probe(given) if isinstance(given, int) else embedder


def load_network(network: str) -> OnnxEmbedder:
    """Read or download a network, and refuse it unless it is a speaker network that can be run."""
    embedder = OnnxEmbedder(np.frombuffer(read_network(network), np.uint8))
    embedder._session(network)
    return embedder


def preset_of(network: str) -> str | None:
    """The key of PRESETS that the network's metadata names, if any."""
    metadata = load_network(network)._session().get_modelmeta().custom_metadata_map
    if metadata.get("sample_rate", "16000") != "16000":
        return None
    framework: str = metadata.get("framework", "").lower()
    return framework if framework in PRESETS else None


def _onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to its maker
    import onnxruntime

    return onnxruntime


def _runtime() -> str:
    return str(_onnxruntime().__version__)


def _open_session(network: bytes, source: str) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Weights outside the file would be sought in the working folder, and be missing from a saved model.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    try:
        session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no base of their own
        if "external" in str(error).lower() or os.devnull in str(error):
            raise BadRequest(
                f"{source}: keeps its weights in a separate file. Save it as one file: "
                "onnx.save(onnx.load(OLD), NEW)."
            ) from error
        raise BadRequest(
            f"{source}: not an ONNX network that onnxruntime can load ({_cause(error)}). "
            "Check the path, download it again, or export the checkpoint to ONNX."
        ) from error
    _check_contract(session, source)
    return session


def _check_contract(session: Any, source: str) -> None:
    if session.get_modelmeta().custom_metadata_map.get("framework", "").lower() == "nemo":
        raise BadRequest(f"{source}: is a NeMo network, which needs other features. {_CONTRACT}")
    inputs, output = session.get_inputs(), session.get_outputs()[0]
    match [(tensor.type, tensor.shape) for tensor in inputs], output.shape:
        case [("tensor(float)", [1 | str() | None, str() | None, _])], [_, _] | []:
            return
    takes = ", ".join(f"{tensor.name} {tensor.type} {tensor.shape}" for tensor in inputs)
    raise BadRequest(f"{source}: takes {takes} and gives {output.shape}. {_CONTRACT}")


def _run(session: Any, frames: Frames) -> tuple[Vectors, ...]:
    """The embedding, and the track if there is one."""
    first, *others = (output.name for output in session.get_outputs())
    batch = np.asarray(frames - frames.mean(axis=0), np.float32)[None]
    try:
        output, *track = session.run([first, *{"track"} & {*others}], {session.get_inputs()[0].name: batch})
    except Exception as error:
        raise VoxkernelError(
            f"The network failed on {len(frames)} frames ({_cause(error)}). {_CONTRACT}"
        ) from error
    if output.ndim != 2 or not np.isfinite(output).all():
        raise VoxkernelError(f"The network gave no finite embedding of {len(frames)} frames. {_CONTRACT}")
    return np.asarray(output[0], np.float32), *track


def _cause(error: Exception) -> str:
    return str(error).strip().rpartition(" : ")[2].rstrip(".")


def read_network(network: str) -> bytes:
    """The bytes of a FILE, of the one .onnx file in `hf:OWNER/REPO`, or of `hf:OWNER/REPO/FILE.onnx`.

    "embedded" is the network in the package's model.
    """
    if network == "embedded":
        return next(networks_in(EMBEDDED))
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


def networks_in(model: Path) -> Iterator[bytes]:
    """They are the only arrays of bytes in a model's file."""
    arrays = safetensors.numpy.load_file(model).values()
    return (array.tobytes() for array in arrays if array.dtype == np.uint8)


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
