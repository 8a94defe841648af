"""The file format of models, voiceprints and exports: safetensors arrays plus one JSON tree.

A value is a tree of None, booleans, numbers, text, arrays, tuples, dicts with text keys, and
dataclasses marked `@stored`. Loading builds only those classes, so a file cannot run code.
"""

import dataclasses
import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from voxkernel.errors import BadArchive

FORMAT_VERSION = 1
PLUGIN_GROUP = "voxkernel.plugins"

_Arrays = dict[str, NDArray[Any]]
_classes: dict[str, type[Any]] = {}
_tags: dict[type[Any], str] = {}
_modules: list[str] = []
_retired: dict[str, frozenset[str]] = {}
_SHARED_BYTES = 1 << 20  # equal arrays of this size, such as one network in two systems, are saved once


def stored[T](tag: str, *, retired: Iterable[str] = ()) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved. The tag and the field names become part of the file format.

    A new field needs a default. `retired` names fields that older files have, which are skipped on loading.
    """

    def register(cls: type[T]) -> type[T]:
        _classes[tag], _tags[cls], _retired[tag] = cls, tag, frozenset(retired)
        return cls

    return register


def tag_of(cls: type[Any]) -> str:
    return _tags[cls]


def look_for_tags_in(module: str) -> None:
    """Import this module when a file has a tag that is not yet known, and no sooner."""
    _modules.append(module)


def stored_class(tag: str) -> type[Any] | None:
    """The class with this tag, from the package or from an installed plug-in."""
    for module in _modules * (tag not in _classes):
        import_module(module)
    if tag not in _classes:
        from importlib.metadata import entry_points

        for plugin in entry_points(group=PLUGIN_GROUP):
            try:
                plugin.load()
            except Exception as error:  # whatever its module raises
                raise BadArchive(
                    f"The plug-in {plugin.name!r} ({plugin.value}) cannot be imported: {error!r}. "
                    "Mend it, or uninstall it."
                ) from error
    return _classes.get(tag)


@dataclasses.dataclass(frozen=True)
class ByKind:
    """Annotates a field of some settings that holds a stored class, which a recipe names by its `kind`."""

    slot: str  # "embedder", "kernel", ...

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        """The recipe's reader, which is pydantic's context, builds the value."""
        from pydantic_core import core_schema

        return core_schema.with_info_plain_validator_function(
            lambda table, info: info.context(self.slot, table)
        )


def pack(value: object) -> bytes:
    """Serialise a value. Equal values give equal bytes."""
    arrays: _Arrays = {}
    tree = json.dumps(_flatten(value, arrays), separators=(",", ":"))
    header = {"format": FORMAT_VERSION, "crc32": _checksum(tree, arrays), "tree": tree}
    return safetensors.numpy.save(arrays, metadata={"voxkernel": json.dumps(header)})


def unpack[T](data: bytes, expected: type[T], *, source: str) -> T:
    """The value in `data`, which must be an `expected`; `source` names the data in errors."""
    what = _tags.get(expected, "file")
    try:
        arrays = safetensors.numpy.load(data)
        contents = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        header = json.loads(contents["__metadata__"]["voxkernel"])
        if header["format"] > FORMAT_VERSION:
            raise BadArchive(
                f"{source}: written by a newer voxkernel (format {header['format']}; this one "
                f"reads up to {FORMAT_VERSION}). Upgrade voxkernel."
            )
        if header["crc32"] != _checksum(header["tree"], arrays):
            raise BadArchive(f"{source}: damaged (its checksum is wrong). Restore or copy it again.")
        value = _rebuild(json.loads(header["tree"]), arrays, source)
    except BadArchive:
        raise
    except Exception as error:
        raise BadArchive(
            f"{source}: not a voxkernel {what}, or cut short. Check the path, or copy it again."
        ) from error
    if not isinstance(value, expected):
        found = _tags.get(type(value), "file of another kind")
        raise BadArchive(f"{source}: holds a voxkernel {found}, not a {what}. Check the path.")
    return value


def digest(value: object) -> str:
    """A name for a value that changes whenever its content does."""
    return hashlib.sha256(pack(value)).hexdigest()


def _flatten(value: object, arrays: _Arrays) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        if value.nbytes >= _SHARED_BYTES:
            alike = (
                key for key, kept in arrays.items() if (kept.dtype, kept.shape) == (value.dtype, value.shape)
            )
            name = next((key for key in alike if np.array_equal(arrays[key], value)), name)
        arrays[name] = np.asarray(value, order="C")
        return {"array": name}
    if isinstance(value, tuple | list):
        return [_flatten(item, arrays) for item in value]
    if isinstance(value, Mapping):
        return {"dict": {key: _flatten(item, arrays) for key, item in value.items()}}
    if type(value) in _tags and dataclasses.is_dataclass(value):
        fields = {f.name: _flatten(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
        return {"class": _tags[type(value)], "fields": fields}
    raise TypeError(f"cannot save a {type(value).__name__}: make it a dataclass marked @voxkernel.stored")


def _rebuild(node: Any, arrays: _Arrays, source: str) -> Any:
    match node:
        case list():
            return tuple(_rebuild(item, arrays, source) for item in node)
        case {"array": name}:
            return arrays[name]
        case {"dict": items}:
            return {key: _rebuild(item, arrays, source) for key, item in items.items()}
        case {"class": tag, "fields": fields}:
            cls = stored_class(tag)
            if cls is None:
                raise BadArchive(
                    f"{source}: uses a part called {tag!r} that is not installed. "
                    "Install or import the plug-in that defines it, or upgrade voxkernel."
                )
            kept = fields.keys() - _retired[tag]
            return cls(**{key: _rebuild(fields[key], arrays, source) for key in kept})
        case dict():
            raise ValueError("unknown node")
        case _:
            return node


def _checksum(tree: str, arrays: _Arrays) -> int:
    checksum = zlib.crc32(tree.encode())
    for name in sorted(arrays):
        array = arrays[name]
        checksum = zlib.crc32(f"{array.dtype.str}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
