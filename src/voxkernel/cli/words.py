"""voxkernel words: teach and recognise one person's own words."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voxkernel.cli.audio import DeviceOption, Reading, StreamArgument, reads_audio
from voxkernel.cli.common import JsonOption, Status, StoreOption, note, show, to_json
from voxkernel.cli.lists import EncodingOption
from voxkernel.cli.word_texts import UNDO, check_text, counted, entries_text, lesson_text, recognition_text
from voxkernel.errors import BadRequest, MissingExtra
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS, Method

if TYPE_CHECKING:
    from voxkernel.service.words import ListenerOptions, Words
    from voxkernel.words.actions import ActionFailed
    from voxkernel.words.listener import Listener
    from voxkernel.words.results import Heard

app = typer.Typer(help="Teach a person's own words, and recognise them.", rich_markup_mode=None)

_LOOPBACK = "127.0.0.1"

UserArgument = Annotated[str, typer.Argument(metavar="USER")]
WordArgument = Annotated[str, typer.Argument(metavar="WORD")]
FileArgument = Annotated[Path, typer.Argument(metavar="FILE")]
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
    encoding: EncodingOption = None,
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
            pairs = [pair for path in sources for pair in read_words(path, encoding=encoding)]
            lesson = words.teach(user, pairs, channel=reading.channel, keep_edits=True)
        else:
            lesson = words.teach(user, [(word, reading.clip(path)) for path in sources])
    show(lesson, lesson_text(lesson), as_json=as_json)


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
    show(results, "\n".join(map(recognition_text, results)), as_json=as_json)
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
    """From the takes alone: how often to expect the right answer, and what would help."""
    with _words(store) as words:
        result = words.check(user, method=method)
    if plot is not None:
        from voxkernel.experiments.plots import save_confusion_plot

        save_confusion_plot(result, plot)
    show(result, check_text(result), as_json=as_json)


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
    confirm_with: Annotated[
        str | None, typer.Option(metavar="WORD", help="The word that confirms. Default: the same word again.")
    ] = None,
    own_voice: Annotated[
        bool, typer.Option("--own-voice", help="Obey only the enrolled speaker who has the user's name.")
    ] = False,
    speak: Annotated[bool, typer.Option(help="Say the words' sentences aloud.")] = True,
    actions: Annotated[bool, typer.Option(help="Run the words' actions.")] = True,
    wyoming: Annotated[
        str | None,
        typer.Option(
            metavar="[HOST:]PORT", help="Serve Home Assistant's Assist instead, on loopback by default."
        ),
    ] = None,
    language: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Of the sentences, for Assist. Default: en.")
    ] = None,
    min_confidence: ConfidenceOption = MIN_CONFIDENCE,
    device: DeviceOption = None,
    method: MethodOption = "kernel",
    *,
    reading: Reading,
    store: StoreOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Report a failure as a JSON line too.")] = False,
) -> None:
    """Print one JSON line for each command as it is heard, and carry it out. Ctrl-C stops it."""
    options: ListenerOptions = {
        "pause": pause,
        "guard": guard,
        "guard_seconds": guard_seconds,
        "confirm_with": confirm_with,
        "own_voice": own_voice,
        "min_confidence": min_confidence,
        "method": method,
    }

    def tell(heard: Heard) -> None:
        if command := heard.command:
            _print_line(command)
        elif heard.status == "confirm":
            note(f"{heard.word}? Say {confirm_with or 'it again'} to confirm.")

    def report(error: ActionFailed) -> None:
        note(f"Failed: {error}")
        if as_json:
            _print_line({"error": error.code, "message": str(error)})

    def opened() -> None:
        if source is None:
            note("Listening. Ctrl-C stops.")

    with _words(store) as words, suppress(KeyboardInterrupt):
        if wyoming is not None:
            if source is not None or device is not None:
                raise BadRequest("With --wyoming the sound comes from Assist. Give no file and no --device.")
            _serve(words.listener(user, **options), wyoming, language or ["en"], tell)
            return
        stream = reading.stream(source, device)
        for _ in words.listen(
            user,
            stream,
            act=actions,
            speak=speak,
            on_open=opened,
            on_heard=tell,
            on_failure=report,
            **options,
        ):
            pass


@app.command()
def correct(
    user: UserArgument,
    word: WordArgument,
    back: Annotated[int, typer.Option(min=0, metavar="N", help="Not the last sound, but N before it.")] = 0,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Teach the sound that `listen` has just heard as WORD."""
    with _words(store) as words:
        lesson = words.correct(user, word, back=back)
    show(lesson, lesson_text(lesson), as_json=as_json)


@app.command()
def undo(user: UserArgument, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Take back the last lesson, move or correction whose takes have not changed since."""
    with _words(store) as words:
        before = {take.id: entry.word for entry in words.list(user) for take in entry.takes}
        entries = words.undo(user)
    after = {take.id: entry.word for entry in entries for take in entry.takes}
    changes = Counter((word, after.get(take)) for take, word in before.items() if after.get(take) != word)
    lines = [
        f"Gave {counted(number, 'take')} of {word} back to {old}."
        if old
        else f"Removed {counted(number, 'take')} of {word}."
        for (word, old), number in changes.items()
    ]
    show(entries, "\n".join(lines), as_json=as_json)


@app.command("set")
def set_(
    user: UserArgument,
    word: WordArgument,
    say: Annotated[
        str | None, typer.Option(metavar="SENTENCE", help="What the word stands for; '' removes it.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="'PROGRAM ARGUMENT...'", help="A program to run, with no shell.")
    ] = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="An address to POST to.")] = None,
    no_action: Annotated[bool, typer.Option("--no-action", help="Remove the program or webhook.")] = False,
    confirm: Annotated[bool | None, typer.Option(help="Ask for confirmation before it counts.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a word a sentence to speak and an action."""
    from voxkernel.words.actions import Program, Webhook

    chosen = (run is not None) + (webhook is not None) + no_action
    if chosen > 1:
        raise BadRequest("A word has one action. Choose one of --run, --webhook and --no-action.")
    if not chosen and say is None and confirm is None:
        raise BadRequest("Say what to set: --say, --run, --webhook, --no-action or --confirm.")
    action = (
        Program(_arguments(run)) if run is not None else Webhook(webhook) if webhook is not None else None
    )
    action = action and action.checked()  # before anything is changed
    with _words(store) as words:
        if say is not None:
            entries = words.set_sentence(user, word, say)
        if confirm is not None:
            entries = words.set_confirm(user, word, confirm)
        if chosen:
            entries = words.set_action(user, word, action)
        show(entries, entries_text(entries, words.actions(user), takes=False), as_json=as_json)


@app.command()
def export(
    user: UserArgument,
    file: FileArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one person's words to a file."""
    with _words(store) as words:
        words.export(user, file, replace=replace)
        count = len(words.list(user))
    text = f"Wrote {counted(count, 'word')} of {user} to {file}."
    show({"user": user, "words": count, "file": file}, text, as_json=as_json)


@app.command("import")
def import_(
    user: UserArgument,
    file: FileArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the user's words.")] = False,
    with_actions: Annotated[
        bool, typer.Option("--with-actions", help="Bring its programs and webhooks too: for your own files.")
    ] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read a file from `words export` as this user's words."""
    with _words(store) as words:
        done = words.import_(user, file, replace=replace, actions=with_actions)
        for word, action in words.actions(user).items():
            note(f"{word} will {action}")
    lines = [f"{done.user} now has {counted(done.words, 'word')} and {counted(done.takes, 'take')}."]
    if done.actions_left_out:
        lines.append(
            f"Left out the actions of: {', '.join(done.actions_left_out)}. Set them with `words set`; "
            "or, if you trust the file, import it again with --replace --with-actions."
        )
    show(done, "\n".join(lines), as_json=as_json)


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
            show(entries, entries_text(entries, words.actions(user)), as_json=as_json)


@app.command()
def rename(
    user: UserArgument,
    word: WordArgument,
    new: Annotated[str, typer.Argument(metavar="NEW")],
    take: TakeOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename a word, or give one of its takes to another word."""
    with _words(store) as words:
        entries = words.rename(user, word, new, take=take)
    done = f"Renamed {word} to {new}." if take is None else f"Moved take {take} of {word} to {new}. {UNDO}"
    show(entries, done, as_json=as_json)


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
            show(left, done, as_json=as_json)
            return
        if not yes:
            _confirm(f"Forget {counted(len(words.list(user)), 'word')}: everything that {user} has taught?")
        words.forget_everything(user)
    show([], f"Forgot everything that {user} taught.", as_json=as_json)


def _words(location: str | None) -> Words:
    from voxkernel.cache import Cache
    from voxkernel.service.words import Words

    with suppress(BadRequest):  # without a cache, only the start is slower
        return Words(location, cache=Cache.open(job="words"))
    return Words(location)


def _print_line(value: object) -> None:
    """In one write, as an action's thread may print too."""
    print(f"{to_json(value)}\n", end="", flush=True)


def _arguments(line: str) -> list[str]:
    """Split at spaces, except within quotes. A backslash stays, for the paths of Windows."""
    parts = shlex.shlex(line, posix=True)
    parts.whitespace_split, parts.commenters, parts.escape = True, "", ""
    try:
        return list(parts)
    except ValueError:
        raise BadRequest("--run has a quote that is not closed. Close it.") from None


def _serve(listener: Listener, address: str, languages: list[str], tell: Callable[[Heard], None]) -> None:
    import asyncio

    try:
        from voxkernel.words.assist import Assist
    except ImportError as error:
        raise MissingExtra("--wyoming needs `pip install 'voxkernel[wyoming]'`.") from error
    parts = re.fullmatch(r"(?:tcp://)?(?:\[?([^\[\]/]*)]?:)?([0-9]{1,5})", address)
    if not parts or int(parts[2]) >= 2**16:
        raise BadRequest(f"{address!r} is not an address. Give a port, such as 10300, or HOST:PORT.")

    def opened(host: str, port: int) -> None:
        note(f"Listening for Wyoming on {host}, port {port}. Ctrl-C stops.")

    asyncio.run(Assist(listener, languages, tell).serve(parts[1] or _LOOPBACK, int(parts[2]), opened))


def _confirm(question: str) -> None:
    note(f"{question} [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadRequest("Nothing was forgotten. Answer y, or pass --yes.")
