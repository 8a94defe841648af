"""Synthesise the clips in src/voxkernel/examples with Piper.

Piper is no dependency of voxkernel; run this in an environment of its own:

    pip install piper-tts huggingface_hub av
    python -m tools.make_examples

Piper draws its own noise, so each run gives slightly different takes.
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

EXAMPLES = Path(__file__).resolve().parents[1] / "src/voxkernel/examples"
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
}
SENTENCES = {
    "ljspeech": [
        "The ferry leaves the harbour at seven, so please have your tickets ready before you reach the gate.",
        "She measured the flour, warmed a jug of milk, and left the dough to rise beside the kitchen window.",
        "A thick fog covered the valley all morning, and the church tower vanished until shortly after noon.",
        "Bring the yellow folder to the meeting on Thursday, along with both copies of the signed agreement.",
        "We watched the children chase a paper kite across the beach while the tide crept slowly toward us.",
    ],
    "john": [
        "My neighbour repairs old bicycles in his garage, and usually gives them away to anyone who asks.",
        "The library will close early this evening because the heating has failed on the second floor again.",
        "If you follow the river path for about a mile, you should find a wooden bridge just past the mill.",
        "Five boxes of oranges arrived on Monday, although nobody in the shop remembers having ordered them.",
        "He checked the weather, packed a flask of strong coffee, and set off for the hills before sunrise.",
    ],
    "cori": [
        "The orchestra rehearsed the final movement twice, then everyone hurried outside "
        "to enjoy the sunshine.",
        "Please water the tomatoes every other day, and shut the greenhouse door "
        "whenever the nights turn cold.",
        "Our train was delayed just outside the junction, which gave me "
        "enough time to finish the whole puzzle.",
        "A young fox has been visiting the garden at dusk, searching for fallen apples underneath the hedge.",
        "They painted the front room a shade of pale blue, and moved the big mirror "
        "to the top of the stairs.",
    ],
}
WORDS = ["water", "music", "window", "coffee"]
TAKES = [(1.15, "."), (1.3, "."), (1.05, "!"), (1.22, "!"), (1.38, ".")]  # slowness, and the closing mark
SENTENCE_SECONDS = 6.0
MARGIN_SECONDS = 0.2


def load_voice(stem: str) -> PiperVoice:
    model, config = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in (".onnx", ".onnx.json"))
    return PiperVoice.load(model, config)


def say(voice: PiperVoice, text: str, slowness: float) -> np.ndarray:
    chunks = voice.synthesize(text, SynthesisConfig(length_scale=slowness))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return np.pad(0.5 * samples, round(MARGIN_SECONDS * voice.config.sample_rate))


def say_sentence(voice: PiperVoice, text: str) -> np.ndarray:
    """Said again, faster or slower, until it is within a second of the wanted length."""
    slowness = 1.0
    while True:
        samples = say(voice, text, slowness)
        seconds = len(samples) / voice.config.sample_rate
        if abs(seconds - SENTENCE_SECONDS) < 0.95:
            return samples
        slowness *= SENTENCE_SECONDS / seconds


def save(path: Path, samples: np.ndarray, rate: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="flt", layout="mono")
    frame.sample_rate = rate
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libopus", rate=48_000, layout="mono", bit_rate=32_000)
        container.mux(stream.encode(frame) + stream.encode(None))


def main() -> None:
    for name, stem in VOICES.items():
        voice = load_voice(stem)
        rate = voice.config.sample_rate
        for number, text in enumerate(SENTENCES[name], 1):
            save(EXAMPLES / f"{name}-{number}.opus", say_sentence(voice, text), rate)
        for word in WORDS:
            for number, (slowness, mark) in enumerate(TAKES, 1):
                samples = say(voice, word.capitalize() + mark, slowness)
                save(EXAMPLES / "words" / name / word / f"{number}.opus", samples, rate)


if __name__ == "__main__":
    main()
