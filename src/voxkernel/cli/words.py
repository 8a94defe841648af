"""voxkernel words: teach and recognise one person's own words."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voxkernel.cli.audio import DeviceOption, Reading, StreamArgument, reads_audio
from voxkernel.cli.common import JsonOption, Status, StoreOption, note, show, to_json
from voxkernel.errors import BadRequest, RepeatedAudio
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS, Method

if TYPE_CHECKING:
    from voxkernel.service.words import Words
    from voxkernel.words.checking import Check
    from voxkernel.words.results import Lesson, Recognition, Refusal, WordEntry

app = typer.Typer(help="Teach a person's own words, and recognise them.", rich_markup_mode=None)

_AT_THE_SOURCE = "If you will teach from the same folder again, do the same there."

UserArgument = Annotated[str, typer.Argument(metavar="USER")]
TakeOption = Annotated[int | None, typer.Option(metavar="N", help="Only this take; see `words list`.")]
MethodOption = Annotated[Method, typer.Option(help="The DTW-kernel SVM, or one of two baselines.")]
ConfidenceOption = Annotated[
    float, typer.Option(metavar="0..1", help="Below this, a sound is not one of the words.")
]


@app.command()
@reads_audio
def teach(
    user: UserArgument,
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...", help="A folder of WORD/*.ext or a table with path,word; with --word, audio."
        ),
    ],
    word: Annotated[str | None, typer.Option("--word", metavar="WORD", help="The word in the audio.")] = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add words or takes. To correct a mistake, teach the misheard clip with --word."""
    from voxkernel.corpus.cells import is_audio_name
    from voxkernel.corpus.corpora import read_words

    if word is None and (clips := [path for path in sources if is_audio_name(path.name)]):
        raise BadRequest(f"{clips[0]}: this is one recording. Say which word it is with --word WORD.")
    with _words(store) as words:
        if word is None:
            lesson = words.teach(
                user, [pair for path in sources for pair in read_words(path)], channel=reading.channel
            )
        else:
            lesson = words.teach(user, [(word, reading.clip(path)) for path in sources])
    show(lesson, _lesson(lesson), as_json=as_json)


@app.command()
@reads_audio
def recognize(
    user: UserArgument,
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    forced: Annotated[bool, typer.Option("--forced", help="Always choose a word.")] = False,
    min_confidence: ConfidenceOption = MIN_CONFIDENCE,
    method: MethodOption = "kernel",
    *,
    reading: Reading,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which word each file holds. The exit status is 0 unless no file could be heard."""
    clips = [reading.clip(file) for file in files]
    with _words(store) as words:
        results = words.recognize_each(
            user, clips, forced=forced, min_confidence=min_confidence, method=method
        )
    show(results, "\n".join(map(_recognition, results)), as_json=as_json)
    errors = {getattr(result, "error", None) for result in results}
    if None not in errors:
        raise typer.Exit(Status.WRONG_CALL if errors == {BadRequest.code} else Status.UNUSABLE_AUDIO)


@app.command()
def check(
    user: UserArgument,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the confusions: .png, .svg or .pdf.")
    ] = None,
    method: MethodOption = "kernel",
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """From the takes alone: the accuracy to expect, confusable words and takes that look wrong."""
    with _words(store) as words:
        result = words.check(user, method=method)
    if plot is not None:
        from voxkernel.experiments.plots import save_confusion_plot

        save_confusion_plot(result, plot)
    show(result, _check(result), as_json=as_json)


@app.command()
@reads_audio
def listen(
    user: UserArgument,
    source: StreamArgument = None,
    pause: Annotated[
        float, typer.Option(metavar="SECONDS", help="So much quiet ends a word.")
    ] = PAUSE_SECONDS,
    guard: Annotated[
        str | None, typer.Option(metavar="WORD", help="A taught word that must come before each command.")
    ] = None,
    guard_seconds: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a guard lasts.")
    ] = GUARD_SECONDS,
    min_confidence: ConfidenceOption = MIN_CONFIDENCE,
    device: DeviceOption = None,
    method: MethodOption = "kernel",
    *,
    reading: Reading,
    store: StoreOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Report a failure as a JSON line too.")] = False,
) -> None:
    """Print one JSON line for each command as it is heard. Ctrl-C stops it."""
    with _words(store) as words:
        heard = words.listen(
            user,
            reading.stream(source, device),
            pause=pause,
            guard=guard,
            guard_seconds=guard_seconds,
            min_confidence=min_confidence,
            method=method,
        )
        if source is None:
            note("Listening. Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            for command in heard:
                print(to_json(command), flush=True)


@app.command("list")
def list_(
    user: Annotated[str | None, typer.Argument(metavar="[USER]", help="Default: list the users.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """A user's words, with their numbered takes."""
    with _words(store) as words:
        if user is None:
            users = words.users()
            show(users, "\n".join(users) or "Nobody has taught any words.", as_json=as_json)
        else:
            entries = words.list(user)
            show(entries, _entries(entries), as_json=as_json)


@app.command()
def rename(
    user: UserArgument,
    word: Annotated[str, typer.Argument(metavar="WORD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    take: TakeOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename a word, or give one of its takes to another word."""
    with _words(store) as words:
        entries = words.rename(user, word, new, take=take)
    done = f"Renamed {word} to {new}." if take is None else f"Moved take {take} of {word} to {new}."
    show(entries, f"{done} {_AT_THE_SOURCE}", as_json=as_json)


@app.command()
def forget(
    user: UserArgument,
    word: Annotated[str | None, typer.Argument(metavar="[WORD]", help="Default: every word.")] = None,
    take: TakeOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Forget everything without asking.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase one take, one word or, after asking, everything."""
    if word is None and take is not None:
        raise BadRequest("--take needs the word that the take belongs to.")
    with _words(store) as words:
        if word is not None:
            left = words.forget(user, word, take=take)
            done = f"Forgot {word}." if take is None else f"Forgot take {take} of {word}."
            show(left, f"{done} {_AT_THE_SOURCE}", as_json=as_json)
            return
        if not yes:
            _confirm(f"Forget {_count(len(words.list(user)), 'word')}: everything that {user} has taught?")
        words.forget_everything(user)
    show([], f"Forgot everything that {user} taught.", as_json=as_json)


def _words(location: str | None) -> Words:
    from voxkernel.cache import Cache
    from voxkernel.service.words import Words

    with suppress(BadRequest):  # without a cache, only the start is slower
        return Words(location, cache=Cache.open(job="words"))
    return Words(location)


def _confirm(question: str) -> None:
    note(f"{question} [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadRequest("Nothing was forgotten. Answer y, or pass --yes.")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _lesson(lesson: Lesson) -> str:
    refused = [each for each in lesson.skipped if each.error != RepeatedAudio.code]
    lines = [f"Skipped {each.message}" for each in refused]
    if known := len(lesson.skipped) - len(refused):
        lines.append(f"Skipped {_count(known, 'file')}: taught already.")
        lines += [f"New: {a.file}, as take {a.take} of {a.word}." for a in lesson.added if not a.moved_from]
    lines += [f"Moved {a.file} from {a.moved_from} to {a.word}." for a in lesson.added if a.moved_from]
    now = f"{_count(lesson.words, 'word')} and {_count(lesson.takes, 'take')}"
    return "\n".join([*lines, f"Added {_count(len(lesson.added), 'take')}. {lesson.user} now has {now}."])


def _recognition(result: Recognition | Refusal) -> str:
    if result.confidence is None:
        return result.message
    others = ", ".join(f"{other.word} {other.confidence:.2f}" for other in result.runners_up)
    if result.word is None:
        return f"{result.file}: not one of mine (nearest: {others})"
    return f"{result.file}: {result.word} {result.confidence:.2f}" + (f" (then {others})" if others else "")


def _entries(entries: Sequence[WordEntry]) -> str:
    lines = []
    for entry in entries:
        lines += [entry.word, *(f"  {t.take:3}  {t.seconds:4.1f} s  {t.file}" for t in entry.takes)]
    return "\n".join(lines) or "No words are left."


def _check(result: Check) -> str:
    if result.accuracy is None or result.accuracy_interval is None:
        lines = ["Teach a second take of each word to learn what accuracy to expect."]
    else:
        low, high = result.accuracy_interval
        lines = [
            f"Expect about {result.accuracy:.0%} of best guesses to be right ({low:.0%} to {high:.0%}, from "
            f"{result.tested} takes); {result.accepted:.0%} were right and confident enough to act on."
        ]
        if result.untested:
            lines.append(f"Not tested, with one take only: {', '.join(result.untested)}.")
    for pair in result.confusable:
        swaps = f", mixed up {_count(pair.confusions, 'time')}" if pair.confusions else ""
        lines.append(f"Confusable: {' and '.join(pair.words)} (likeness {pair.likeness:.2f}{swaps}).")
    for take in result.suspects:
        fault = f"sounds like {take.sounds_like}" if take.sounds_like else "is unlike the others"
        lines.append(f"Take {take.take} of {take.word} {fault}: {take.file}")
    if not result.confusable and not result.suspects:
        lines.append("No words are confusable, and no take looks wrong.")
    return "\n".join(lines)
