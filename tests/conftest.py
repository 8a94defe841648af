import os
import wave
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def _unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def unavailable():
    """Call it with a reason when something that a test needs is missing: skips, but fails in CI."""
    return _unavailable


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech, format samples and score files beside the checkout."""
    if not SHARED.is_dir():
        _unavailable("../shared is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """No test may touch the user's own store, model or cache."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXKERNEL_STORE", str(home / "store.db"))
        patch.setenv("VOXKERNEL_CACHE", str(home / "cache"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.delenv("VOXKERNEL_MODEL", raising=False)
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def _write(path, samples, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 30000).astype("<i2").tobytes())


@pytest.fixture(scope="session")
def write_wav():
    return _write


def _write_network(path):
    """A speaker network small enough to build on the spot."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    nodes = [
        helper.make_node("MatMul", ["feats", "w"], ["linear"]),
        helper.make_node("Relu", ["linear"], ["hidden"]),
        helper.make_node("ReduceMean", ["hidden"], ["embs"], axes=[1], keepdims=0),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("feats", TensorProto.FLOAT, ("batch", "time", 80))],
        [helper.make_tensor_value_info("embs", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.diff(np.eye(80, dtype=np.float32)), "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


@pytest.fixture(scope="session")
def write_network():
    return _write_network
