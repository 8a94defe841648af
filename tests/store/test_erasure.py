import re

from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.store.vocabularies import Vocabularies


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_deleted_people_leave_no_bytes_in_a_store_that_is_still_open(tmp_path, rng, add_person):
    """Enough people of uneven size that SQLite rebalances pages, which `secure_delete` does not clean."""
    store = Store(tmp_path / "store.db")
    ids = {}
    with store.writing(create=True) as connection:
        for person in rng.permutation(600).tolist():
            name = f"<name{person}>" + "-" * rng.integers(150)
            ids[person] = add_person(connection, name, b"<voice%d>" % person * int(rng.integers(1, 120)))
    for leaving in rng.permutation(600)[:400].reshape(2, -1).tolist():
        with store.erasing() as connection:
            profiles.delete(connection, [ids.pop(person) for person in leaving])
    data = on_disk(tmp_path)
    assert set(map(int, re.findall(rb"<name(\d+)>", data))) == set(ids)
    assert set(map(int, re.findall(rb"<voice(\d+)>", data))) == set(ids)


def test_replaced_and_deleted_vocabularies_leave_no_bytes(tmp_path):
    words = Vocabularies(Store(tmp_path / "store.db"))
    words.update("Ottoline", lambda _: b"first" * 9000)
    words.update("Ottoline", lambda _: b"latest")
    assert b"first" not in on_disk(tmp_path)
    assert b"latest" in on_disk(tmp_path)
    words.delete("Ottoline")
    assert not re.search(b"latest|Ottoline", on_disk(tmp_path))
