"""The network: 2-D convolutions over the spectrogram, 1-D blocks over time, and attentive pooling."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxkernel.training.network.settings import NetworkSettings

_TRACK_HOP, _TRACK_SPAN = 10, 40  # in encoded frames, of 20 ms


class Layer(nn.Module):
    """Weights that are kept as a matrix, which Muon needs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / inputs**0.5)


class Convolution(Layer):
    """A square convolution over (batch, planes, time, bands), with batch normalisation."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__(size * size * inputs, outputs)
        self.shape, self.stride, self.padding = (outputs, size, size, inputs), stride, size // 2
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        y: Tensor = self.norm(functional.conv2d(x, weight, None, self.stride, self.padding))
        return y


class Dense(Layer):
    """The same linear map on each frame of (batch, time, width), with batch normalisation."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(functional.linear(x.flatten(0, 1), self.weight))
        return y.view(x.shape[0], -1, len(self.weight))


class Block(nn.Module):
    """A residual block over time, whose channels are gated by the whole utterance (Hu et al., 2018)."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.context, self.mix = dilation, Dense(3 * width, width), Dense(width, width)
        self.gate = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, width), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        # Stacked frames and one matrix product: on a CPU, that takes half the time of a 1-D convolution.
        reach = 2 * self.dilation
        padded = functional.pad(x, (0, 0, self.dilation, self.dilation))
        y = self.mix(self.context(torch.cat([padded[:, :-reach], x, padded[:, reach:]], 2)).relu())
        out: Tensor = x + y * self.gate(y.mean(1))[:, None]
        return out.relu_()


class AttentivePooling(nn.Module):
    """The weighted mean and deviation over time (Okabe et al., 2018), with a weight for each of 8 heads."""

    def __init__(self, width: int, heads: int = 8) -> None:
        super().__init__()
        self.attention = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, heads))
        self.heads = heads

    def forward(self, x: Tensor, mean: Callable[[Tensor], Tensor]) -> Tensor:
        """(batch, time, width) -> (batch, spans, 2 width), where `mean` averages the time in each span."""
        weights = self.attention(x).float().softmax(1)[..., None]
        x = x.float().unflatten(2, (self.heads, -1))
        weighted, whole = weights * x, mean(weights) + 1e-30
        centre = mean(weighted) / whole
        deviation = (mean(weighted * x) / whole - centre * centre).clamp(min=1e-4).sqrt()
        return torch.cat([centre.flatten(2), deviation.flatten(2)], 2)


class SpeakerNetwork(nn.Module):
    """From log mel bands less their means (batch, frames, bands) to embeddings (batch, dimensions)."""

    def __init__(self, bands: int, settings: NetworkSettings) -> None:
        super().__init__()
        width, channels = settings.width, 1
        self.strides, self.residuals = nn.ModuleList(), nn.ModuleList()
        for planes in settings.planes:
            first = channels == 1  # it also halves the frame rate
            size, stride = (5, (2, 2)) if first else (3, (1, 2))
            self.strides.append(Convolution(channels, planes, size, stride))
            self.residuals.append(Convolution(planes, planes, 3))
            channels, bands = planes, (bands + 1) // 2
        self.merge = Dense(channels * bands, width)
        self.blocks = nn.ModuleList(Block(width, 1 + index % 3) for index in range(settings.blocks))
        self.widen = Dense(width, 3 * width)
        self.pooling = AttentivePooling(3 * width)
        self.embedding = nn.Sequential(
            nn.BatchNorm1d(6 * width),
            nn.Linear(6 * width, settings.dimensions, bias=False),
            nn.BatchNorm1d(settings.dimensions, affine=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.embed(self.encode(features), _mean_of_all)

    def encode(self, features: Tensor) -> Tensor:
        """(batch, frames, bands) -> (batch, frames / 2, 3 width)."""
        x = features[..., None].permute(0, 3, 1, 2)  # channels last, in which a CPU convolves fastest
        for stride, residual in zip(self.strides, self.residuals, strict=True):
            x = stride(x).relu_()
            x = (x + residual(x)).relu_()
        x = self.merge(x.permute(0, 2, 3, 1).flatten(2)).relu()
        for block in self.blocks:
            x = block(x)
        encoded: Tensor = self.widen(x).relu()
        return encoded

    def embed(self, encoded: Tensor, mean: Callable[[Tensor], Tensor]) -> Tensor:
        """(batch x spans, dimensions)."""
        embeddings: Tensor = self.embedding(self.pooling(encoded, mean).flatten(0, 1))
        return embeddings


class WithTrack(nn.Module):
    """One recording's embedding, and its track: the embedding of the 0.8 s around every 0.2 s."""

    def __init__(self, network: SpeakerNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.network.encode(features)
        return self.network.embed(encoded, _mean_of_all), self.network.embed(encoded, _running_mean)


def _mean_of_all(x: Tensor) -> Tensor:
    return x.mean(1, keepdim=True)


def _running_mean(x: Tensor) -> Tensor:
    """(1, time, heads, width) -> (1, spans, heads, width)."""
    times = torch.arange(x.shape[1])
    inside = (times[::_TRACK_HOP, None] + (_TRACK_HOP - 1) / 2 - times).abs() < _TRACK_SPAN / 2
    return torch.unflatten(inside.float() @ x.flatten(2) / _TRACK_SPAN, 2, (x.shape[2], x.shape[3]))
