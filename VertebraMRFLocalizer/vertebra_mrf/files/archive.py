"""Nested dataclasses as one zip of JSON and .npy arrays, guided by their type hints. Nothing in a file is executed."""

import dataclasses
import io
import json
import math
import tokenize
import types
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, write_bytes

T = TypeVar("T")

MAX_UNPACKED_BYTES = 1 << 30
MAX_INDEX_BYTES = 1 << 25

_FORMAT = "vertebra-mrf"
_INDEX = "model.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError, EOFError),
    *(LookupError, ValueError, TypeError, RuntimeError, OverflowError),
)


def write_archive(path: PathLike, obj: object, version: int) -> None:
    """Write a dataclass. The same object always gives the same bytes."""
    arrays: list[np.ndarray] = []
    index = {"format": _FORMAT, "version": version, "content": _encode(obj, arrays)}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(_entry(_INDEX), json.dumps(index, separators=(",", ":")))
        for number, array in enumerate(arrays):
            with archive.open(_entry(f"{number}.npy"), "w") as stream:
                np.lib.format.write_array(stream, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
    write_bytes(path, packed.getvalue())


def read_archive(path: PathLike, cls: type[T], version: int) -> T:
    """Read what `write_archive` wrote, checking every size before allocating and every value against its hint."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
            if unpacked > MAX_UNPACKED_BYTES or archive.getinfo(_INDEX).file_size > MAX_INDEX_BYTES:
                raise InputError(f"'{path}' unpacks to more than any model does; get a new copy of the model.")
            with archive.open(_INDEX) as stream:
                index = json.loads(stream.read(MAX_INDEX_BYTES))
            _check_version(path, index, version)
            return _decode(index["content"], cls, cache(lambda name: _read_array(archive, name)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the model '{path}' ({error.strerror}); check the path.") from error
    except _DAMAGE as error:
        raise InputError(f"'{path}' is damaged or is not a model file; get a new copy or train it again.") from error


def is_archive(path: PathLike) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _INDEX in archive.namelist()
    except (OSError, *_DAMAGE):
        return False


def _check_version(path: PathLike, index: dict[str, Any], version: int) -> None:
    _expect(index["format"] == _FORMAT)
    if index["version"] != version:
        age, cure = ("a newer", "update vertebra-mrf") if index["version"] > version else ("an older", "train it again")
        raise InputError(f"'{path}' has {age} model format ({index['version']}, not {version}); {cure}.")


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, not now
    entry.compress_type, entry.create_system, entry.external_attr = zipfile.ZIP_DEFLATED, 3, 0o644 << 16
    return entry


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"$array": f"{len(arrays) - 1}.npy"}
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        fields = {f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value) if f.init}
        return {"$type": type(value).__name__, **fields}
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("an archive's dicts need str keys")
        return {"$dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    return value


def _decode(data: Any, hint: Any, array_of: Callable[[str], np.ndarray]) -> Any:
    if hint in (Any, object):
        hint = np.ndarray | dict | tuple | bool | int | float | str | None
    hint = getattr(hint, "__value__", hint)  # an alias such as NDArray
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, types.UnionType):
        options = sorted((option for option in arguments if _fits(data, option)), key=lambda option: option is float)
        return _decode(data, options[0], array_of)
    _expect(_fits(data, hint))
    if kind is np.ndarray:
        return array_of(data["$array"])
    if dataclasses.is_dataclass(kind):
        hints = _hints_of(kind)
        return hint(**{name: _decode(item, hints[name], array_of) for name, item in data.items() if name != "$type"})
    if kind in (dict, Mapping):
        item_hint = arguments[1] if arguments else Any
        return {key: _decode(item, item_hint, array_of) for key, item in dict(data["$dict"]).items()}
    if kind in (tuple, list, Sequence):
        if kind is not tuple or not arguments or arguments[-1] is Ellipsis:
            arguments = (arguments[0] if arguments else Any,) * len(data)
        items = [_decode(item, item_hint, array_of) for item, item_hint in zip(data, arguments, strict=True)]
        return items if kind is list else tuple(items)
    return data


def _fits(data: Any, hint: Any) -> bool:
    """Whether the outermost layer of JSON data can be a value of this type."""
    hint = getattr(hint, "__value__", hint)
    kind = get_origin(hint) or hint
    tags = data if isinstance(data, dict) else {}
    if kind is Literal:
        return data in get_args(hint)
    if kind is np.ndarray:
        return "$array" in tags
    if kind in (dict, Mapping):
        return "$dict" in tags
    if kind in (tuple, list, Sequence):
        return isinstance(data, list)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return tags.get("$type") == kind.__name__
    return isinstance(data, int | float if kind is float else kind)


_hints_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as stream:
        _expect(np.lib.format.read_magic(stream) == (1, 0))
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        _expect(math.prod(shape) * dtype.itemsize == archive.getinfo(name).file_size - stream.tell())
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _expect(condition: bool) -> None:
    if not condition:
        raise ValueError("the content does not match the format")
