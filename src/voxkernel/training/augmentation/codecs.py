"""Speech through a real lossy codec and back."""

import io
from typing import NamedTuple

import av
import numpy as np
import soundfile

from voxkernel.arrays import Samples
from voxkernel.audio.resample import resample


class Codec(NamedTuple):
    encoder: str  # FFmpeg's name
    decoder: str
    bit_rates: tuple[int, ...]  # the usual low ones, per second
    options: tuple[tuple[str, str], ...] = ()  # that make it faster


CODECS = {
    "mu-law": Codec("pcm_mulaw", "pcm_mulaw", (64_000,)),
    "a-law": Codec("pcm_alaw", "pcm_alaw", (64_000,)),
    "mp3": Codec("libmp3lame", "mp3float", (16_000, 16_000, 24_000, 32_000)),
    "mp2": Codec("mp2", "mp2float", (32_000,)),
    "aac": Codec("aac", "aac", (12_000, 16_000, 24_000, 32_000), (("aac_coder", "fast"),)),
    "opus": Codec(
        "libopus", "libopus", (6_000, 8_000, 12_000, 16_000, 24_000), (("compression_level", "2"),)
    ),
}
_FLUSH_S = 0.2  # of silence after the speech, to push it through the codec's buffers


def gsm(samples: Samples) -> Samples:
    """GSM 06.10, the full-rate mobile codec, for samples at 8 kHz."""
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), 8000, format="WAV", subtype="GSM610")
    file.seek(0)
    decoded: Samples = soundfile.read(file, frames=len(samples), dtype="float32")[0]
    return decoded


def transcode(samples: Samples, rate: int, name: str, bit_rate: int) -> Samples:
    """The samples, encoded with one of CODECS and decoded again, at the same rate and length."""
    codec = CODECS[name]
    encoder, decoder = av.CodecContext.create(codec.encoder, "w"), av.CodecContext.create(codec.decoder, "r")
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    encoder.sample_rate = decoder.sample_rate = rate
    encoder.layout = decoder.layout = "mono"
    encoder.format, encoder.bit_rate = (encoder.codec.audio_formats or [])[0], bit_rate
    encoder.options = dict(codec.options)
    encoder.open()
    decoder.extradata = encoder.extradata
    padded = np.pad(samples.clip(-1, 1), (0, int(_FLUSH_S * rate))).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(padded[None], format="flt", layout="mono")
    frame.sample_rate = rate
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    frames = [decoded for packet in packets for decoded in decoder.decode(packet)]
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    scale = 32768 if decoded.dtype == np.int16 else 1
    restored = resample(np.asarray(decoded / scale, np.float32), frames[0].sample_rate, rate)
    return restored[: len(samples)]
