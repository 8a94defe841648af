"""What the service needs from a database, on each of them."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from voxkernel import Locked, Service, Words
from voxkernel.service.caller import called_by
from voxkernel.service.demo import EXAMPLES
from voxkernel.store import models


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
        Words(service.store).teach("ana", [("water", EXAMPLES / "words/john/water/1.opus")])
        words = Words(service.store).list("ana")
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
            assert Words(each.store).list("ana") == words
            assert each.speakers.rollback("李雷").files == 1
            each.speakers.delete("李雷")
            with each.store.reading() as connection:
                assert models.entries(connection) == {}


def test_groups_pages_and_a_limited_callers_view(location):
    with Service(location) as service:
        for name, voice, groups in ("Zoë", "cori", "ab"), ("ana", "john", "a"), ("Émile", "ljspeech", ""):
            service.enroll(name, EXAMPLES / f"{voice}-1.opus", group=list(groups))
        assert [each.name for each in service.speakers.list(after="Zoë")] == ["ana", "Émile"]
        assert service.identify(EXAMPLES / "john-4.opus").searched == 3
        with called_by("api-key", "b"):
            assert service.identify(EXAMPLES / "john-4.opus").searched == 1
            assert [(each.name, each.groups) for each in service.speakers.list()] == [("Zoë", ("b",))]
            assert [each.verb for each in service.speakers.audit()] == ["enroll", "join", "identify"]
        service.speakers.join("ana", "b")
        assert service.identify(EXAMPLES / "john-4.opus", group="b").candidates[0].name == "ana"
