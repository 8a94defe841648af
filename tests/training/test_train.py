import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest
import soxr

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.cache import Cache
from voxkernel.corpus.corpora import read_corpus
from voxkernel.errors import BadList, BadRecipe, CorpusTooSmall, UnsupportedRate
from voxkernel.scoring.metrics import eer
from voxkernel.training import examples
from voxkernel.training.schema import Split
from voxkernel.training.split import assign_roles

CLASSIC = [name for name in voxkernel.recipe_names() if name not in ("embedded", "neural", "passphrase")]


def error_rate(model, lists):
    scored = voxkernel.score(*lists, model=model)
    return eer(scored.scores, scored.trials.labels)


@pytest.mark.parametrize("name", CLASSIC)
def test_every_recipe_trains_scores_enrols_and_verifies(name, corpus, tmp_path):
    recipe = voxkernel.load_recipe(name)
    voxkernel.train(replace(recipe, calibration=replace(recipe.calibration, groups=9)), corpus).save(
        tmp_path / "model.vox"
    )
    with voxkernel.Service(tmp_path / "store.db", tmp_path / "model.vox") as service:
        service.enroll("john", [corpus / "john100/1.wav", corpus / "john100/2.wav"], force=True)
        own, other = (
            service.verify("john", corpus / f"{who}/3.wav", far=0.2) for who in ("john100", "cori112")
        )
    assert np.isfinite([own.score, other.score]).all()
    assert own.score > other.score


def test_training_repeats_on_any_cores_and_a_rerun_decodes_nothing(tiny, corpus, tmp_path, monkeypatch):
    tiny["copies"] = [{"channel": "room"}]
    first = voxkernel.train(tiny, corpus, jobs=1, cache=tmp_path / "a")
    assert voxkernel.train(tiny, corpus, jobs=2, cache=tmp_path / "b").digest == first.digest
    assert voxkernel.train(tiny, corpus, seed=1, cache=tmp_path / "b").digest != first.digest
    monkeypatch.delattr(examples, "speech_pieces")
    assert voxkernel.train(tiny, corpus, jobs=1, cache=tmp_path / "a").to_bytes() == first.to_bytes()


def test_a_pruned_cache_is_filled_again(tiny, corpus, tmp_path):
    first = voxkernel.train(tiny, corpus, cache=tmp_path)
    (tmp_path / "mine.txt").write_text("not the cache's")
    Cache.open(tmp_path).prune(100_000)
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("*/*/*")) <= 100_000
    assert (tmp_path / "mine.txt").exists()
    assert voxkernel.train(tiny, corpus, cache=tmp_path).digest == first.digest


def test_unusable_files_are_skipped_and_listed(tiny, corpus, tmp_path, write_wav, caplog):
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    write_wav(copy / "john80/silent.wav", np.zeros(32000))
    (copy / "cori80/page.wav").write_text("<html>")
    assert voxkernel.train(tiny, copy).about["skipped"] == 2
    assert "silent.wav: no speech" in caplog.text
    assert "page.wav: unreadable" in caplog.text


def test_a_corpus_of_calls_gives_a_model_that_hears_everything(corpus, lists, tmp_path, write_wav, caplog):
    for path in corpus.glob("*/*.wav"):
        write_wav(
            tmp_path / path.relative_to(corpus), soxr.resample(read_audio(path).samples, 16000, 8000), 8000
        )
    model = voxkernel.train("glds-svm", tmp_path)
    assert "wideband: left out" in caplog.text
    assert error_rate(model, lists) < 0.4  # these speakers differ by speed, which group NAP plays down


def test_a_rate_beyond_the_calibration_data_is_refused(tiny, corpus):
    model = voxkernel.train(tiny, corpus)
    smallest, files = model.system().smallest_far, (corpus / "john80/1.wav", corpus / "john80/2.wav")
    assert voxkernel.compare(*files, model=model, far=smallest).far == smallest
    with pytest.raises(UnsupportedRate, match=f"supports is {smallest:g}"):
        voxkernel.compare(*files, model=model, far=smallest / 2)


def test_roles_share_no_speaker(corpus):
    utterances = read_corpus(corpus)
    roles = assign_roles(utterances, None, None, Split(cohort=0.2), 0)
    speakers = [{one.speaker for one in role} for role in vars(roles).values()]
    assert sum(map(len, speakers)) == len(set.union(*speakers)) == 15
    assert vars(assign_roles(utterances[::-1], None, None, Split(cohort=0.2), 0)) == vars(roles)
    given = assign_roles(utterances, utterances[:9], utterances[6:15], Split(), 0)
    assert (len(given.background), len(given.cohort), len(given.dev)) == (30, 6, 9)
    with pytest.raises(BadList, match="same speakers"):
        assign_roles(utterances, None, utterances, Split(), 0)
    with pytest.raises(CorpusTooSmall, match="has 2 speakers"):
        assign_roles(utterances[:6], None, None, Split(), 0)


def test_an_svm_never_has_its_cohort_as_impostors(tiny, corpus):
    tiny["parts"]["only"]["verifier"]["kind"] = "svm"
    with pytest.raises(BadRecipe, match=r"split\.cohort"):
        voxkernel.train(tiny, corpus)


@voxkernel.stored("test-spread")
@dataclass(frozen=True)
class Spread:
    power: float = 1.0

    def train(self, data):
        return self

    def embed(self, frames):
        return np.corrcoef(frames.T).ravel() * self.power


@voxkernel.stored("test-squared")
@dataclass(frozen=True)
class Squared:
    def fit(self, background):
        return self

    def __call__(self, a, b):
        return (1 + a @ b.T) ** 2


def test_a_users_own_embedder_and_kernel_plug_in(tiny, corpus, lists, tmp_path):
    tiny["split"] = {"cohort": 0.2}
    tiny["parts"]["only"]["verifier"] |= {
        "kind": "svm",
        "embedder": {"kind": "test-spread", "power": 2},
        "kernel": Squared(),
    }
    voxkernel.train(tiny, corpus).save(tmp_path / "model.vox")
    assert error_rate(tmp_path / "model.vox", lists) < 0.35


def test_the_neural_recipe_makes_one_self_contained_file(corpus, lists, tmp_path, write_network):
    network = write_network(tmp_path / "network.onnx")
    with pytest.raises(BadRecipe, match="--preset"):
        voxkernel.train("neural", corpus, onnx=network)
    voxkernel.train("neural", corpus, onnx=network, preset="3d-speaker").save(tmp_path / "model.vox")
    network.unlink()
    assert error_rate(tmp_path / "model.vox", lists) < 0.3


def test_plda_is_centred_on_a_domain_of_unlabelled_audio(tiny, corpus, tmp_path, write_wav):
    tiny["parts"]["only"]["verifier"] |= {"kind": "plda", "projection": {"kind": "nap", "rank": 0}}
    for number, path in enumerate(sorted(corpus.glob("*/*"))[::2]):
        write_wav(tmp_path / f"{number}.wav", np.tanh(30 * read_audio(path).samples) / 2)

    def offset(**options):
        extractor = voxkernel.train(tiny, corpus, progress=False, **options).system().extractor
        return np.linalg.norm(np.mean([extractor.vector(path) for path in tmp_path.iterdir()], axis=0))

    assert offset(domain=tmp_path) < offset() / 2
