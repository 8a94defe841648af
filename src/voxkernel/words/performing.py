"""Carry out the commands in a stream, while listening goes on."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from voxkernel.arrays import Samples
from voxkernel.words.actions import ActionFailed, speak
from voxkernel.words.listener import Listener
from voxkernel.words.results import Command, Heard

type Report = Callable[[ActionFailed], None]


@dataclass(frozen=True)
class Performer:
    user: str
    report: Report  # is told of each failure
    act: bool
    speak: bool
    hears_itself: bool  # the stream is a microphone, which must not take a spoken sentence for a command

    def commands(
        self, listener: Listener, blocks: Iterable[Samples], on_heard: Callable[[Heard], None]
    ) -> Iterator[Command]:
        """Actions run beside the listening, in the order of their commands. At the end it waits for them."""
        with ThreadPoolExecutor(1, "voxkernel-action") as worker:
            for heard in _heard(listener, blocks):
                on_heard(heard)
                if command := heard.command:
                    if self.act and (action := listener.vocabulary.meaning(command.word).action):
                        worker.submit(
                            self._attempt, command.word, action, {"user": self.user, **vars(command)}
                        )
                    yield command
                    self._say(listener, command.word, command.sentence)
                elif heard.status == "confirm":
                    self._say(listener, str(heard.word), f"{heard.word}?")

    def _say(self, listener: Listener, word: str, text: str | None) -> None:
        if self.speak and text:
            began = time.monotonic()
            self._attempt(word, speak, text)
            if self.hears_itself:
                listener.ignore(time.monotonic() - began)

    def _attempt[T](self, word: str, job: Callable[[T], None], given: T) -> None:
        try:
            job(given)
        except ActionFailed as error:
            self.report(ActionFailed(f"{word!r} was heard, but {error}"))


def _heard(listener: Listener, blocks: Iterable[Samples]) -> Iterator[Heard]:
    """A second at a time, so that a long file gives its first command soon."""
    for block in blocks:
        for start in range(0, len(block), listener.rate):
            yield from listener.feed(block[start : start + listener.rate])
    yield from listener.finish()
