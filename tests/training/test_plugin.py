"""The manual's waveform plug-in, found by its entry point."""

import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import voxkernel
from voxkernel import archive
from voxkernel.audio.decode import read_audio
from voxkernel.errors import BadArchive, BadRecipe

MANUAL = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
MODULE, PROJECT, RECIPE = re.findall(
    r"```(?:python|toml)\n(.*?)```", MANUAL.partition("### A plug-in that takes the waveform")[2], re.DOTALL
)[:3]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """As pip leaves it, and not yet imported."""
    (tmp_path / "spectra.py").write_text(MODULE)
    (info := tmp_path / "spectra-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: spectra\nVersion: 1.0\n")
    [(group, points)] = tomllib.loads(PROJECT)["project"]["entry-points"].items()
    (info / "entry_points.txt").write_text(f"[{group}]\nspectra = {points['spectra']}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(archive._classes, "mean-spectrum", raising=False)
    yield tmp_path / "spectra.py"
    sys.modules.pop("spectra", None)


def test_it_is_given_the_samples_in_training_and_afterwards(installed, corpus, monkeypatch):
    recipe = voxkernel.load_recipe(
        tomllib.loads(RECIPE) | {"calibration": {"groups": 3, "channels": ["clean"]}}
    )
    plugin, given = sys.modules["spectra"].MeanSpectrum, []
    embed = plugin.embed
    monkeypatch.setattr(plugin, "embed", lambda self, samples: given.append(samples) or embed(self, samples))
    model = voxkernel.Model.from_bytes(
        voxkernel.train(recipe, corpus, progress=False).to_bytes(), source="test"
    )
    files = {read_audio(path).samples.tobytes() for path in corpus.glob("*/*")}
    assert len(files & {samples.tobytes() for samples in given}) > len(files) / 2
    model.system().observe(path := corpus / "john100/1.wav")
    np.testing.assert_array_equal(given[-1], read_audio(path).samples)


def test_a_plug_in_that_cannot_be_imported_is_named(installed):
    installed.write_text("import a_missing_library")
    with pytest.raises(BadArchive, match=r"'spectra'.*a_missing_library"):
        voxkernel.load_recipe(tomllib.loads(RECIPE))


def test_the_packages_own_parts_refuse_the_waveform():
    with pytest.raises(BadRecipe, match="only a plug-in"):
        voxkernel.load_recipe({"parts": {"main": {"frontend": {"kind": "waveform"}, "verifier": "gmm-ubm"}}})
