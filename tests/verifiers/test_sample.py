from collections import Counter
from types import SimpleNamespace

from voxkernel.embedders.training_set import TrainingSet


def corpus(speakers, each):
    examples = [SimpleNamespace(speaker=f"s{n % speakers}") for n in range(speakers * each)]
    return TrainingSet(examples, None, 0, None, "part")


def sizes(data):
    return Counter(Counter(example.speaker for example in data.examples).values())


def test_a_small_corpus_is_taken_whole_and_in_order():
    data = corpus(5, 30)
    assert all(a is b for a, b in zip(data.sample(4000).examples, data.examples, strict=True))


def test_a_sample_of_many_speakers_keeps_several_recordings_of_each():
    assert sizes(corpus(5000, 20).sample(4000)) == {8: 500}


def test_a_sample_of_few_speakers_is_even():
    assert sizes(corpus(10, 10_000).sample(4000)) == {400: 10}
