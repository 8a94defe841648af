"""Steps that can be taken back exactly, for as long as nothing else has changed their takes."""

import secrets
from dataclasses import replace

from voxkernel.errors import StaleVersion
from voxkernel.words.vocabulary import Step, Vocabulary

MAX_STEPS = 20


def with_step(old: Vocabulary, new: Vocabulary) -> tuple[Vocabulary, str | None]:
    """`new`, with a record of any takes that it added to `old` or moved; and that step's id."""
    was = {take.digest: (take.word, take.number, take.file) for take in old.takes}
    placed = set(new.takes) - set(old.takes)
    if not placed:
        return new, None
    step = Step(
        secrets.token_hex(8),
        {take.digest: was.get(take.digest) for take in new.takes if take in placed},
        {word: meaning for word, meaning in old.meanings.items() if word not in new.words},
        tuple(sorted(set(new.retired) - set(old.retired))),
    )
    new = new.closing_steps(step.before, ()).holding(new.takes)
    return replace(new, steps=(*new.steps, step)[-MAX_STEPS:]), step.id


def undone(vocabulary: Vocabulary, step_id: str | None) -> Vocabulary:
    """Without that step, or the newest one: its new takes go, and those that it moved return."""
    steps = [step for step in vocabulary.steps if step_id in (None, step.id)]
    if not steps:
        raise StaleVersion(
            "That cannot be undone: it was undone already, or its takes or words have changed since. "
            "Move or forget the take instead."
        )
    step = steps[-1]
    takes = [take for take in vocabulary.takes if take.digest not in step.before]
    for digest, was in step.before.items():
        if was:
            word, number, file = was
            used = [take.number for take in takes if take.word == word]
            number = max(used) + 1 if number in used else number
            takes.append(replace(vocabulary.take(digest), word=word, number=number, file=file))
    return replace(
        vocabulary,
        meanings={**step.meanings, **vocabulary.meanings},
        retired=tuple(each for each in vocabulary.retired if each not in step.retired),
        steps=tuple(other for other in vocabulary.steps if other is not step),
    ).holding(takes)
