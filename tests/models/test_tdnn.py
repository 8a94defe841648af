import numpy as np
from numpy.testing import assert_allclose

from voxkernel.models.tdnn import Layer, pool, receptive_field, train_layers

SHAPES = [(5, 2, 6), (3, 2, 5), (1, 1, 7)]


def random_layers(rng):
    inputs = [4, *(units for *_, units in SHAPES)]
    return [
        Layer(context, stride, rng.normal(size=(context * features, units)), np.zeros(units))
        for (context, stride, units), features in zip(SHAPES, inputs, strict=False)
    ]


def test_a_layer_is_a_strided_convolution(rng):
    layer, batch = random_layers(rng)[0], rng.normal(size=(12, 2, 4))
    expected = [[batch[t : t + 5, b].ravel() @ layer.weights for b in range(2)] for t in range(0, 8, 2)]
    assert_allclose(layer(batch), np.maximum(expected, 0), atol=1e-9)


def test_the_receptive_field_is_the_fewest_frames_with_one_output(rng):
    layers = random_layers(rng)
    assert receptive_field(layers) == 9
    assert len(layers[1](layers[0](np.ones((9, 1, 4))))) == 1


def test_trained_layers_tell_apart_speakers_who_differ_only_in_their_dynamics(rng):
    speakers = np.arange(16) % 2

    def draw():
        noise = rng.normal(size=(61, 16, 4))
        return (noise[1:] + (2 * speakers[:, None] - 1) * noise[:-1]).astype(np.float32), speakers

    batch = draw()[0]
    for layer in train_layers(SHAPES, draw, 2, 200, seed=0):
        batch = layer(batch)
    pooled = pool(batch)
    distances = np.linalg.norm(pooled[:, None] - pooled, axis=2)
    same = speakers[:, None] == speakers
    assert distances[same].mean() < distances[~same].mean() / 2
