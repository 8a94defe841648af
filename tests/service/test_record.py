"""The audit trail, and changes that must not hit the wrong thing."""

import pytest

from voxkernel import Words, errors
from voxkernel.cli.app import main
from voxkernel.service.demo import EXAMPLES
from voxkernel.system.model import embedded_model


@pytest.mark.usefixtures("wide_gate")
def test_every_change_is_recorded_with_its_caller(service, path, clip):
    service.enroll("john", clip("john", 3), append=True)
    service.verify("john", clip("john", 4))
    service.identify(clip("john", 5))
    assert main(["speakers", "rollback", "john", "--store", str(path)]) == 0
    for _ in range(5):
        service.verify("john", clip("cori", 1))
    service.speakers.unlock("john")
    service.enroll("john", clip("john", 5), replace=True)
    entries = service.speakers.audit("john")
    assert [(each.verb, each.version) for each in entries if each.outcome != "rejected"] == [
        ("enroll", 1),
        ("append", 2),
        ("verify", None),
        ("adapt", 3),
        ("identify", None),
        ("rollback", 2),
        ("lock", None),
        ("unlock", None),
        ("replace", 4),
    ]
    assert [each.verb for each in entries if each.caller != "python"] == ["rollback"]


def test_pages_of_the_trail_join_up(service, clip):
    for _ in range(4):
        service.verify("john", clip("cori", 1))
    paged, before = (), None
    while page := service.speakers.audit(limit=4, before=before):
        paged, before = page + paged, page[0].id
    assert paged == service.speakers.audit()
    assert len(paged) == 6


def test_a_stale_rollback_undoes_nothing(service, clip):
    seen = service.adapt("john", clip("john", 3)).version
    service.adapt("john", clip("john", 4))
    with pytest.raises(errors.StaleVersion):
        service.speakers.rollback("john", version=seen)
    assert service.speakers.rollback("john", version=seen + 1).version == seen
    service.adapt("john", clip("john", 5))
    with pytest.raises(errors.StaleVersion):  # that number is not given out again
        service.speakers.rollback("john", version=seen + 1)


def test_deleting_a_person_erases_their_words_unless_asked(service, path):
    with Words(path) as words:
        for name in "john", "ljspeech":
            words.teach(name, [("water", EXAMPLES / "words/john/water/1.opus")])
        service.speakers.delete("john")
        service.speakers.delete("ljspeech", keep_words=True)
        assert list(words.users()) == ["ljspeech"]


@pytest.mark.parametrize("victim", ["voices.db", "voices.db-wal", "link.html", "model.vox"])
def test_no_output_replaces_a_store_or_a_model(service, path, clip, victim, monkeypatch, capsys):
    monkeypatch.chdir(path.parent)
    service.verify("john", clip("cori", 1))
    embedded_model().save("model.vox")
    (path.parent / "link.html").symlink_to(path)
    (path.parent / "scores").write_text("a x 2\na y 0\nb x 1\nb y 3\n")
    (path.parent / "key").write_text("a x target\na y nontarget\nb x nontarget\nb y target\n")
    before = (path.parent / victim).read_bytes()
    for command in (
        ["eval", "scores", "key", "--report", victim],
        ["features", str(clip("john", 1)), "--kind", "plp", "-o", victim],
        ["speakers", "export", victim, "--replace", "--store", str(path)],
    ):
        assert main(command) == 2
    assert (path.parent / victim).read_bytes() == before
    assert "would be lost" in capsys.readouterr().err
