"""Between our objects and a manifest with arrays.

The manifest lists objects, each after those it refers to, so shared ones are stored once and none can contain itself.
"""

import dataclasses
import math
import os
import types
import typing
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from metricstudio.core.options import check_options
from metricstudio.storage.archive import Damaged, require
from metricstudio.storage.catalogue import class_named, name_of

_LIBRARIES = ("metricstudio", "numpy", "scipy", "scikit-learn", "numba", "polars", "pillow")


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class Packer:
    """Paths are stored relative to `folder`, so that a file can move together with its data."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arrays: list[np.ndarray] = []
        self._objects: list[dict[str, Any]] = []
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}  # holds each value, so that its id is not reused

    def manifest(self, root: Any) -> dict[str, Any]:
        self._pack(root)
        return {"libraries": library_versions(), "objects": self._objects}

    def _pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self._pack(item) for item in value]
        if isinstance(value, list):
            return {"list": [self._pack(item) for item in value]}
        if isinstance(value, dict):
            return {"dict": self._pack_named(value)}
        if isinstance(value, Path):
            same_drive = value.absolute().anchor == self.folder.anchor
            return {"path": Path(os.path.relpath(value, self.folder) if same_drive else value).as_posix()}
        if id(value) not in self._seen:
            packed = self._pack_array(value) if isinstance(value, np.ndarray) else self._pack_object(value)
            self._seen[id(value)] = value, packed
        return self._seen[id(value)][1]

    def _pack_named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self._pack(value) for name, value in values.items()}

    def _pack_array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.kind in "OT":
            array = np.array(array.tolist(), dtype=str)
        narrow = array.dtype == np.int64 and array.size > 0
        if narrow:  # row numbers are most of a project
            array = array.astype(np.min_scalar_type(-max(abs(int(array.min())), int(array.max())) - 1))
        self.arrays.append(array)
        return {"int64" if narrow else "array": len(self.arrays) - 1}

    def _pack_object(self, value: Any) -> dict[str, Any]:
        if not name_of(type(value)):
            raise TypeError(f"{type(value).__name__} is not in the catalogue of what can be saved")
        names = [field.name for field in dataclasses.fields(value) if field.init and not field.name.startswith("_")]
        record = {
            "kind": name_of(type(value)),
            "fields": self._pack_named({name: getattr(value, name) for name in names}),
        }
        if fitted := {name: item for name, item in vars(value).items() if _is_fitted(name) and name not in names}:
            record["fitted"] = self._pack_named(fitted)
        self._objects.append(record)
        return {"object": len(self._objects) - 1}


class Unpacker:
    """A path is looked for from each of `folders` in turn."""

    def __init__(self, arrays: list[np.ndarray], folders: list[Path]) -> None:
        self._arrays, self._folders = arrays, folders
        self._objects: list[Any] = []

    def root(self, manifest: dict[str, Any]) -> Any:
        for record in manifest["objects"]:
            self._objects.append(self._unpack_object(record))
        return self._objects[-1]

    def _unpack(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self._unpack, value))
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        match tag:
            case "float":
                return float(content)
            case "list":
                return list(map(self._unpack, content))
            case "dict":
                return self._unpack_named(content)
            case "path":
                places = [Path(os.path.normpath(folder / content)) for folder in self._folders]
                return next(filter(Path.exists, places), places[-1])
            case "int64":
                self._arrays[content] = self._arrays[content].astype(np.int64, casting="safe", copy=False)
                return self._arrays[content]
            case "array":
                return self._arrays[content]
            case "object":
                return self._objects[content]
        raise Damaged("it holds an unknown kind of value")

    def _unpack_named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self._unpack(value) for name, value in values.items()}

    def _unpack_object(self, record: dict[str, Any]) -> Any:
        kind, fields = class_named(record["kind"]), self._unpack_named(record["fields"])
        for name, value in fields.items():
            declared = not name.startswith("_") and name in _hints(kind)
            require(
                declared and _conforms(value, _hints(kind)[name]), f"a {kind.__name__} has a field of the wrong type"
            )
        built = kind(**fields)
        check_options(built)
        for name, value in self._unpack_named(record.get("fitted", {})).items():
            require(_is_fitted(name), f"a {kind.__name__} has an unknown attribute")
            setattr(built, name, value)
        return built


class _Catalogue(dict[str, Any]):
    """Resolves the annotations whose classes are imported only for type checking."""

    def __missing__(self, name: str) -> Any:
        try:
            return class_named(name)
        except Damaged:
            raise KeyError(name) from None


@cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, localns=_Catalogue())


def _conforms(value: Any, hint: Any) -> bool:
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(_conforms(value, option) for option in inner)
    if origin is dict:
        return isinstance(value, dict) and all(_conforms(item, inner[1]) for item in value.values())
    if origin in (tuple, list):
        if not isinstance(value, origin):
            return False
        hints = inner[:1] * len(value) if origin is list or inner[-1] is ... else inner
        return len(hints) == len(value) and all(map(_conforms, value, hints))
    if getattr(hint, "_is_protocol", False):
        return name_of(type(value)) is not None
    return hint is Any or isinstance(value, int | float if hint is float else origin or hint)
