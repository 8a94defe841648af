"""From a recipe's tables to the dataclasses that they describe, with every fault named by its key."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from voxkernel.archive import stored_class
from voxkernel.errors import BadRecipe
from voxkernel.recipes.kinds import KINDS


def build(hint: Any, value: Any, where: str, faults: list[str]) -> Any:
    """`value` as the type `hint`. Faults are added to `faults`, and the result is then meaningless."""
    if dataclasses.is_dataclass(value):  # built in Python already
        return value
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType and dataclasses.is_dataclass(arguments[0]) and NoneType in arguments:
        return None if value in (False, "none") else build(arguments[0], value, where, faults)
    if origin is tuple and dataclasses.is_dataclass(arguments[0]) and isinstance(value, list):
        return tuple(build(arguments[0], x, f"{where}[{n}]", faults) for n, x in enumerate(value, 1))
    if origin is not Mapping and hint not in KINDS and not dataclasses.is_dataclass(hint):
        return _value(hint, value, where, faults)
    if hint in KINDS and isinstance(value, str):
        value = {"kind": value}
    if not isinstance(value, Mapping):
        return faults.append(f"{where} must be a table, not {value!r}.")
    if origin is Mapping:
        return {key: build(arguments[1], item, f"{where}.{key}", faults) for key, item in value.items()}
    return (_chosen_kind if hint in KINDS else _table)(hint, value, where, faults)


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    close = difflib.get_close_matches(str(name).lower(), choices, n=1)
    return f"unknown {what}. " + (f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(choices)}.")


def _chosen_kind(slot: Any, table: Mapping[str, Any], where: str, faults: list[str]) -> Any:
    """Any installed plug-in may fill a slot; the package's own parts fill only theirs."""
    kind, own = table.get("kind"), KINDS[slot]
    cls = stored_class(kind) if isinstance(kind, str) else None
    if cls is None or (cls.__module__.startswith("voxkernel.") and kind not in own):
        return faults.append(unknown(f"kind {kind!r} in {where}", kind, own))
    return _table(cls, {key: item for key, item in table.items() if key != "kind"}, where, faults)


def _table(cls: Any, table: Mapping[str, Any], where: str, faults: list[str]) -> Any:
    fields, hints = {field.name: field for field in dataclasses.fields(cls)}, get_type_hints(cls)
    prefix, faults_before = where and f"{where}.", len(faults)
    faults += [unknown(f"key '{prefix}{key}'", key, fields) for key in table if key not in fields]
    faults += [
        f"the key '{prefix}{name}' is missing. Add it."
        for name, field in fields.items()
        if name not in table and field.default is field.default_factory is dataclasses.MISSING
    ]
    values = {key: build(hints[key], table[key], prefix + key, faults) for key in table if key in fields}
    if len(faults) > faults_before:
        return None
    try:
        return cls(**values)
    except (ValueError, BadRecipe) as error:
        return faults.append(f"{where or 'the recipe'}: {error}.")


def _value(hint: Any, value: Any, where: str, faults: list[str]) -> Any:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    try:
        return TypeAdapter(hint, config=ConfigDict(allow_inf_nan=False)).validate_python(value)
    except ValidationError as error:
        return faults.append(f"{where} = {value!r}: {error.errors()[0]['msg'].lower()}.")
