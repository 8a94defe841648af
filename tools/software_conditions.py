"""Put everybody of a list through one of FFmpeg's filters or codecs.

    python -m tools.software_conditions FILE SOURCE OUT [NAME...]

FILE is the Python file that writes the other conditions: it has `ffmpeg(samples, *options)` and
`write(source, out, conditions)`.
"""

import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np


def filtered(text):
    return "wav", "-af", text, "-ar", "16000", "-c:a", "pcm_f32le"


# The container, then FFmpeg's options.
OPTIONS = {
    "afftdn": filtered("afftdn=nr=40:nf=-25"),
    "gate": filtered("agate=threshold=0.05:ratio=20:range=0:release=20"),
    "compand": filtered("dynaudnorm=f=10:g=3:m=100"),
    "flanger": filtered("flanger"),
    "tremolo": filtered("tremolo=f=8:d=0.8"),
    "pitch-up": filtered("asetrate=20000,aresample=16000,atempo=0.8"),
    "mp3-8k": ("mp3", "-b:a", "8k"),
    "mp2": ("wav", "-c:a", "mp2", "-b:a", "16k"),
    "speex": ("ogg", "-ar", "8000", "-c:a", "libspeex", "-q:a", "1"),
    "g726": ("wav", "-ar", "8000", "-c:a", "g726", "-b:a", "16k"),
    "vorbis": ("ogg", "-c:a", "libvorbis", "-q:a", "-1"),
    "wma": ("asf", "-c:a", "wmav2", "-b:a", "24k"),
}


def main(file, source, out, *names):
    given = runpy.run_path(file)

    def change(container, *options, samples):
        return np.pad(given["ffmpeg"](samples, *options, container=container), (0, 16_000))

    changes = {name: partial(change, *OPTIONS[name]) for name in names or OPTIONS}
    given["write"](Path(source), Path(out), {x: lambda y, _, f=f: f(samples=y) for x, f in changes.items()})


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
