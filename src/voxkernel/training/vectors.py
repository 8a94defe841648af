"""Training a recipe's back end on vectors that another toolkit made, with no audio."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.arrays import Vector
from voxkernel.audio.recording import Clip
from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.vector_files import VectorSource, read_vectors
from voxkernel.corpus.vector_lists import read_vector_corpus
from voxkernel.embedders.precomputed import GivenVector, Precomputed
from voxkernel.embedders.space import VectorSettings
from voxkernel.errors import BadList, BadRecipe, UnusableAudio
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.scoring.trials import LabelledScores
from voxkernel.training.examples import Variation
from voxkernel.training.groups import Member, two_sittings
from voxkernel.training.parts import Examples, check_domain, train_parts
from voxkernel.training.runner import CachingRunner
from voxkernel.training.schema import PartRecipe, Recipe
from voxkernel.training.split import Roles, by_speaker, grouped
from voxkernel.training.thresholds import measure_members
from voxkernel.verifiers.fused import Fused

_PER_SITTING = 4  # held-out recordings that are enrolled together, at most


@dataclass(frozen=True, eq=False)
class _Example(GivenVector):
    utterance: Utterance
    variation: Variation

    @property
    def speaker(self) -> str:
        return self.utterance.speaker

    @property
    def group(self) -> int | None:
        return self.variation.group


@dataclass(frozen=True, eq=False)
class GivenVectors:
    labelled: Mapping[str, Vector]
    domain: Mapping[str, Vector]

    @classmethod
    def read(cls, source: VectorSource, domain: ListPath | None) -> GivenVectors:
        given = cls(read_vectors(source), {} if domain is None else read_vectors(domain))
        if domain is not None:
            check_domain(domain, len(given.domain))
            if (size := _size(given.domain)) != _size(given.labelled):
                raise BadList(
                    f"{domain}: its vectors have {size} numbers, and the others {_size(given.labelled)}. "
                    "Use one network for both."
                )
        return given

    def read_corpus(self, path: ListPath, encoding: str | None) -> list[Utterance]:
        return read_vector_corpus(path, self.labelled, encoding)

    def back_end_of(self, recipe: Recipe) -> Recipe:
        """The recipe's first part that compares vectors, with these in place of its embedder."""
        for part in recipe.parts.values():
            if isinstance(part.verifier, VectorSettings):
                verifier = replace(part.verifier, embedder=Precomputed(_size(self.labelled)))
                own = PartRecipe(frontend=FrontEnd(), verifier=verifier, normalization=part.normalization)
                return replace(recipe, parts={"vectors": own})
        raise BadRecipe(
            f"{recipe.name}: scores frames, so it cannot use --vectors. "
            "Use `ivector-plda` for PLDA, `neural` for the cosine, or `gmm-svm` for an SVM."
        )

    def train(self, recipe: Recipe, roles: Roles, runner: CachingRunner) -> tuple[Fused, LabelledScores]:
        """The trained part, and its trials of the held-out speakers."""

        def usable(
            copies: Sequence[tuple[Utterance, Variation]], vectors: Mapping[str, Vector]
        ) -> list[_Example]:
            examples = []
            for one, variation in copies:
                try:
                    examples.append(_Example(one.id, vectors[one.id], one.clip.sex, one, variation))
                except UnusableAudio as error:
                    runner.skip(error)
            return examples

        background, cohort = (
            usable([(one, Variation()) for one in own], self.labelled)
            for own in (roles.background, roles.cohort)
        )
        domain = usable([(Utterance(key, Clip(key), key), Variation()) for key in self.domain], self.domain)
        fused = train_parts(recipe, Examples(background, cohort or background, domain), runner)
        members = list(_members(roles.dev, recipe))
        copies = dict.fromkeys(copy for member in members for copy in (*member.enrolment, *member.tests))
        return fused, measure_members(fused, recipe, members, usable(list(copies), self.labelled), runner)


def _members(dev: Sequence[Utterance], recipe: Recipe) -> Iterator[Member]:
    """One group for each sex and corpus. Without audio, no condition can be simulated for it."""
    rng, speakers = np.random.default_rng(recipe.seed), list(by_speaker(dev).values())
    chosen = [speakers[at] for at in np.sort(rng.permutation(len(speakers))[: recipe.calibration.speakers])]
    populations = list(grouped(chosen, lambda own: (own[0].clip.sex, own[0].corpus)).values())
    for number, people in enumerate(populations if len(populations) < len(chosen) else [chosen]):
        variation = Variation(group=number)
        for own in people:
            first, second = (sitting[:_PER_SITTING] for sitting in two_sittings(own, rng))
            yield Member(number, [(one, variation) for one in first], [(one, variation) for one in second])


def _size(vectors: Mapping[str, Vector]) -> int:
    return len(next(iter(vectors.values())))
