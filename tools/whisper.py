"""The lower layers of Whisper's encoder (Radford et al. 2022), for clips of any length up to 30 s."""

import librosa
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

_PREFIX = "model.encoder."
_HEAD = 64


class Encoder:
    def __init__(self, repository, layers):
        weights = load_file(hf_hub_download(repository, "model.safetensors"))
        self._weights = {name.removeprefix(_PREFIX): array for name, array in weights.items()}
        self._layers = layers
        self._filters = torch.from_numpy(librosa.filters.mel(sr=16000, n_fft=400, n_mels=80))

    @torch.no_grad()
    def __call__(self, samples):
        """A vector for each 20 ms of samples at 16 kHz."""
        spectra = torch.stft(
            torch.from_numpy(samples), 400, 160, 400, torch.hann_window(400), return_complex=True
        )
        bands = (self._filters @ spectra.abs() ** 2).clamp(min=1e-10).log10()
        hidden = (bands.clamp(min=bands.max() - 8) + 4) / 4
        for name, stride in ("conv1", 1), ("conv2", 2):
            hidden = functional.gelu(functional.conv1d(hidden, *self._of(name), stride, 1))
        hidden = hidden.T + self._weights["embed_positions.weight"][: hidden.shape[1]]
        for layer in range(self._layers):
            hidden = self._block(f"layers.{layer}.", hidden)
        return functional.layer_norm(hidden, hidden.shape[1:])

    def _block(self, prefix, hidden):
        def linear(name, values):
            return functional.linear(values, *self._of(prefix + name))

        def normal(name, values):
            return functional.layer_norm(values, values.shape[1:], *self._of(prefix + name))

        inputs = normal("self_attn_layer_norm", hidden)
        heads = (linear(f"self_attn.{x}_proj", inputs).unflatten(1, (-1, _HEAD)) for x in "qkv")
        attended = functional.scaled_dot_product_attention(*(x.transpose(0, 1)[None] for x in heads))
        hidden = hidden + linear("self_attn.out_proj", attended[0].transpose(0, 1).flatten(1))
        return hidden + linear("fc2", functional.gelu(linear("fc1", normal("final_layer_norm", hidden))))

    def _of(self, name):
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")
