"""A track describes the voice in every 0.2 s of speech, so that it can be cut where the talker changes.

Each row joins the embedded network's running embedding to the shape of the spectrum. The shape would mislead
between recordings; within one, it tells people and their seats apart.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from voxkernel.arrays import Floats
from voxkernel.embedders.onnx import PRESETS
from voxkernel.embedders.projection import unit_length
from voxkernel.frontend.pipeline import levelling_gain
from voxkernel.frontend.speech import Speech
from voxkernel.system.talkers import embedded_network

ROW_FRAMES = 20  # the step of the network's track
_WINDOW_ROWS = 20  # heard by the network at once: it gates on all that it hears
_TELEPHONE_BANDS = slice(6, 50)  # 250 to 3400 Hz


def describe(speech: Speech, *, narrowband: bool) -> Floats:
    """(rows, D), for the speech frames without the pauses. The level changes nothing."""
    samples = speech.samples(PRESETS["voxkernel"].rate)
    frontend = replace(PRESETS["voxkernel"], scale=min(max(levelling_gain(samples), 1), 2**31))
    frames = frontend.static(samples)[np.flatnonzero(speech.mask)]
    count = -(-len(frames) // ROW_FRAMES)
    frames = np.pad(frames, ((0, count * ROW_FRAMES - len(frames)), (0, 0)), "symmetric")
    windows = max(round(count / _WINDOW_ROWS), 1)
    edges = (count * at // windows * ROW_FRAMES for at in range(windows + 1))
    tracks = [embedded_network().embed_with_track(frames[start:stop])[1] for start, stop in pairwise(edges)]
    spectra = frames.reshape(count, ROW_FRAMES, -1).mean(axis=1)[:, _TELEPHONE_BANDS if narrowband else ...]
    running = unit_length(np.concatenate([track for track in tracks if track is not None]))
    return np.hstack([running, spectra - spectra.mean(axis=1, keepdims=True)])
