import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import voxkernel
from voxkernel.embedders.onnx import PRESETS, OnnxEmbedder
from voxkernel.training.network import trainer
from voxkernel.training.network.batches import Batches
from voxkernel.training.network.layers import SpeakerNetwork
from voxkernel.training.network.settings import NetworkSettings

SMALL = NetworkSettings(
    planes=(4, 8), width=16, blocks=1, dimensions=16, speakers_per_batch=4, crop_frames=40, steps=4
)


def test_the_export_embeds_as_the_network_does_at_any_length(rng):
    network = SpeakerNetwork(72, SMALL).eval()
    embedder = OnnxEmbedder(np.frombuffer(trainer.export(network), np.uint8))
    for frames in 9, 150, 333:
        bands = rng.normal(size=(frames, 72)).astype(np.float32)
        expected = network(torch.from_numpy(bands - bands.mean(axis=0))[None])[0].detach()
        assert_allclose(embedder.embed(bands), expected, atol=1e-4)


def test_an_interrupted_run_resumes_to_the_same_network_which_a_recipe_takes(corpus, tmp_path, monkeypatch):
    voxkernel.train_network(corpus, tmp_path / "whole.onnx", settings=SMALL, jobs=1)
    batch, asked = Batches.__getitem__, []

    def interrupted(self, step):
        asked.append(step)
        if asked == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return batch(self, step)

    monkeypatch.setattr(trainer, "_CHECKPOINT_STEPS", 2)
    monkeypatch.setattr(Batches, "__getitem__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        voxkernel.train_network(corpus, tmp_path / "resumed.onnx", settings=SMALL, jobs=1)
    voxkernel.train_network(corpus, tmp_path / "resumed.onnx", settings=SMALL, jobs=1)
    assert asked == [0, 1, 2, 3, 2, 3]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed.onnx", "whole.onnx"]
    assert (tmp_path / "resumed.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    parts = voxkernel.load_recipe("neural", onnx=str(tmp_path / "whole.onnx")).parts
    assert parts["network"].frontend == PRESETS["voxkernel"]
