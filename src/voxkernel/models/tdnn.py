"""A small time-delay network with statistics pooling (Snyder et al. 2018): run by numpy, trained by PyTorch.

A batch is (T, B, D): time, then the crops, then the features.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Indices, Vector, Vectors
from voxkernel.errors import MissingExtra

NEEDS_TORCH = "Training a network needs PyTorch. Install it: pip install 'voxkernel[train]'"
_VARIANCE_FLOOR = 1e-3
_BOTTLENECK = 128


@stored("tdnn-layer")
@dataclass(frozen=True, eq=False)
class Layer:
    context: int  # frames seen at once
    stride: int
    weights: Vectors  # (context * inputs, units)
    bias: Vector  # (units,)

    def __call__(self, batch: Floats) -> Floats:
        taps = (slice(tap, len(batch) - self.context + 1 + tap, self.stride) for tap in range(self.context))
        windows = np.concatenate([batch[own] for own in taps], axis=2)  # each one's frames side by side
        units = windows.reshape(-1, windows.shape[2]) @ self.weights + self.bias
        return np.asarray(np.maximum(units, 0).reshape(*windows.shape[:2], -1))


def receptive_field(layers: Sequence[Layer]) -> int:
    """The fewest frames that give an output."""
    frames = 1
    for layer in reversed(layers):
        frames = (frames - 1) * layer.stride + layer.context
    return frames


def pool(batch: Floats) -> Floats:
    """Each unit's mean over time, then its deviation -> (B, 2 D)."""
    mean = batch.mean(axis=0)
    variance = np.einsum("tbd,tbd->bd", batch, batch) / len(batch) - mean**2
    return np.hstack([mean, np.sqrt(np.maximum(variance, 0) + _VARIANCE_FLOOR)])


def train_layers(
    shapes: Sequence[tuple[int, int, int]],
    draw: Callable[[], tuple[Floats, Indices]],
    speakers: int,
    steps: int,
    seed: int,
) -> tuple[Layer, ...]:
    """Layers of these (context, stride, units), trained on `steps` batches and their speakers."""
    try:
        import torch
    except ImportError as error:
        raise MissingExtra(NEEDS_TORCH) from error
    from torch import nn

    from voxkernel.models.losses import MarginLoss

    torch.manual_seed(seed)
    features, blocks = draw()[0].shape[2], []
    for context, stride, units in shapes:
        blocks.append(
            nn.Sequential(nn.Conv1d(features, units, context, stride), nn.BatchNorm1d(units), nn.ReLU())
        )
        features = units
    body, loss = nn.Sequential(*blocks), MarginLoss(speakers, _BOTTLENECK)
    head = nn.Sequential(nn.BatchNorm1d(2 * features), nn.Dropout(0.1), nn.Linear(2 * features, _BOTTLENECK))
    optimizer = torch.optim.AdamW(nn.ModuleList([body, head, loss]).parameters(), weight_decay=0.3)
    for step in range(1, steps + 1):
        share, (batch, labels) = step / (steps + 1), draw()
        optimizer.param_groups[0]["lr"] = 3e-3 * min(share / 0.05, 1, (1 - share) / 0.7)
        variance, mean = torch.var_mean(body(torch.from_numpy(batch).permute(1, 2, 0)), 2, correction=0)
        embeddings = head(torch.cat([mean, (variance + _VARIANCE_FLOOR).sqrt()], 1))
        optimizer.zero_grad()
        loss(embeddings, torch.from_numpy(labels), 0.15 * min(1, 3 * share)).backward()
        optimizer.step()
    return tuple(_frozen(block.eval()) for block in blocks)


def _frozen(block: Any) -> Layer:
    """A convolution with its batch normalisation folded in."""
    from torch.nn.utils.fusion import fuse_conv_bn_eval

    fused = fuse_conv_bn_eval(block[0], block[1])
    weights = fused.weight.detach().permute(2, 1, 0).flatten(0, 1).contiguous().numpy()
    return Layer(fused.kernel_size[0], fused.stride[0], weights, fused.bias.detach().numpy())
