"""Monologues and simulated conversations, cut from a corpus."""

from functools import lru_cache

import numpy as np

from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.corpus.corpora import read_corpus
from voxkernel.training.split import grouped

RATE = 16_000
_MOST_JOINED = 8
_ONE_SITTING = {"librispeech", "an4", "speechocean762", None}  # elsewhere, each file may be from another day


class Sessions:
    """A corpus as lists of utterances that were recorded at one sitting."""

    def __init__(self, corpus, rng):
        def sitting(one):
            return one.speaker, one.session if one.corpus in _ONE_SITTING else one.id

        self.rng, self.all = rng, [tuple(own) for own in grouped(read_corpus(corpus), sitting).values()]
        # Lone files count for little, or a corpus of them would be nearly all that is drawn.
        weights = np.array([min(len(own), 4) ** 2 for own in self.all])
        self._weights = weights / weights.sum()

    def draw(self):
        return self.all[self.rng.choice(len(self.all), p=self._weights)]

    def stranger(self, to, *, same_sex=True):
        """Another speaker's session in the same corpus."""
        like = (to[0].corpus, to[0].clip.sex, same_sex)
        others = [
            own
            for own in self.all
            if own[0].speaker != to[0].speaker
            and (own[0].corpus, like[1], own[0].clip.sex == like[1]) == like
        ]
        return others[self.rng.integers(len(others))] if others else self.draw()

    def excerpt(self, session, seconds):
        samples, length = _joined(session[:_MOST_JOINED]), int(seconds * RATE)
        return samples[self.rng.integers(max(len(samples) - length, 0) + 1) :][:length]

    def conversation(self, first, second, seconds, turn_seconds=2.5):
        """At one level. Each talker keeps their own microphone."""
        sides, turn = [self.excerpt(each, seconds / 2) for each in (first, second)], int(turn_seconds * RATE)
        return np.concatenate(
            [x[at : at + turn] for at in range(0, max(map(len, sides)), turn) for x in sides]
        )


@lru_cache(maxsize=1000)
def _joined(session):
    recordings = (read_audio(one.clip) for one in session)
    samples = np.concatenate([resample(each.samples, each.rate, RATE) for each in recordings])
    return samples * np.float32(0.03 / samples.std())
