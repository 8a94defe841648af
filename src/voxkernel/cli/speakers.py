"""voxkernel speakers: look after the people in a store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voxkernel.cli.common import DEFAULT_FAR, FarOption, JsonOption, StoreOption, show

if TYPE_CHECKING:
    from voxkernel.service.speakers import Speaker, Speakers
    from voxkernel.service.trail import Entry
    from voxkernel.service.transfer import Transfer

app = typer.Typer(help="List, inspect, erase and back up the enrolled.", rich_markup_mode=None)

_ENROL_AGAIN = "Made by 0.1.0, whose model often cannot vouch for a match. Run `adapt` on a new recording."

NameArgument = Annotated[str, typer.Argument(metavar="NAME")]
FileArgument = Annotated[Path, typer.Argument(metavar="FILE")]
GroupArgument = Annotated[str, typer.Argument(metavar="GROUP")]
GroupOption = Annotated[
    str | None, typer.Option("--group", metavar="GROUP", help="Only the people in this group.")
]


@app.command("list")
def list_(
    group: GroupOption = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Part of a name, in any case and accents.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="People on a page. Default: all.")] = None,
    after: Annotated[
        str | None, typer.Option(metavar="NAME", help="The last name of the page before.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Everybody who is enrolled."""
    with _speakers(store) as speakers:
        people = speakers.list(group=group, search=search, limit=limit, after=after)
    rows = [
        (
            "+".join(p.systems),
            p.files,
            _cell(p.speech_seconds) + " (unfinished)" * p.unfinished,
            p.updated,
            p.locked_until,
            _model(p) + " *" * p.enrol_again,
            ",".join(p.groups) or None,
            p.name,
        )
        for p in people
    ]
    text = _table(("holds", "files", "seconds", "updated", "locked until", "model", "groups", "name"), rows)
    if any(person.enrol_again for person in people):
        text += f"\n\n* {_ENROL_AGAIN}"
    nobody = "Nobody matches." if search or after else "Nobody is enrolled."
    show(people, text if people else nobody, as_json=as_json)


@app.command()
def groups(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Every group, and how many people are in it."""
    with _speakers(store) as speakers:
        found = speakers.groups()
    text = _table(("people", "group"), [(each.people, each.name) for each in found])
    show(found, text if found else "Nobody is in a group.", as_json=as_json)


@app.command()
def join(
    name: NameArgument, group: GroupArgument, store: StoreOption = None, as_json: JsonOption = False
) -> None:
    """Put a person in a group, besides any that they are in."""
    with _speakers(store) as speakers:
        person = speakers.join(name, group)
    show(person, f"{person.name}: {_groups(person)}", as_json=as_json)


@app.command()
def leave(
    name: NameArgument, group: GroupArgument, store: StoreOption = None, as_json: JsonOption = False
) -> None:
    """Take a person out of a group. They stay enrolled."""
    with _speakers(store) as speakers:
        person = speakers.leave(name, group)
    show(person, f"{person.name}: {_groups(person)}", as_json=as_json)


@app.command("show")
def show_(name: NameArgument, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """One person's versions and latest scores."""
    with _speakers(store) as speakers:
        person = speakers.show(name)
    lock = f", locked until {_cell(person.locked_until)}" if person.locked_until else ""
    versions = [
        (v.number, v.time, v.system, v.cause, v.files, v.speech_seconds, v.score) for v in person.versions
    ]
    parts = [
        f"{person.name}: {amount_of_speech(person)}, model {_model(person)}, {_groups(person)}\n"
        f"Rejections in a row: {person.rejections}{lock}.",
        *[_ENROL_AGAIN] * person.enrol_again,
        _table(("version", "time", "system", "cause", "files", "seconds", "score"), versions),
        _entries(sorted((*person.attempts, *person.changes), key=lambda entry: (entry.time, entry.id))),
        *([str(person.trend)] if person.trend else []),
    ]
    show(person, "\n\n".join(parts), as_json=as_json)


@app.command()
def audit(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Default: everybody.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Entries to list.")] = 100,
    before: Annotated[
        int | None, typer.Option(metavar="ID", help="List the entries before this one.")
    ] = None,
    verb: Annotated[
        str | None, typer.Option("--verb", metavar="VERB", help="Only these, such as verify.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """The latest decisions and changes."""
    with _speakers(store) as speakers:
        entries = speakers.audit(name, limit=limit, before=before, verb=verb)
    show(entries, _entries(entries), as_json=as_json)


@app.command()
def check(
    far: FarOption = DEFAULT_FAR,
    group: GroupOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """How often the enrolled match each other, and who sounds alike."""
    with _speakers(store) as speakers:
        checked = speakers.check(far=far, group=group)
    show(checked, str(checked), as_json=as_json)


@app.command()
def delete(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    keep_words: Annotated[
        bool, typer.Option("--keep-words", help="Leave the words that they taught.")
    ] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase people, with their history and the words that they taught."""
    with _speakers(store) as speakers:
        speakers.delete(*names, keep_words=keep_words)
    show(
        {"deleted": names},
        f"Erased {', '.join(names)}{', but not their words' * keep_words}.",
        as_json=as_json,
    )


@app.command()
def unlock(name: NameArgument, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """End the lock that rejections put on a name."""
    with _speakers(store) as speakers:
        person = speakers.unlock(name)
    show(person, f"Unlocked {person.name}.", as_json=as_json)


@app.command()
def rollback(
    name: NameArgument,
    version: Annotated[
        int | None,
        typer.Option(metavar="N", help="The version to undo. Refused if it is no longer the latest."),
    ] = None,
    to: Annotated[int | None, typer.Option(metavar="VERSION", help="Undo all after this one.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Undo the last update of a voiceprint."""
    with _speakers(store) as speakers:
        person = speakers.rollback(name, version=version, to=to)
    show(
        person, f"{person.name} is at version {person.version}: {amount_of_speech(person)}.", as_json=as_json
    )


@app.command()
def export(
    file: FileArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the whole store to one file: a backup."""
    with _speakers(store) as speakers:
        moved = speakers.export(file, replace=replace)
    show(moved, f"Exported to {file}: {_contents(moved)}.", as_json=as_json)


@app.command("import")
def import_(
    file: FileArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite names that are taken.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add everything in an export to the store."""
    with _speakers(store) as speakers:
        moved = speakers.import_(file, replace=replace)
    text = f"Imported from {file}: {_contents(moved)}."
    if moved.actions_left_out:
        text += f"\nActions left out: {moved.actions_left_out}. Set them again with `voxkernel words set`."
    show(moved, text, as_json=as_json)


def amount_of_speech(person: Speaker) -> str:
    if person.system != "speaker":
        return f"{'a pass-phrase' if person.system == 'passphrase' else 'prompts'}, from {person.files} takes"
    return f"{person.speech_seconds:.1f} s of speech in {person.files} file{'s' * (person.files != 1)}"


@contextmanager
def _speakers(location: str | None) -> Iterator[Speakers]:
    from voxkernel.service.registry import Registry
    from voxkernel.service.speakers import Speakers
    from voxkernel.store.database import Store

    with Store(location) as store:
        yield Speakers(Registry(store, None))


def _model(person: Speaker) -> str:
    if not (upgrade := person.upgrade):
        return person.model
    return f"{person.model} ({min(upgrade.progress, 0.99):.0%} of the way to {upgrade.model})"


def _groups(person: Speaker) -> str:
    return f"in {', '.join(person.groups) or 'no group'}."


def _contents(moved: Transfer) -> str:
    return f"speakers {moved.speakers}, vocabularies {moved.vocabularies}, models {moved.models}"


def _entries(entries: Sequence[Entry]) -> str:
    rows = [
        (
            e.id,
            e.time,
            e.verb,
            e.outcome,
            e.reason,
            e.score,
            e.threshold,
            e.version,
            e.caller,
            e.group,
            e.name,
        )
        for e in entries
    ]
    header = (
        "id",
        "time",
        "verb",
        "outcome",
        "reason",
        "score",
        "threshold",
        "version",
        "caller",
        "group",
        "name",
    )
    return _table(header, rows) if entries else "No entries."


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Put names last: their width on a terminal is not their length."""
    cells = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.2f}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
        case _:
            return str(value)
