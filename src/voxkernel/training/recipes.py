"""Finding and reading recipes: the built-in ones by name, and users' own as TOML files."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

from voxkernel.archive import stored_class
from voxkernel.embedders.onnx import PRESETS, preset_of
from voxkernel.errors import BadRecipe
from voxkernel.system.kinds import KINDS
from voxkernel.training.schema import Recipe

BUILTIN = Path(__file__).with_name("builtin")
MAX_BYTES = 1 << 20

type RecipeSource = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def recipe_names() -> list[str]:
    """The names of the built-in recipes."""
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def recipe_text(recipe: str | os.PathLike[str]) -> str:
    """The TOML of a built-in recipe, or of a file."""
    name = os.fspath(recipe)
    path = BUILTIN / f"{name.lower()}.toml" if name.lower() in recipe_names() else Path(name).expanduser()
    if not path.is_file():
        raise BadRecipe(f"{name}: no such file, and an {_unknown('recipe', name, recipe_names())}")
    if path.stat().st_size > MAX_BYTES:
        raise BadRecipe(f"{name}: over 1 MB, so not a recipe. Give a recipe's name or its TOML file.")
    return path.read_text("utf-8-sig", errors="replace")


def load_recipe(recipe: RecipeSource, *, onnx: str | None = None, preset: str | None = None) -> Recipe:
    """A checked recipe from a name, a TOML file or its tables. `onnx` and `preset` choose a network."""
    if isinstance(recipe, Recipe):
        return recipe
    source = "recipe" if isinstance(recipe, Mapping) else os.fspath(recipe)
    try:
        tables = dict(recipe) if isinstance(recipe, Mapping) else tomllib.loads(recipe_text(recipe))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadRecipe(f"{source}: not valid UTF-8 TOML: {error}. Mend it, and save it as UTF-8.") from error
    shared, parts = tables.pop("every_part", {}), tables.get("parts")
    if isinstance(parts, Mapping):
        parts = {name: _merged(shared, part) for name, part in parts.items()}
        networks = {
            name: _with_network(part, onnx, preset) for name, part in parts.items() if _is_neural(part)
        }
        if (onnx or preset) and not networks:
            raise BadRecipe(
                f"{source}: has no neural part, so --onnx and --preset do not apply. Use `neural`."
            )
        tables["parts"] = parts | networks
    from pydantic import ValidationError

    try:
        built: Recipe = _validated(Recipe, _without_none({"name": Path(source).stem.lower(), **tables}))
    except ValidationError as error:
        raise BadRecipe("\n".join(f"{source}: {_fault(each)}" for each in error.errors())) from None
    return built


def _validated(cls: type[Any], table: object) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)
    # Pydantic takes no configuration for a bare dataclass, so it is given as an optional one.
    optional: Any = cls | None
    return TypeAdapter(optional, config=config).validate_python(table, context=_of_kind)


def _of_kind(slot: str, table: Any) -> object:
    """Any installed plug-in may fill a slot; the package's own parts fill only theirs."""
    if is_dataclass(table):  # built in Python already
        return table
    if not isinstance(table, str | Mapping):
        raise ValueError(f"must be a table, not {table!r}")
    keys = {"kind": table} if isinstance(table, str) else dict(table)
    kind = keys.pop("kind", None)
    cls = stored_class(kind) if isinstance(kind, str) else None
    if cls is None or (cls.__module__.startswith("voxkernel.") and kind not in KINDS[slot]):
        raise ValueError(_unknown(f"kind {kind!r}", kind, KINDS[slot]))
    return _validated(cls, keys)


def _without_none(value: Any, key: str = "") -> Any:
    """TOML has no null, so an optional table is turned off with false or "none"."""
    if isinstance(value, Mapping):
        return {name: _without_none(item, name) for name, item in value.items()}
    return None if key in ("normalization", "ubm") and value in (False, "none") else value


def _fault(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in the recipe's own terms."""
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in error["loc"])[1:]
    match error["type"]:
        case "unexpected_keyword_argument":
            close = difflib.get_close_matches(str(error["loc"][-1]).lower(), _every_key(), n=1)
            return f"unknown key '{key}'. " + (f"Did you mean {close[0]!r}?" if close else "Remove it.")
        case "missing":
            return f"the key '{key}' is missing. Add it."
        case "dataclass_type" | "dict_type":
            return f"{key} must be a table, not {error['input']!r}."
        case "value_error":
            return f"{key or 'the recipe'}: {(cause := str(error['ctx']['error']))}" + "." * (
                cause[-1] not in ".?"
            )
    return f"{key} = {error['input']!r}: {error['msg'].lower()}."


def _every_key() -> set[str]:
    waiting = [Recipe, *(stored_class(kind) for kinds in KINDS.values() for kind in kinds)]
    keys: set[str] = set()
    while waiting:
        hint = waiting.pop()
        hints = get_type_hints(hint) if is_dataclass(hint) else {}
        waiting += [*get_args(hint), *hints.values()]
        keys |= hints.keys()
    return keys


def _unknown(what: str, name: object, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    close = difflib.get_close_matches(str(name).lower(), choices, n=1)
    return f"unknown {what}. " + (f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(choices)}.")


def _merged(base: Any, over: Any) -> Any:
    """Tables merge key by key; any other value replaces."""
    if not (isinstance(base, Mapping) and isinstance(over, Mapping)):
        return over
    return {**base, **{key: _merged(base.get(key), item) for key, item in over.items()}}


def _is_neural(part: Any) -> bool:
    match part:
        case {"verifier": {"embedder": {"kind": "onnx"}}}:
            return True
    return False


def _with_network(part: Mapping[str, Any], onnx: str | None, preset: str | None) -> Any:
    """The part with its network and front end. The recipe's preset goes only with the recipe's network."""
    own = part["verifier"]["embedder"].get("network")
    network, frontend = onnx or own, part.get("frontend")
    if preset or (network != own and not isinstance(frontend, Mapping)):
        frontend = preset or preset_of(network)
        if frontend is None:
            raise BadRecipe(
                f"{network}: does not say which toolkit trained it. Give --preset {' or '.join(PRESETS)}."
            )
    if isinstance(frontend, str):
        if frontend.lower() not in PRESETS:
            raise BadRecipe(f"{frontend}: {_unknown('preset', frontend, PRESETS)}")
        frontend = PRESETS[frontend.lower()]
    return _merged(part, {"frontend": frontend, "verifier": {"embedder": {"network": network}}})
