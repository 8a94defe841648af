"""Train a small model that never meets some conditions and one corpus, to see if its rate holds on them.

    python -m tools.train_blind_model TRAIN DEV NOISE MODEL

Crude upsampling, music, clipping, software's effects, MP3 and AAC are kept out of every simulation, and
speechocean762, which has the only children and learners, out of both lists. Measure the result with
`tools.measure_accuracy`.
"""

import sys
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path

import voxkernel
from voxkernel.corpus.corpora import read_corpus
from voxkernel.training.augmentation import conditions
from voxkernel.training.network.settings import NetworkSettings
from voxkernel.training.recipes import recipe_text
from voxkernel.training.split import by_speaker

BLIND = conditions.Augmentation(interpolation=0, music=0, clipping=0, processing=0, formats=("opus",))
STEPS, FILES_PER_SPEAKER = 600, 4


def main(train, dev, noise, output):
    train, dev = ([one for one in read_corpus(x) if one.corpus != "speechocean762"] for x in (train, dev))
    conditions.CHANNELS.update(
        any=BLIND, processed=BLIND, phone=replace(conditions.CHANNELS["phone"], clipping=0, compression=0)
    )
    with tempfile.TemporaryDirectory() as scratch:  # a cache of its own, since "any" means less here
        network = Path(scratch, "network.onnx")
        settings = NetworkSettings(steps=STEPS, augmentation=BLIND)
        voxkernel.train_network(train, network, noise=noise, settings=settings, jobs=1)
        recipe = tomllib.loads(recipe_text("embedded")) | {"groups": 400, "calibration": {"groups": 250}}
        recipe["parts"]["network"]["verifier"]["embedder"]["network"] = str(network)
        sample = [one for own in by_speaker(train).values() for one in own[:FILES_PER_SPEAKER]]
        voxkernel.train(recipe, sample, dev=dev, cache=scratch, jobs=1).save(output)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
