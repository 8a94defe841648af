"""What the words verbs print for a person to read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from voxkernel.errors import RepeatedAudio

if TYPE_CHECKING:
    from voxkernel.words.actions import Action
    from voxkernel.words.checking import Check
    from voxkernel.words.results import Lesson, Recognition, Refusal, WordEntry

UNDO = "`voxkernel words undo` takes that back."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def lesson_text(lesson: Lesson) -> str:
    refused = [each for each in lesson.skipped if each.error != RepeatedAudio.code]
    lines = [f"Skipped {each.message}" for each in refused]
    if known := len(lesson.skipped) - len(refused):
        lines.append(f"Skipped {counted(known, 'file')}: taught already.")
        lines += [f"New: {a.file}, as take {a.take} of {a.word}." for a in lesson.added if not a.moved_from]
    files = Counter((a.file, a.word) for a in lesson.added)
    lines += [
        f"Split {file} into {count} takes of {word}." for (file, word), count in files.items() if count > 1
    ]
    moves = [f"Moved {a.file} from {a.moved_from} to {a.word}." for a in lesson.added if a.moved_from]
    lines += [*moves, UNDO] if moves else []
    now = f"{counted(lesson.words, 'word')} and {counted(lesson.takes, 'take')}"
    return "\n".join([*lines, f"Added {counted(len(lesson.added), 'take')}. {lesson.user} now has {now}."])


def recognition_text(result: Recognition | Refusal) -> str:
    if result.confidence is None:
        return result.message
    others = ", ".join(f"{other.word} {other.confidence:.2f}" for other in result.runners_up)
    if result.word is None:
        return f"{result.file}: not one of mine (nearest: {others})"
    return f"{result.file}: {result.word} {result.confidence:.2f}" + (f" (then {others})" if others else "")


def entries_text(entries: Sequence[WordEntry], actions: Mapping[str, Action], *, takes: bool = True) -> str:
    lines = []
    for entry in entries:
        does = [
            entry.confirm and "ask for confirmation",
            entry.sentence and f'say "{entry.sentence}"',
            actions.get(entry.word),
        ]
        meaning = "; ".join(str(each) for each in does if each)
        lines.append(f"{entry.word}: {meaning}" if meaning else entry.word)
        lines += [f"  {t.take:3}  {t.seconds:4.1f} s  {t.file}" for t in entry.takes if takes]
    return "\n".join(lines) or "No words are left."


def check_text(result: Check) -> str:
    if result.accepted_interval is None:
        lines = ["Teach a second take of each word to learn what accuracy to expect."]
    else:
        low, high = result.accepted_interval
        lines = [
            f"Expect the right answer about {result.accepted:.0%} of the time ({low:.0%} to {high:.0%}, from "
            f"{result.tested} takes). The best guess, however unsure, was right for {result.accuracy:.0%}."
        ]
    lines += [advice.text for advice in result.advice]
    return "\n".join(
        lines if result.advice else [*lines, "No word needs another take, and no take looks wrong."]
    )
