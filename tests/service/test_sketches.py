import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from voxkernel import Service
from voxkernel.embedders.space import VectorSum
from voxkernel.frontend.speech import Quality
from voxkernel.service import gallery, voices
from voxkernel.service.gallery import Block, closest
from voxkernel.store import schema
from voxkernel.system.model import embedded_model
from voxkernel.system.sketches import Sketches, shortlist, sketch
from voxkernel.verifiers.fused import Observation, Voiceprint
from voxkernel.verifiers.normalized import NormalizedObservation
from voxkernel.verifiers.protocol import Batch, each_with_one


@pytest.mark.parametrize("method", ["mean", "as", None])
def test_sketches_score_and_rank_as_the_voiceprints_do(rng, method):
    system = embedded_model().system()
    [(name, part)] = system.extractor.verifier.parts.items()
    verifier = replace(part.verifier, method=method) if method else part.verifier.inner
    part = replace(part, verifier=verifier, weights=(1, 0.8, 0.6), ceiling=2.0)
    fused = replace(system.extractor.verifier, parts={name: part})
    system = replace(system, extractor=replace(system.extractor, verifier=fused))

    def observation(narrowband):
        summed = VectorSum(rng.standard_normal(192, np.float32), seconds := rng.uniform(2, 30))
        own = NormalizedObservation(summed, None) if method else summed
        return Observation(Quality(seconds, bool(narrowband), rng.uniform(10, 40)), {name: own})

    enrolled = [system.enroll([*map(observation, rng.random(2) < 0.4)]) for _ in range(300)]
    prints = Batch(
        Voiceprint(tuple(replace(x, shift=rng.random() / 50) for x in each.sides)) for each in enrolled
    )
    assert {len(each.sides) for each in prints} == {1, 2}
    tests = Batch(map(observation, [False, True]))
    whole = Block(np.arange(len(prints)), [], prints)
    sketches = Sketches.of(whole.people, [*map(sketch, prints)])
    sketched = replace(whole, voiceprints=sketches)
    for test in 0, 1:
        people, trials = shortlist([sketches], fused, tests, test, len(prints))
        assert sorted(people) == list(whole.people)
        exact = fused.measure(prints, tests, each_with_one(len(prints), test))
        for field, column in vars(exact[people]).items():
            np.testing.assert_allclose(vars(trials)[field], column, atol=1e-4)
        rounded = Sketches.of(whole.people, [*map(sketch, prints)], rounded=True)
        people, trials = shortlist([rounded], fused, tests, test, len(prints))
        assert np.abs(trials.raw - exact[people].raw).max() < exact.raw.std() / 20
        assert closest([sketched], system, tests, test, 5) == closest([whole], system, tests, test, 5)


def test_only_changed_blocks_are_read_again_and_the_deleted_go(service, path, clip, monkeypatch):
    read, sketches = [], gallery.rolls.sketches
    monkeypatch.setattr(gallery, "_BLOCK_IDS", 2)
    monkeypatch.setattr(gallery.rolls, "sketches", lambda *given: read.append(given[-1]) or sketches(*given))
    assert service.identify(clip("cori", 4)).searched == 2
    with Service(path) as other:
        other.enroll("cori", clip("cori", 1))
        assert service.identify(clip("cori", 4)).name == "cori"
        other.speakers.delete("john")
        assert service.identify(clip("cori", 4)).searched == 2
    assert read == [[1], [2], [2, 3]]


def test_the_first_search_stores_the_sketches_that_an_earlier_release_did_not(
    service, path, clip, monkeypatch
):
    before = service.identify(clip("john", 4))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE voices SET sketch = NULL")
    for _ in range(2):
        with Service(path) as fresh:
            assert fresh.identify(clip("john", 4)) == before
        monkeypatch.setattr(voices, "sketch", None)


def test_a_rollback_restores_the_sketch_and_no_dropped_one_stays_on_the_disk(service, path, clip):
    def stored():
        with service.store.reading() as connection:
            return connection.execute(schema.voices.select().filter_by(profile_id=1)).one().sketch

    def on_disk(data):
        return any(data[100:132] in file.read_bytes() for file in path.parent.iterdir())

    first = stored()
    service.adapt("john", clip("john", 3))
    second = stored()
    assert on_disk(second)
    service.speakers.rollback("john")
    assert (stored(), on_disk(second)) == (first, False)
    service.speakers.delete("john")
    assert not on_disk(first)
