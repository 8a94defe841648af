import numpy as np
import pytest

from voxkernel.errors import VoxkernelError
from voxkernel.training.setup.sources import CORPUS

CONTENT = np.random.default_rng(0).bytes(300_000)


@pytest.fixture
def download(host):
    return host.offer(CORPUS, CONTENT)


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("ranges", [True, False])
def test_cut_connections_are_taken_up_where_they_stopped(host, download, tmp_path, ranges):
    host.ranges, host.cuts = ranges, [1000, 2000, 3000, 4000]  # more cuts than tries: each gets further
    download.fetch(tmp_path, progress=False)
    assert held(tmp_path) == {download.name: CONTENT}
    starts = [0, 1000, 3000, 6000, 10_000] if ranges else [0, 1000, 2000, 3000, 4000]
    assert [start for _, start in host.asked] == starts


def test_a_later_run_goes_on_from_one_that_gave_up(host, download, tmp_path):
    host.cuts = [70_000, 0, 0]
    with pytest.raises(VoxkernelError, match=r"was cut.*goes on where it stopped"):
        download.fetch(tmp_path, progress=False)
    assert not download.is_in(tmp_path)
    download.fetch(tmp_path, progress=False)
    assert download.is_in(tmp_path) and host.asked[-1][1] == 70_000


@pytest.mark.parametrize("served", [CONTENT[::-1], bytes(10) + CONTENT], ids=["changed", "longer"])
def test_a_file_with_the_wrong_hash_is_deleted(host, download, tmp_path, served):
    host.files[download.name] = served
    with pytest.raises(VoxkernelError, match="wrong SHA-256"):
        download.fetch(tmp_path, progress=False)
    assert held(tmp_path) == {}


def test_a_damaged_copy_in_the_cache_does_not_count(download, tmp_path):
    (tmp_path / download.name).write_bytes(CONTENT[:-1])
    assert not download.is_in(tmp_path)


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (404, 1), (503, 3)])
def test_a_refusal_says_where_to_put_the_file(host, download, tmp_path, status, tries):
    host.status = status
    with pytest.raises(VoxkernelError, match=rf"answers {status}.*save it as .*speechocean762\.tar\.gz\.$"):
        download.fetch(tmp_path, progress=False)
    assert len(host.asked) == tries
