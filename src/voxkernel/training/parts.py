"""Training a recipe's parts: the examples that they need, and then each verifier and its normalisation."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

from voxkernel.audio.recording import Clip
from voxkernel.corpus.clips import Utterance
from voxkernel.embedders.training_set import Runner, TrainingSet
from voxkernel.errors import BadRecipe, CorpusTooSmall
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.training.augmentation.conditions import Channel
from voxkernel.training.examples import (
    CachedExample,
    Order,
    Talkers,
    UtteranceExample,
    Variation,
    variations_of,
)
from voxkernel.training.groups import GROUP_SIZE, at_other_pitches, draw_groups, orders_for, populations
from voxkernel.training.runner import CachingRunner
from voxkernel.training.schema import PartRecipe, Recipe
from voxkernel.training.split import FEWEST_SPEAKERS, Roles, by_speaker
from voxkernel.verifiers.fused import Fused, Part
from voxkernel.verifiers.svm_cohort import with_rounded_cohort

log = logging.getLogger(__name__)
FEWEST_IN_DOMAIN = 20  # recordings; the mean of fewer is a few voices', not a domain's


@dataclass(frozen=True, eq=False)
class Examples:
    background: Sequence[UtteranceExample]
    cohort: Sequence[UtteranceExample]
    domain: Sequence[UtteranceExample]  # unlabelled; usually none


def check_roles(recipe: Recipe, roles: Roles, *, has_domain: bool) -> None:
    """Refuse, before the long work, what the parts could not use."""
    for name, part in recipe.parts.items():
        if part.normalization and not roles.cohort and getattr(part.verifier, "keeps_impostors", False):
            raise BadRecipe(
                f"{recipe.name}: the SVMs of parts.{name} would meet the cohort as impostors too. "
                "Set split.cohort above 0, or give --cohort."
            )
    if has_domain and not any(_adapts(part) for part in recipe.parts.values()):
        raise BadRecipe(
            f"{recipe.name}: has no `plda` verifier, and only that adapts to a --domain. Use `ivector-plda`."
        )


def check_domain(source: object, count: int) -> None:
    if count < FEWEST_IN_DOMAIN:
        raise CorpusTooSmall(
            f"{source}: has {count} recordings, and a domain needs {FEWEST_IN_DOMAIN} at the very least. "
            "Give hundreds, of many people."
        )


def prepare_examples(
    recipe: Recipe, roles: Roles, domain: Sequence[Clip], talkers: Talkers, runner: CachingRunner
) -> Examples:
    background = runner.prepare(recipe, list(_orders(recipe, roles.background)), talkers, "features")
    background += _grouped_examples(recipe, roles.background, talkers, runner)
    cohort = runner.prepare(recipe, list(_orders(recipe, roles.cohort)), talkers, "cohort: features")
    wanted = {Variation(): list(dict.fromkeys(part.frontend for part in recipe.parts.values()))}
    unlabelled = [(Utterance(str(number), clip, str(number)), wanted) for number, clip in enumerate(domain)]
    return Examples(
        background,
        _long_enough(cohort or background, recipe.split.cohort_min_seconds),
        runner.prepare(recipe, unlabelled, talkers, "domain: features") if domain else (),
    )


def train_parts(recipe: Recipe, examples: Examples, runner: Runner) -> Fused:
    parts = {}
    for name, part in recipe.parts.items():
        data, members = (
            TrainingSet(_examples_for(part, own), part.frontend, recipe.seed, runner, name)
            for own in (examples.background, examples.cohort)
        )
        if min(len(set(data.speakers)), len(set(members.speakers))) < FEWEST_SPEAKERS:
            log.warning("%s: left out, as the corpus has too little usable speech of its kind.", name)
            continue
        if domain := _domain_for(name, part, examples.domain):
            # The cohort stands for the strangers whom the model will meet, and needs no labels.
            data, members = replace(data, domain=domain), replace(members, examples=domain)
        verifier = part.verifier.train(data)
        if part.normalization:
            verifier = with_rounded_cohort(part.normalization.train(verifier, members))
        parts[name] = Part(part.frontend, verifier, astuple(part.weights), part.ceiling)
    if not parts:
        raise CorpusTooSmall("Too few speakers have usable speech for this recipe. Add recordings.")
    if not any(part.weights[0] for part in parts.values()):  # a corpus of calls: hear all audio as one
        parts = {name: replace(part, weights=(part.weights[2],) * 3) for name, part in parts.items()}
    return Fused(parts)


def _adapts(part: PartRecipe) -> bool:
    return getattr(part.verifier, "adapts_to_domain", False)


def _domain_for(name: str, part: PartRecipe, domain: Sequence[UtteranceExample]) -> list[UtteranceExample]:
    """The recordings of the bandwidth that the part scores, if they are enough to adapt it."""
    weights = part.weights
    own = [one for one in domain if (weights.telephone if one.quality.narrowband else weights.microphone)]
    if _adapts(part) and len(own) >= FEWEST_IN_DOMAIN:
        return own
    if _adapts(part) and domain:
        log.warning("%s: not adapted, as the domain has %d recordings of its bandwidth.", name, len(own))
    return []


def _grouped_examples(
    recipe: Recipe, utterances: Sequence[Utterance], talkers: Talkers, runner: CachingRunner
) -> list[CachedExample]:
    if not recipe.groups:
        return []
    rest: Channel = "processed" if any(copy.channel == "processed" for copy in recipe.copies) else "any"
    people = populations(utterances, recipe.groups * GROUP_SIZE, recipe.seed, runner.map("groups: pitch"))
    count = min(recipe.groups, 2 * sum(map(len, people)))
    members = at_other_pitches(draw_groups(people, count, ["clean"], 2, recipe.seed + 1, rest))
    orders = orders_for(members, _frontends(recipe, Variation(rest)))
    return runner.prepare(recipe, orders, talkers, "groups: features")


def _orders(recipe: Recipe, utterances: Sequence[Utterance]) -> Iterator[Order]:
    """Each recording and its copies, with the front ends of the parts that train on them."""
    for own in by_speaker(utterances).values():
        for utterance, variations in zip(own, variations_of(recipe, own), strict=True):
            wanted = {variation: _frontends(recipe, variation) for variation in variations}
            yield utterance, {variation: frontends for variation, frontends in wanted.items() if frontends}


def _frontends(recipe: Recipe, variation: Variation) -> list[FrontEnd]:
    parts = recipe.parts.values()
    return list(dict.fromkeys(part.frontend for part in parts if variation.channel in part.channels))


def _examples_for(part: PartRecipe, examples: Sequence[UtteranceExample]) -> list[UtteranceExample]:
    takes_calls = part.weights.crossed or part.weights.telephone
    return [
        example
        for example in examples
        if example.variation.channel in part.channels and (takes_calls or not example.quality.narrowband)
    ]


def _long_enough(cohort: list[CachedExample], seconds: float) -> list[CachedExample]:
    """The recordings with this much speech or, if that is under half of them, the longer half."""
    lengths = sorted(example.quality.seconds for example in cohort)
    if lengths and (median := lengths[len(lengths) // 2]) < seconds:
        log.warning("Cohort: %g s of speech a recording asked for; taking those of %g s.", seconds, median)
        seconds = median
    return [example for example in cohort if example.quality.seconds >= seconds]
