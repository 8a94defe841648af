"""Finding and reading recipes: the built-in ones by name, and users' own as TOML files."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from voxkernel.embedders.onnx import PRESETS, preset_of
from voxkernel.errors import BadRecipe
from voxkernel.recipes.schema import Recipe
from voxkernel.recipes.tables import build, unknown

BUILTIN = Path(__file__).with_name("builtin")
MAX_BYTES = 1 << 20

RecipeSource: TypeAlias = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def recipe_names() -> list[str]:
    """The names of the built-in recipes."""
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def recipe_text(recipe: str | os.PathLike[str]) -> str:
    """The TOML of a built-in recipe, or of a file."""
    name = os.fspath(recipe)
    path = BUILTIN / f"{name.lower()}.toml" if name.lower() in recipe_names() else Path(name).expanduser()
    if not path.is_file():
        raise BadRecipe(f"{name}: no such file, and an {unknown('recipe', name, recipe_names())}")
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
    faults: list[str] = []
    built: Recipe = build(Recipe, {"name": Path(source).stem.lower(), **tables}, "", faults)
    if faults:
        raise BadRecipe("\n".join(f"{source}: {fault}" for fault in faults))
    return built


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
            raise BadRecipe(f"{frontend}: {unknown('preset', frontend, PRESETS)}")
        frontend = PRESETS[frontend.lower()]
    return _merged(part, {"frontend": frontend, "verifier": {"embedder": {"network": network}}})
