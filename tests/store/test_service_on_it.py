"""What the service needs from a database, on each of them."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from voxkernel import Locked, Service
from voxkernel.service.demo import EXAMPLES
from voxkernel.store import models
from voxkernel.store.vocabularies import Vocabularies


def test_a_burst_through_two_servers_gets_five_tries(location):
    with Service(location) as first, Service(location) as second, ThreadPoolExecutor(8) as pool:
        first.enroll("john", EXAMPLES / "john-1.opus")
        tries = [pool.submit(each.verify, "john", EXAMPLES / "cori-1.opus") for each in [first, second] * 4]
        assert Counter(type(each.exception()) for each in tries) == {type(None): 5, Locked: 3}
        assert Counter((each.verb, each.outcome) for each in first.speakers.audit()) == {
            ("enroll", "done"): 1,
            ("verify", "rejected"): 5,
            ("lock", "done"): 1,
            ("verify", "locked"): 3,
        }


def test_everything_moves_out_and_in_again(location, tmp_path):
    with Service(location) as service, Service(tmp_path / "copy.db") as copy:
        service.enroll("李雷", EXAMPLES / "john-1.opus")
        service.enroll("李雷", EXAMPLES / "john-2.opus", append=True)
        decision = service.verify("李雷", EXAMPLES / "cori-1.opus")
        Vocabularies(service.store).update("ana", lambda _: b"words")
        person = service.speakers.show("李雷")
        service.speakers.export(tmp_path / "backup")
        copy.speakers.import_(tmp_path / "backup")
        service.speakers.import_(tmp_path / "backup", replace=True)
        for each in (copy, service):
            shown = each.speakers.show("李雷")
            assert replace(shown, attempts=(), changes=()) == replace(person, attempts=(), changes=())
            assert [entry.score for entry in shown.attempts] == [decision.score]
            assert [entry.verb for entry in shown.changes] == ["enroll", "append", "import"]
            assert each.verify("李雷", EXAMPLES / "cori-1.opus") == decision
            assert Vocabularies(each.store).get("ana") == b"words"
            assert each.speakers.rollback("李雷").files == 1
            each.speakers.delete("李雷")
            with each.store.reading() as connection:
                assert models.entries(connection) == {}
