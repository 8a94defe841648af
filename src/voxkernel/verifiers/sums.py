"""Weighted sums of voiceprints and observations: how old evidence fades and new evidence is bounded."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from voxkernel.frontend.quality import Quality
from voxkernel.models.gmm import Stats
from voxkernel.verifiers.phrase_templates import Templates
from voxkernel.verifiers.vector import VectorSum

T = TypeVar("T")

# The fields that are sums over speech.
_SUMS: dict[type[Any], tuple[str, ...]] = {
    Quality: ("seconds",),
    Stats: ("count", "first", "second"),
    Templates: ("sums", "rarity", "count"),
    VectorSum: ("sum", "seconds"),
}


def mix(first: T, second: T, first_weight: float, second_weight: float) -> T:
    """`first`, with each sum in it, however deep, replaced by the weighted total of its and `second`'s.

    Whatever was worked out from the sums, such as an SVM's weights, is stale until `enroll` has run again.
    """
    a: Any = first
    b: Any = second
    mixed = a
    if isinstance(a, Mapping):
        mixed = {key: mix(item, b[key], first_weight, second_weight) for key, item in a.items()}
    elif isinstance(a, tuple):
        mixed = tuple(mix(x, y, first_weight, second_weight) for x, y in zip(a, b, strict=True))
    elif is_dataclass(a) and not isinstance(a, type):
        sums = _SUMS.get(type(a), ())
        pairs = {field.name: (getattr(a, field.name), getattr(b, field.name)) for field in fields(a)}
        weigh = {name: _weighted if name in sums else mix for name in pairs}
        mixed = replace(a, **{n: weigh[n](x, y, first_weight, second_weight) for n, (x, y) in pairs.items()})
    result: T = mixed
    return result


def scaled(value: T, weight: float) -> T:
    return mix(value, value, weight, 0.0)


def has_sums(value: object) -> bool:
    """Whether `mix` finds anything to weigh in it."""
    if type(value) in _SUMS:
        return True
    return is_dataclass(value) and any(has_sums(getattr(value, field.name)) for field in fields(value))


def _weighted(a: Any, b: Any, a_weight: float, b_weight: float) -> Any:
    if isinstance(a, tuple):
        return tuple(_weighted(x, y, a_weight, b_weight) for x, y in zip(a, b, strict=True))
    return a_weight * a + b_weight * b
