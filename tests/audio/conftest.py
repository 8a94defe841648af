import io
from importlib.resources import files

import av
import numpy as np
import pytest

from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample


@pytest.fixture(scope="session")
def voice():
    return read_audio(files("voxkernel") / "examples/john-1.opus").samples[:80_000]


@pytest.fixture(scope="session")
def other_voice():
    return read_audio(files("voxkernel") / "examples/cori-1.opus").samples[:80_000]


def _encode(samples, container="wav", codec="pcm_s16le", *, rate=16_000, layout="mono", video=False):
    """16 kHz samples (n,), copied to every channel of the layout, as a file's bytes."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        pictures = output.add_stream("mpeg4", rate=25, width=32, height=32) if video else None
        sound = output.add_stream(codec, rate=rate, layout=layout)
        values = resample(samples, 16_000, rate).repeat(av.AudioLayout(layout).nb_channels)
        frame = av.AudioFrame.from_ndarray(values[None], format="flt", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        if pictures:
            for number in range(25):
                picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                picture.pts = number
                output.mux(pictures.encode(picture))
            output.mux(pictures.encode(None))
        output.mux(sound.encode(frame) + sound.encode(None))
    return file.getvalue()


@pytest.fixture(scope="session")
def encode():
    return _encode
