import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from voxkernel import archive
from voxkernel.errors import BadArchive, BadRequest
from voxkernel.outputs import atomic_path, check_writable


@archive.stored("test-box")
@dataclass(frozen=True, eq=False)
class Box:
    content: object


leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(),
    arrays.arrays(st.sampled_from(["f2", "f4", "f8", "i8", "u1", "?"]), arrays.array_shapes(min_side=0)),
)
trees = st.recursive(
    leaves, lambda inner: st.tuples(inner, inner) | st.dictionaries(st.text(), inner, max_size=3)
)
PACKED = archive.pack(Box({"weights": np.arange(50.0), "name": "x"}))


@given(trees)
def test_a_value_comes_back_as_it_was(tree):
    data = archive.pack(Box(tree))
    restored = archive.unpack(data, Box, source="box")
    np.testing.assert_equal(restored.content, tree)
    assert archive.pack(restored) == data


@given(st.integers(0, len(PACKED) - 1))
def test_a_truncated_file_is_refused_by_name(length):
    with pytest.raises(BadArchive, match=r"^box\.vox: "):
        archive.unpack(PACKED[:length], Box, source="box.vox")


def test_a_changed_number_is_noticed():
    with pytest.raises(BadArchive, match="damaged"):
        archive.unpack(PACKED[:-1] + b"\x01", Box, source="box")


@pytest.mark.parametrize("change", [(b'"F64"', b'"I64"'), (b"[50]", b"[5,10]")])
def test_a_changed_type_or_shape_is_noticed(change):
    length = int.from_bytes(PACKED[:8], "little")
    header = PACKED[8 : 8 + length].replace(*change)
    assert json.loads(header) != json.loads(PACKED[8 : 8 + length])
    with pytest.raises(BadArchive, match="damaged"):
        archive.unpack(len(header).to_bytes(8, "little") + header + PACKED[8 + length :], Box, source="box")


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", archive.FORMAT_VERSION + 1)
        data = archive.pack(Box(1))
    with pytest.raises(BadArchive, match="newer voxkernel"):
        archive.unpack(data, Box, source="box")


def test_a_missing_plug_in_is_named(monkeypatch):
    monkeypatch.delitem(archive._classes, "test-box")
    with pytest.raises(BadArchive, match=r"'test-box'.*plug-in"):
        archive.unpack(PACKED, Box, source="box")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "scores.txt"
    path.write_text("old")
    with pytest.raises(RuntimeError), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_not_an_output(tmp_path):
    (tmp_path / "trials.txt").write_text("a b")
    with pytest.raises(BadRequest, match="input too"):
        check_writable(tmp_path / "." / "trials.txt", inputs=[None, tmp_path / "trials.txt"])
