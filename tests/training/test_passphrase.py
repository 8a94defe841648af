import tomllib

import numpy as np
import pytest
import soxr

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.errors import BadList, BadRecipe, CorpusTooSmall
from voxkernel.service.demo import EXAMPLES
from voxkernel.system.model import Model, embedded_model
from voxkernel.training.phrases import _orders, read_phrases
from voxkernel.training.recipes import recipe_text


@pytest.fixture(scope="module")
def phrases(tmp_path_factory, write_wav):
    """SPEAKER/WORD/TAKE.wav: three voices, each at three speeds."""
    folder = tmp_path_factory.mktemp("phrases")
    for source in sorted(EXAMPLES.glob("words/*/w*/[1-4].opus")):
        for speed in (86, 100, 116):
            path = folder / f"{source.parts[-3]}{speed}" / source.parent.name / f"{source.stem}.wav"
            write_wav(path, soxr.resample(read_audio(source).samples, 160 * speed, 16_000))
    return folder


@pytest.fixture(scope="module")
def small():
    recipe = tomllib.loads(recipe_text("passphrase"))
    recipe["every_part"]["verifier"] |= {"components": 4}
    recipe["calibration"]["groups"] = 6
    return recipe


def test_it_trains_from_folders_and_joins_a_model(small, phrases):
    base = embedded_model()
    model = Model.from_bytes(voxkernel.train(small, phrases, model=base).to_bytes(), source="new")
    assert (model.name, list(model.systems)) == (base.name, ["speaker", "passphrase"])
    assert model.digest != base.digest
    assert model.digest_of("speaker") == base.digest_of("speaker")
    system = model.system("passphrase")
    enrolled = system.enroll([system.observe(phrases / f"john100/water/{n}.wav") for n in (1, 2, 3)])
    tests = [
        system.observe(EXAMPLES / f"words/{x}/5.opus") for x in ("john/water", "john/music", "cori/water")
    ]
    own, *others = system.score([enrolled], tests, np.array([[0, 0], [0, 1], [0, 2]]))
    assert own > max(others)


def test_an_unfit_corpus_or_call_is_refused_with_the_remedy(small, phrases, tmp_path):
    files = sorted(phrases.glob("*/*/1.wav"))
    (tmp_path / "plain.csv").write_text("path,speaker\n" + "".join(f"{x},{x.parts[-3]}\n" for x in files))
    with pytest.raises(BadList, match="word"):
        voxkernel.train(small, tmp_path / "plain.csv")
    rows = "".join(f"{x},{x.parts[-3]},{x.parts[-2]}\n" for x in files)
    (tmp_path / "once.csv").write_text("path,speaker,word\n" + rows)
    with pytest.raises(CorpusTooSmall, match="3 times"):
        voxkernel.train(small, tmp_path / "once.csv")
    with pytest.raises(CorpusTooSmall, match="8 speakers"):
        voxkernel.train(small, EXAMPLES / "words")
    with pytest.raises(BadRecipe, match="--dev"):
        voxkernel.train(small, phrases, dev=phrases)


def test_every_key_counts_or_is_refused(small, phrases):
    utterances = read_phrases(phrases)

    def copies(**keys):
        recipe = voxkernel.load_recipe(small | {"copies": [{"channel": "room", **keys}]})
        return sum(one.channel == "room" for _, own in _orders(recipe, utterances) for one in own)

    assert (copies(), copies(count=3), copies(per_speaker=2)) == (72, 216, 18)
    with pytest.raises(BadRecipe, match="normalization"):
        voxkernel.train(small | {"every_part": small["every_part"] | {"normalization": {}}}, phrases)
