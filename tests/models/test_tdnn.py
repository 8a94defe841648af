from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from voxkernel.models.tdnn import forward, receptive_field
from voxkernel.models.tdnn_training import Classifier, Trainer

SHAPES = [(5, 2, 6), (3, 2, 5), (1, 1, 7)]


def test_a_layer_is_a_strided_convolution(rng):
    layer = Classifier.random(4, SHAPES, 3, rng).layers[0]
    batch = rng.normal(size=(12, 2, 4))
    expected = [[batch[t : t + 5, b].ravel() @ layer.weights for b in range(2)] for t in range(0, 8, 2)]
    assert_allclose(layer(batch), np.maximum(expected, 0), atol=1e-9)


def test_the_receptive_field_is_the_fewest_frames_with_one_output(rng):
    layers = Classifier.random(4, SHAPES, 3, rng).layers
    assert receptive_field(layers) == 9
    assert len(layers[1](layers[0](np.ones((9, 1, 4))))) == 1


def test_frozen_layers_repeat_the_training_pass(rng):
    batch = rng.normal(2, 3, size=(30, 4, 4))
    for one in forward(Classifier.random(4, SHAPES, 3, rng).layers, batch):
        batch = one.frozen()(batch)
        assert_allclose(batch, one.output, atol=1e-4)


def test_gradients_match_finite_differences(rng):
    single = Classifier.random(4, SHAPES, 3, rng)
    layers = [
        replace(x, weights=x.weights.astype(float), bias=x.bias + np.float64(0.1)) for x in single.layers
    ]
    classifier = Classifier(layers, single.bottleneck.astype(float), single.centres.astype(float))
    batch, speakers = rng.normal(size=(24, 6, 4)), np.arange(6) % 3

    def loss():
        return classifier.loss(batch, speakers, 0.1, np.random.default_rng(1))

    for array, gradient in zip(classifier.parameters, loss()[1], strict=True):
        step = 1e-7 * rng.normal(size=array.shape)
        before = loss()[0]
        array += step
        assert loss()[0] - before == pytest.approx(np.sum(gradient * step), rel=1e-3)


def test_training_learns_speakers_who_differ_only_in_their_dynamics(rng):
    trainer, speakers = Trainer(Classifier.random(4, SHAPES, 2, rng), 200, rng), np.arange(16) % 2
    losses = []
    for _ in range(200):
        noise = rng.normal(size=(61, 16, 4))
        batch = noise[1:] + (2 * speakers[:, None] - 1) * noise[:-1]
        losses.append(trainer.step(batch.astype(np.float32), speakers))
    assert np.mean(losses[-20:]) < 0.1 < np.mean(losses[:5])
