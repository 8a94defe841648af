"""A speaker network in ONNX form, from log mel bands [batch, frames, bands] to [batch, dimensions]."""

import hashlib
import math
import os
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.hub import NEEDS_EXTRA, read_network
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import BadRecipe, BadRequest, MissingExtra, VoxkernelError
from voxkernel.frontend.pipeline import FrontEnd

WINDOW_FRAMES = 2000  # longer inputs are cut into equal windows, which bounds the network's memory
KEPT_SESSIONS = 4

# Both toolkits subtract each band's mean, which the embedder does for each window.
_FBANK = FrontEnd(kind="fbank", filters=80, energy=False, deltas=0, normalize="none", frames="utterance")
PRESETS: dict[str, FrontEnd] = {
    "wespeaker": replace(_FBANK, window="hamming", scale=32768.0),
    "3d-speaker": replace(_FBANK, window="povey", scale=1.0),
}

_CONTRACT = (
    "A speaker network must take one float input [batch, frames, bands], with any number of frames, "
    "and give [batch, dimensions]. Use an export from WeSpeaker or 3D-Speaker."
)
_sessions: dict[str, Any] = {}  # by digest, so that a worker sent an embedder again does not build it again
_sessions_lock = threading.Lock()


@stored("onnx-embedder")
@dataclass(frozen=True, eq=False)
class OnnxEmbedder:
    network: NDArray[np.uint8]  # the .onnx file

    def embed(self, frames: Frames) -> Vector:
        """The mean embedding of the windows of frames (T, bands). Each runs alone, so none is padded."""
        session = self._session()
        windows = np.array_split(frames, max(1, math.ceil(len(frames) / WINDOW_FRAMES)))
        return np.asarray(np.mean([_run(session, window) for window in windows], axis=0), np.float32)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.network.data).hexdigest()

    def _session(self, source: str = "the model's network") -> Any:
        digest = self._digest
        with _sessions_lock:
            if digest not in _sessions:
                _sessions[digest] = _open_session(self.network.tobytes(), source)
                if len(_sessions) > KEPT_SESSIONS:
                    del _sessions[next(iter(_sessions))]
            return _sessions[digest]


@stored("onnx")
@dataclass(frozen=True)
class OnnxSettings:
    network: str  # FILE, hf:OWNER/REPO or hf:OWNER/REPO/FILE.onnx

    def train(self, data: TrainingFrames) -> OnnxEmbedder:
        """Nothing is learnt: read the network, and check that it takes this front end's frames."""
        embedder = load_network(self.network)
        bands = embedder._session().get_inputs()[0].shape[2]
        if data.loaders and isinstance(bands, int) and (given := data.loaders[0]().shape[1]) != bands:
            raise BadRecipe(
                f"{self.network}: takes {bands} bands a frame, but the front end gives {given} values. "
                f"Use the front end that it was trained with (the presets are {', '.join(PRESETS)})."
            )
        return embedder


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


def _open_session(network: bytes, source: str) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise MissingExtra(NEEDS_EXTRA) from error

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


def _run(session: Any, frames: Frames) -> Vector:
    batch = np.asarray(frames - frames.mean(axis=0), np.float32)[None]
    try:
        output = session.run(None, {session.get_inputs()[0].name: batch})[0]
    except Exception as error:
        raise VoxkernelError(
            f"The network failed on {len(frames)} frames ({_cause(error)}). {_CONTRACT}"
        ) from error
    if output.ndim != 2 or not np.isfinite(output).all():
        raise VoxkernelError(f"The network gave no finite embedding of {len(frames)} frames. {_CONTRACT}")
    return np.asarray(output[0], np.float32)


def _cause(error: Exception) -> str:
    return str(error).strip().rpartition(" : ")[2].rstrip(".")
