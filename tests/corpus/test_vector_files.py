import pickle

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkernel.corpus.faults import Faults
from voxkernel.corpus.vector_files import read_vectors
from voxkernel.corpus.vector_lists import KeyFinder
from voxkernel.errors import BadList

VECTORS = {"ann-1": np.array([0, 1.5, -2], np.float32), "zoë/2.wav": np.array([3, 4e-7, 5], np.float32)}


def assert_read(source):
    found = read_vectors(source)
    assert list(found) == list(VECTORS)
    np.testing.assert_array_equal(list(found.values()), list(VECTORS.values()))


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("shape", [lambda v: v, lambda v: v[None], lambda v: v.astype(float)])
def test_kaldi_archives_and_their_indexes(tmp_path, text, shape):
    arrays = {key: shape(vector) for key, vector in VECTORS.items()}
    kaldiio.save_ark(str(tmp_path / "x.ark"), arrays, scp=str(tmp_path / "x.scp"), text=text)
    assert_read(tmp_path / "x.ark")
    assert_read([tmp_path / "x.scp", f"ark,s,cs:{tmp_path}/x.ark"])


def test_text_as_kaldi_writes_it_with_a_whole_number_first(tmp_path):
    (tmp_path / "x.txt").write_bytes("\ufeffann-1  [ 0 1.5 -2 ]\r\nzoë/2.wav  [ 3 4e-07 5 ]\r\n\r\n".encode())
    assert_read(tmp_path / "x.txt")


@pytest.mark.parametrize("written", ["exp/xvectors/x.ark", "/another/machine/x.ark"])
def test_an_index_finds_its_archive_from_the_recipes_folder_or_beside_it(tmp_path, written):
    (folder := tmp_path / "exp/xvectors").mkdir(parents=True)
    kaldiio.save_ark(str(folder / "x.ark"), VECTORS, scp=str(scp := folder / "x.scp"))
    scp.write_text(scp.read_text().replace(str(folder / "x.ark"), written))
    assert_read(scp)


def test_numpy_files_by_key_or_as_two_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", **VECTORS)
    np.savez_compressed(tmp_path / "b.npz", embeddings=list(VECTORS.values()), ids=list(VECTORS))
    assert_read(tmp_path / "a.npz")
    assert_read(tmp_path / "b.npz")


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled_and_no_command_is_run(tmp_path):
    mark = tmp_path / "mark"
    (tmp_path / "x.ark").write_bytes(b"a PKL" + pickle.dumps(Touch(mark)))
    (tmp_path / "x.scp").write_text(f"a {tmp_path}/x.ark:2\n")
    (tmp_path / "pipe.scp").write_text(f"a touch {mark} |\n")
    np.savez(tmp_path / "x.npz", a=np.array([Touch(mark)]))
    for name in "x.ark", "x.scp", "pipe.scp", "x.npz":
        with pytest.raises(BadList, match=r"never (loaded|run)"):
            read_vectors(tmp_path / name)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": np.ones((20, 3))}, "not one vector"),
        ({"a": np.ones(3), "b": np.ones(4)}, "4 numbers, and others 3"),
        ({"ids": ["a", "a"], "rows": np.eye(2)}, "two different vectors"),
        ({}, "no vectors"),
    ],
)
def test_what_is_not_a_table_of_vectors_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(BadList, match=cause):
        read_vectors(tmp_path / "x.npz")


def test_an_archive_that_is_cut_short_gives_no_short_vector(tmp_path):
    kaldiio.save_ark(str(path := tmp_path / "x.ark"), {"a": np.ones(8, np.float32)})
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(BadList):
            read_vectors(path)


@given(
    st.sampled_from([b"", b"a \0B", b"a \0BFV \4", b"a \0BCM ", b"a [", b"PK\3\4"]), st.binary(max_size=40)
)
def test_any_bytes_give_vectors_or_a_refusal(tmp_path_factory, start, rest):
    for suffix in "ark", "scp", "npz":
        (path := tmp_path_factory.getbasetemp() / f"any.{suffix}").write_bytes(start + rest)
        try:
            assert all(vector.ndim == 1 for vector in read_vectors(path).values())
        except BadList as error:
            assert path.name in str(error)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("id1/video/00001.wav", "id1-video-00001"),
        ("id1-video-00001", "id1/video/00001.wav"),
        ("..\\test\\19\\19-198-0.flac", "19-198-0"),
        ("ann/my take.wav", "/data/ann/my take.wav"),
        ("my take.wav", "my_take"),
        ("call.sph:a", "call"),
    ],
)
def test_a_name_finds_its_key_as_toolkits_spell_it(name, key):
    assert KeyFinder([key, "bob/00001.wav"], Faults()).find(name) == key


def test_a_name_never_takes_another_recordings_vector():
    assert KeyFinder(["bob/1.wav"], Faults()).find("ann/1.wav") is None
    assert KeyFinder(["ann/1.wav", "bob/1.wav"], Faults()).find("1.wav") is None
    with pytest.raises(BadList, match="both fit the key '1'"), Faults() as faults:
        finder = KeyFinder(["1"], faults)
        finder.key("ann/1.wav", "list", 1), finder.key("bob/1.wav", "list", 2)
