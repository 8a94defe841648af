import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkernel.errors import BadRecipe
from voxkernel.training.recipes import load_recipe, recipe_names, recipe_text


@pytest.mark.parametrize("name", recipe_names())
def test_a_printed_recipe_loads_as_windows_saves_it(name, tmp_path):
    path = tmp_path / f"{name}.toml"
    path.write_text(recipe_text(name), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(path) == load_recipe(name.upper())


def test_the_tokyotech_recipe_has_the_posters_numbers():
    glds, gmm = load_recipe("tokyotech-sre10").parts.values()
    assert glds.frontend == gmm.frontend
    assert (glds.frontend.rate, glds.frontend.features, glds.frontend.loudest_share) == (8000, 48, 0.3)
    assert (gmm.verifier.embedder.ubm.components, gmm.verifier.embedder.ubm.iterations) == (512, 3)
    assert (glds.weights.telephone, gmm.weights.telephone) == (0.9, 0.1)
    for part in (glds, gmm):
        assert (part.verifier.projection.rank, part.verifier.impostors) == (50, 4000)
        assert (part.normalization.method, part.normalization.size, part.normalization.by_sex) == (
            "t",
            250,
            True,
        )
    assert load_recipe("tokyotech-sre10-glds").parts["glds"].verifier == glds.verifier


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("impostors =", "imposters =", r"verifier\.imposters'.*Did you mean 'impostors'"),
        ("components", "compnents", r"ubm\.compnents'.*Did you mean 'components'"),
        ('"supervector"', '"supervektor"', "Did you mean 'supervector'"),
        ('"supervector"', '"rbf"', "unknown kind 'rbf'"),
        ("rank = 25", 'rank = "many"', "rank = 'many'"),
        ("rank = 25", "rank = -1", "rank cannot be negative"),
        ('channel = "room"', 'channel = "cave"', r"copies\[1\]\.channel = 'cave'"),
        ("[calibration]", "[calibration", "TOML.*line"),
    ],
)
def test_a_fault_is_named(old, new, message, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(recipe_text("gmm-svm").replace(old, new))
    with pytest.raises(BadRecipe, match=rf"mine\.toml: .*{message}"):
        load_recipe(path)


def test_an_unknown_name_and_a_needless_network_are_refused():
    with pytest.raises(BadRecipe, match="Did you mean 'gmm-ubm'"):
        load_recipe("gmm_ubm")
    with pytest.raises(BadRecipe, match="no neural part"):
        load_recipe("gmm-ubm", onnx="net.onnx")


def _slots(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from _slots(value)


@given(
    st.sampled_from(["gmm-svm", "neural", "gmm-ml"]),
    st.integers(0, 1000),
    st.sampled_from([0, -1, 1.5, float("nan"), "", "x", True, [], [1], {}, {"kind": []}, [{}]]),
)
def test_any_value_anywhere_loads_or_is_a_named_fault(name, slot, value):
    tables = tomllib.loads(recipe_text(name))
    slots = list(_slots(tables))
    node, key = slots[slot % len(slots)]
    node[key] = value
    try:
        assert load_recipe(tables).parts
    except BadRecipe as error:
        assert str(error)
