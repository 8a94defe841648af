from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from voxkernel.audio.recording import Recording
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import Quality, Speech

PLAIN = FrontEnd(kind="fbank", rate=8000, deltas=0, normalize="none")


@pytest.fixture
def speech(rng):
    """Noise that swells, of which the last 100 frames count as speech."""
    samples = (rng.normal(size=16120) * np.geomspace(1e-4, 0.2, 16120)).astype(np.float32)
    return Speech(Recording(samples, 8000), np.arange(200) >= 100, Quality(1.0, True, 30.0))


def test_the_quietest_share_of_the_speech_is_left_out(speech):
    frames = PLAIN(speech)
    loudest = np.sort(frames[:, -1].argsort()[30:])
    assert_array_equal(replace(PLAIN, quiet_share=0.3)(speech), frames[loudest])


def test_the_floor_follows_each_band_over_the_speech_alone(speech):
    powers = np.exp(PLAIN(speech)[:, :-1])
    floored = replace(PLAIN, band_floor=0.1)(speech)[:, :-1]
    assert_allclose(floored, np.log(powers + 0.1 * powers.mean(axis=0)), atol=1e-4)
