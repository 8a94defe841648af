"""Write a small model, store and export as this release saves them, and the scores that they give.

python -m tools.make_release_sample tests/released/VERSION

All comes from the synthetic example clips. The model has a part of every built-in kind, so the
sample holds each of their formats. Never make an existing sample again: later releases must open it as it is.
"""

import json
import sys
import tempfile
import tomllib
from pathlib import Path

import soxr

import voxkernel
from tools import voices
from voxkernel.audio.decode import read_audio
from voxkernel.service.demo import EXAMPLES
from voxkernel.training.network.layers import SpeakerNetwork
from voxkernel.training.network.settings import NetworkSettings
from voxkernel.training.network.trainer import export
from voxkernel.training.recipes import recipe_text

UBM = {"components": 2}
NAP = {"kind": "nap", "rank": 2}
FEW = {"impostors": 10}
GLDS = {"kind": "glds", "order": 2}
RBF = {"kind": "rbf"}


def cosine(embedder, projection=NAP):
    return {"kind": "cosine", "embedder": embedder, "projection": projection}


VERIFIERS = {
    "glds": {"kind": "svm", "embedder": GLDS, "projection": NAP, **FEW},
    "supervector": {"kind": "svm", "embedder": {"kind": "supervector", "ubm": UBM}, "kernel": RBF, **FEW},
    "fisher": cosine({"kind": "fisher", "ubm": UBM}, {"kind": "whitening", "dimensions": 8}),
    "covariance": cosine({"kind": "covariance", "features": [8]}),
    "tdnn": cosine({"kind": "tdnn", "features": [8], "width": 8, "units": 8, "steps": 5}),
    "residuals": {
        "kind": "compact-cosine",
        "embedder": {"kind": "residuals", "features": [8], "class_features": [4], "classes": 2},
        "projection": {"kind": "soft-nap", "rank": 2},
        "cohort": 10,
        "top": 5,
    },
    "plda": {
        "kind": "plda",
        "embedder": {"kind": "ivector", "rank": 6, "iterations": 1, "ubm": UBM},
        "projection": {"kind": "lda", "dimensions": 4},
    },
    "gmm-ubm": {"kind": "gmm-ubm", "ubm": UBM},
    "gmm-ml": {"kind": "gmm-ml", "components": 2},
    "frame-svm": {"kind": "frame-svm", "codes": 8, "impostor_codes": 16},
    "score-space": {"kind": "score-space", "ubm": UBM, "nap_rank": 2, **FEW},
}


def write_corpus(folder, pattern, place):
    """Each voice at three speeds, as three speakers."""
    for source in sorted(EXAMPLES.glob(pattern)):
        for speed in (86, 100, 116):
            voice, *rest = place(source)
            path = Path(folder, f"{voice}{speed}", *rest).with_suffix(".wav")
            voices.write(path, soxr.resample(read_audio(source).samples, 160 * speed, 16_000))
    return folder


def train(scratch):
    parts = {name: {"verifier": x, "frontend": {"cepstra": 11, "deltas": 0}} for name, x in VERIFIERS.items()}
    tiny = SpeakerNetwork(72, NetworkSettings(planes=(2, 4), width=8, blocks=1, dimensions=8))
    (scratch / "network.onnx").write_bytes(export(tiny.eval()))  # the pass-phrases borrow it
    network = cosine({"kind": "onnx", "network": str(scratch / "network.onnx")})
    parts["network"] = {"verifier": network, "frontend": "voxkernel"}
    parts["covariance"]["normalization"] = {"method": "zt", "size": 10}
    recipe = {
        "name": "sample",
        "parts": parts,
        "calibration": {"groups": 9},
    }
    phrases = tomllib.loads(recipe_text("passphrase"))
    phrases["every_part"]["verifier"] |= {"components": 2}
    for view in "voice", "words":
        phrases["every_part"]["verifier"][view]["strangers"] = 10
    speech = write_corpus(scratch / "speech", "*-[1-3].opus", lambda path: path.name.split("-"))
    words = write_corpus(scratch / "words", "words/*/w*/[1-4].opus", lambda path: path.parts[-3:])
    return voxkernel.train(
        phrases, words, model=voxkernel.train(recipe, speech, cache=scratch), cache=scratch
    )


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        train(Path(scratch)).save(folder / "model.vox")
    with voxkernel.Service(folder / "store.db", folder / "model.vox") as service:
        service.enroll("john", [EXAMPLES / f"john-{n}.opus" for n in (1, 2)], force=True, group="home")
        service.adapt("john", EXAMPLES / "john-3.opus", force=True)
        takes = [EXAMPLES / f"words/cori/water/{n}.opus" for n in (1, 2, 3)]
        service.enroll("Zoë", takes, passphrase=True, force=True)
        prompts = {
            word: [(voices.prompts("cori", [word], take), voices.RATE) for take in (1, 2, 3)]
            for word in voices.PROMPTS
        }
        service.enroll("Zoë", prompts=prompts, force=True)
        words = voxkernel.Words(service.store)
        takes = sorted(EXAMPLES.glob("words/john/w*/[12].opus"))  # named, or the store would keep their paths
        words.teach("sam", [(x.parent.name, voxkernel.Clip(x, name=x.name)) for x in takes])
        words.set_sentence("sam", "water", "Water, please.")
        words.set_action("sam", "water", voxkernel.Webhook("http://127.0.0.1/water"))
        trials = [("john", "john-4.opus"), ("john", "cori-4.opus"), ("Zoë", "words/cori/water/4.opus")]
        expected = {
            "verify": [
                [x, y, service.verify(x, EXAMPLES / y, far=0.5, adapt=False, allow_repeats=True).score]
                for x, y in trials
            ],
            "prompts": list(prompts),
            "groups": ["home"],
            "sentence": "Water, please.",
            "compare": service.compare(EXAMPLES / "john-1.opus", EXAMPLES / "john-4.opus", far=0.5).score,
        }
        service.speakers.export(folder / "export.db")
    (folder / "scores.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
