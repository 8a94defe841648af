"""The training loop of a speaker network, with checkpoints, and its export to ONNX."""

import io
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from voxkernel.models.losses import MarginLoss, twin_loss
from voxkernel.parallel.helpers import end_with_parent
from voxkernel.training.network.batches import FRONTEND, Batches
from voxkernel.training.network.layers import Layer, SpeakerNetwork, WithTrack
from voxkernel.training.network.muon import Muon

log = logging.getLogger(__name__)

_WARM_UP, _COOL_DOWN = 0.02, 0.6  # the shares of the steps in which the rate rises, and falls
_CHECKPOINT_STEPS = 200


def fit(network: nn.Module, batches: Batches, checkpoint: Path, *, loaders: int) -> None:
    """Train in place, on a GPU if there is one, from `checkpoint` if it exists."""
    settings = batches.settings
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    loss = MarginLoss(batches.classes, settings.dimensions)
    optimizers = _optimizers(network.to(device), loss.to(device), settings.rate, settings.weight_decay)
    parts: list[Any] = [network, loss, *optimizers]
    done = 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    steps: Any = range(done, settings.steps)
    examples: Any = batches
    loader = torch.utils.data.DataLoader[Any](
        examples, None, sampler=steps, num_workers=loaders, worker_init_fn=_start_loader
    )
    # Half precision is slower than full on a processor that has to emulate it.
    half = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    recent = []
    network.train()
    for step, (features, classes) in enumerate(loader, done + 1):
        progress = step / settings.steps
        for optimizer in optimizers:
            optimizer.zero_grad()
            optimizer.param_groups[0]["lr"] = settings.rate * min(
                progress / _WARM_UP, 1, (1.01 - progress) / _COOL_DOWN
            )
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            embeddings = network(features.to(device)).float()
        error = loss(embeddings, classes.to(device), settings.margin * min(3 * progress, 1)) + twin_loss(
            embeddings
        )
        error.backward()
        for optimizer in optimizers:
            optimizer.step()
        recent.append(error.item())
        if step % _CHECKPOINT_STEPS == 0 or step == settings.steps:
            log.info("network: step %d of %d, loss %.2f", step, settings.steps, sum(recent) / len(recent))
            recent.clear()
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    network.cpu().eval()


def _start_loader(loader: int) -> None:
    """Each loader has one core, so its BLAS must not start a thread for every core."""
    threadpool_limits(1)
    end_with_parent()


def _optimizers(
    network: nn.Module, loss: MarginLoss, rate: float, decay: float
) -> list[torch.optim.Optimizer]:
    """Muon for the layers' matrices, and Adam for everything else."""
    matrices = [module.weight for module in network.modules() if isinstance(module, Layer)]
    others = [one for one in network.parameters() if not any(one is matrix for matrix in matrices)]
    return [
        Muon(matrices, rate, decay),
        torch.optim.AdamW([*others, loss.centres], rate, weight_decay=decay / 4, fused=True),
    ]


def export(network: SpeakerNetwork) -> bytes:
    """An ONNX file whose metadata names its front end."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is old, but needs no more packages
        torch.onnx.export(
            WithTrack(network).eval(),
            (torch.zeros(1, 200, FRONTEND.filters),),
            file,  # type: ignore[arg-type]
            input_names=["features"],
            output_names=["embedding", "track"],
            dynamic_axes={"features": {1: "frames"}, "track": {0: "spans"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {"framework": "voxkernel"})
    exported: bytes = model.SerializeToString()
    return exported
