import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

from voxkernel.archive import pack, unpack
from voxkernel.embedders.onnx import WINDOW_FRAMES, OnnxEmbedder, OnnxSettings, load_network, preset_of
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import BadRecipe, BadRequest, MissingExtra, VoxkernelError

WEIGHTS = np.random.default_rng(0).normal(size=(80, 6)).astype(np.float32)


def save_network(path, shape=("batch", "time", 80), metadata=None, weights=WEIGHTS, **saving):
    """The mean over time of relu(x W), which padding or a missed mean removal would change."""
    nodes = [
        helper.make_node("MatMul", ["any name", "w"], ["linear"]),
        helper.make_node("Relu", ["linear"], ["hidden"]),
        helper.make_node("ReduceMean", ["hidden"], ["voice"], axes=[1], keepdims=0),
    ]
    inputs = [helper.make_tensor_value_info("any name", TensorProto.FLOAT, shape)]
    outputs = [helper.make_tensor_value_info("voice", TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, [numpy_helper.from_array(weights, "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path, **saving)
    return str(path)


def expected(frames):
    return np.maximum((frames - frames.mean(axis=0)) @ WEIGHTS, 0).mean(axis=0)


def bands(length, width=80):
    return np.random.default_rng(length).normal(5, 1, (length, width)).astype(np.float32)


def corpus(width=80):
    return TrainingFrames([lambda: bands(100, width)], np.zeros(1, int), np.random.default_rng(0))


@pytest.fixture
def network(tmp_path):
    return save_network(tmp_path / "tiny.onnx")


def test_the_embedder_holds_its_network_and_runs_from_threads(network, tmp_path):
    embedder = OnnxSettings(network).train(corpus())
    (tmp_path / "tiny.onnx").unlink()
    inputs = [bands(length) for length in (30, 333, WINDOW_FRAMES)]
    for copy in unpack(pack(embedder), OnnxEmbedder, source="model"), pickle.loads(pickle.dumps(embedder)):
        with ThreadPoolExecutor(3) as pool:
            assert_allclose(list(pool.map(copy.embed, inputs)), list(map(expected, inputs)), atol=1e-3)


def test_a_long_input_is_embedded_in_windows_each_less_its_own_mean(network):
    first, second = bands(1500), 2 * bands(1500) + 9
    found = load_network(network).embed(np.vstack([first, second]))
    assert_allclose(found, (expected(first) + expected(second)) / 2, atol=1e-3)


@pytest.mark.parametrize(
    ("metadata", "preset"),
    [
        ({"framework": "wespeaker", "sample_rate": "16000"}, "wespeaker"),
        ({"framework": "3d-speaker"}, "3d-speaker"),
        ({"framework": "wespeaker", "sample_rate": "8000"}, None),
        ({"framework": "other"}, None),
        ({}, None),
    ],
)
def test_the_preset_comes_from_the_metadata(tmp_path, metadata, preset):
    assert preset_of(save_network(tmp_path / "a.onnx", metadata=metadata)) == preset


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metadata": {"framework": "nemo"}}, "NeMo"),
        ({"shape": ("batch", 200, 80)}, "any number of frames"),
        ({"shape": (8, "time", 80)}, r"\[8, 'time', 80\]"),
        ({"shape": ("batch", 80)}, "one float input"),
        ({"save_as_external_data": True, "location": "weights.bin"}, "separate file"),
    ],
)
def test_networks_of_another_contract_are_refused(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)  # where onnxruntime would otherwise find external weights
    with pytest.raises(BadRequest, match=rf"a\.onnx: .*{cause}"):
        load_network(save_network(tmp_path / "a.onnx", **options))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a checkpoint", b"version https://git-lfs"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(BadRequest, match="not an ONNX network"):
        load_network(str(tmp_path / "a.onnx"))


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in tmp_path, tmp_path / "missing.onnx":
        with pytest.raises(BadRequest, match="cannot be read"):
            load_network(str(path))


def test_a_front_end_of_another_width_is_refused(network):
    with pytest.raises(BadRecipe, match=r"80 bands.* 39 values"):
        OnnxSettings(network).train(corpus(39))


def test_a_failed_run_is_an_error_and_not_an_embedding(network, tmp_path):
    with pytest.raises(VoxkernelError, match="failed on 50 frames"):
        load_network(network).embed(bands(50, 39))
    with pytest.raises(VoxkernelError, match="no finite embedding"):
        load_network(save_network(tmp_path / "b.onnx", weights=np.abs(WEIGHTS) * 5e37)).embed(bands(50))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MissingExtra, match=r"voxkernel\[neural\]"):
        load_network("hf:owner/repo")


@pytest.fixture
def hub(monkeypatch, network):
    """The files of the only repository, owner/repo."""
    files = ["README.md"]

    def download(repo, name):
        if repo != "owner/repo" or name not in files:
            raise OSError("404 Client Error.\n\nEntry not found")
        return network

    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repo: files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return files


def test_a_repository_must_hold_one_network_unless_one_is_named(hub, network):
    with pytest.raises(BadRequest, match=r"no \.onnx file"):
        load_network("hf:owner/repo")
    hub.append("a.onnx")
    assert_array_equal(load_network("hf:owner/repo").network, load_network(network).network)
    hub.append("small/b.onnx")
    with pytest.raises(BadRequest, match=r"hf:owner/repo/a\.onnx, hf:owner/repo/small/b\.onnx"):
        load_network("hf:owner/repo")
    assert_array_equal(load_network("hf:owner/repo/small/b.onnx").network, load_network(network).network)


def test_a_refused_download_gives_the_cause_and_a_way_round(hub):
    with pytest.raises(BadRequest, match=r"\(404 Client Error\).*give its path"):
        load_network("hf:owner/other/a.onnx")
    with pytest.raises(BadRequest, match="OWNER/REPO"):
        load_network("hf:repo")


def test_a_runtime_that_changes_the_answer_is_refused(network, monkeypatch):
    saved, onnxruntime = pack(OnnxSettings(network).train(corpus())), sys.modules["onnxruntime"]
    run = onnxruntime.InferenceSession.run

    def embed_with_answers_times(factor):
        monkeypatch.setattr(onnxruntime.InferenceSession, "run", lambda *given: [run(*given)[0] * factor])
        return unpack(saved, OnnxEmbedder, source="model").embed(bands(50))

    assert_allclose(embed_with_answers_times(1.0001), expected(bands(50)), rtol=1e-3)
    with pytest.raises(VoxkernelError, match=rf"by 5%.*Install {onnxruntime.__version__}"):
        embed_with_answers_times(1.05)


def test_the_runtime_reports_nothing_to_its_maker(network, tmp_path):
    """It would keep an identifier in the home folder."""
    code = "import sys; from voxkernel.embedders.onnx import load_network; load_network(sys.argv[1])"
    (home := tmp_path / "home").mkdir()
    subprocess.run([sys.executable, "-c", code, network], env={"HOME": str(home)}, check=True)
    assert list(home.iterdir()) == []
