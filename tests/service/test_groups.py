import json

import pytest

from voxkernel import Service, errors
from voxkernel.cli.app import main
from voxkernel.service.caller import called_by
from voxkernel.service.groups import Group
from voxkernel.store import profiles


def names(people):
    return [person.name for person in people]


@pytest.fixture
def copy_john(service):
    """Many people at little cost."""

    def copy(*new):
        with service.store.writing() as connection:
            john = profiles.find(connection, "john")["speaker"]
            version = profiles.history(connection, john.id)[john.version_id]
            [(_, data)] = profiles.voiceprints(connection, [john.version_id])
            for name in new:
                profiles.add_version(connection, profiles.start(connection, name), version, data)

    return copy


def test_a_search_keeps_to_its_group_and_follows_who_joins_and_leaves(service, path, clip):
    assert service.enroll("cori", clip("cori", 1), group=["home", " café", "home"]).groups == (
        "café",
        "home",
    )
    found = service.identify(clip("john", 4), group="home")
    assert (found.name, found.searched, names(found.candidates)) == (None, 1, ["cori"])
    with Service(path) as other:
        other.speakers.join("john", "home")
        assert service.identify(clip("john", 4), group="home").name == "john"
        assert service.speakers.groups() == (Group(name="café", people=1), Group(name="home", people=2))
        assert other.speakers.leave("john", "home").groups == ()
        assert service.identify(clip("john", 4), group="home").searched == 1
    entries = [(each.verb, each.group) for each in service.speakers.audit("john")]
    assert entries == [("enroll", None), ("join", "home"), ("identify", "home"), ("leave", "home")]
    assert service.enroll("cori", clip("cori", 2), replace=True, group="work").groups == (
        "café",
        "home",
        "work",
    )
    service.speakers.delete("cori")
    assert service.speakers.groups() == ()


def test_a_misspelt_group_is_refused_and_not_searched(service, clip):
    service.speakers.join("john", "watch list")
    with pytest.raises(errors.UnknownName, match="watchlist"):
        service.identify(clip("john", 4), group="watchlist")
    with pytest.raises(errors.BadRequest, match="not in the group"):
        service.speakers.leave("john", "watchlist")
    for group in "", " ", "a,b", "a:b", "a\0":
        with pytest.raises(errors.BadRequest, match="group's name"):
            service.identify(clip("john", 4), group=group)


def test_groups_travel_in_an_export(service, tmp_path):
    service.speakers.join("john", "home")
    service.speakers.export(tmp_path / "backup")
    service.speakers.join("john", "later")
    service.speakers.leave("john", "home")
    with Service(tmp_path / "other.db") as other:
        for each in other, service:
            each.speakers.import_(tmp_path / "backup", replace=True)
            assert [person.groups for person in each.speakers.list()] == [("home",), ()]


def test_pages_hold_everybody_once_and_a_search_ignores_accents_and_case(service, copy_john):
    copy_john("Zoë", "ZOE 2", "Søren", "Straße", "İpek", "100%", "李雷", "Łukasz")
    everybody, pages = names(service.speakers.list()), [service.speakers.list(limit=3)]
    while pages[-1]:
        pages.append(service.speakers.list(limit=3, after=pages[-1][-1].name))
    assert [name for page in pages for name in names(page)] == everybody == sorted(everybody)
    assert len(everybody) == 10
    expected = {
        "zoe": ["ZOE 2", "Zoë"], "ZOË": ["ZOE 2", "Zoë"], "soren": ["Søren"], "STRASSE": ["Straße"],
        "ipek": ["İpek"], "%": ["100%"], "_": [], "雷": ["李雷"], "luk": ["Łukasz"],
    }  # fmt: skip
    assert {text: names(service.speakers.list(search=text)) for text in expected} == expected
    assert names(service.speakers.list(search="zoe", limit=1, after="ZOE 2")) == ["Zoë"]


def test_an_append_can_name_the_version_that_it_means(service, clip):
    with pytest.raises(errors.StaleVersion):
        service.enroll("john", clip("john", 3), append=True, version=2)
    assert service.speakers.show("john").unfinished
    assert not service.enroll("john", clip("john", 3), append=True, version=1, group="home").unfinished
    assert names(service.speakers.list(group="home")) == ["john"]


def test_other_groups_people_do_not_move_a_limited_callers_scores(service, clip, monkeypatch):
    seen = []
    monkeypatch.setattr("voxkernel.system.system.System.peers", lambda _, people: seen.append(len(people)))
    monkeypatch.setattr("voxkernel.service.gallery.FEWEST_PEERS", 1)
    service.speakers.join("john", "acme")
    service.verify("john", clip("john", 4))
    with called_by("api-key", "acme"):
        service.verify("john", clip("john", 5))
    assert seen == [2, 1]


def test_the_command(path, clip, capsys):
    def run(*words):
        status = main([*map(str, words), "--store", str(path)])
        return status, capsys.readouterr().out

    assert run("enroll", "cori", clip("cori", 1), "--group", "home", "--group", "choir")[0] == 0
    assert run("speakers", "join", "john", "home") == (0, "john: in home.\n")
    assert run("speakers", "leave", "john", "home") == (0, "john: in no group.\n")
    [_, row] = run("speakers", "list", "--group", "home")[1].splitlines()
    assert row.endswith("choir,home  cori")
    assert "(unfinished)" in row
    assert "in choir, home." in run("speakers", "show", "cori")[1]
    assert json.loads(run("speakers", "groups", "--json")[1])[0] == {"name": "choir", "people": 1}
    assert len(json.loads(run("speakers", "audit", "--verb", "join", "--json")[1])) == 3
    assert json.loads(run("identify", clip("john", 4), "--group", "home", "--json")[1])["searched"] == 1
