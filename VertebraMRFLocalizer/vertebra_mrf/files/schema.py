"""The words in which a stored format is declared. Decoding checks every value, and raises ValueError on a misfit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

Store = Callable[[np.ndarray], dict[str, Any]]
"""Puts an array into the file, and gives the JSON that refers to it."""

Load = Callable[[dict[str, Any]], np.ndarray]
Sizes = dict[str, int]


class Kind(Protocol):
    def encode(self, value: Any, store: Store) -> Any: ...

    def decode(self, data: Any, load: Load, sizes: Sizes) -> Any: ...


def expect(condition: object) -> None:
    if not condition:
        raise ValueError("the content does not match the format")


def _expect_size(name: str, size: int, sizes: Sizes) -> None:
    expect(name == "_" or size == (int(name) if name.isdigit() else sizes.setdefault(name, size)))


@dataclass(frozen=True)
class Scalar:
    types: tuple[type, ...]

    def encode(self, value: Any, store: Store) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def decode(self, data: Any, load: Load, sizes: Sizes) -> Any:
        expect(type(data) in self.types)
        return data


TEXT, FLAG, COUNT, NUMBER = Scalar((str,)), Scalar((bool,)), Scalar((int,)), Scalar((int, float))


@dataclass(frozen=True)
class Array:
    """`shape` is such as `"n 3"`. A name has one size throughout its part, `_` is any size, and None any shape."""

    shape: str | None
    dtype_kinds: str = "f"

    def encode(self, value: np.ndarray, store: Store) -> Any:
        return store(value)

    def decode(self, data: Any, load: Load, sizes: Sizes) -> np.ndarray:
        array = load(data)
        expect(array.dtype.kind in self.dtype_kinds)
        for name, size in zip(self.shape.split(), array.shape, strict=True) if self.shape else ():
            _expect_size(name, size, sizes)
        return array


@dataclass(frozen=True)
class ListOf:
    """Read as a tuple. `length` is a size, as in an array's shape."""

    item: Kind
    length: str = "_"

    def encode(self, value: Any, store: Store) -> Any:
        return [self.item.encode(item, store) for item in value]

    def decode(self, data: Any, load: Load, sizes: Sizes) -> tuple:
        expect(isinstance(data, list))
        _expect_size(self.length, len(data), sizes)
        return tuple(self.item.decode(item, load, sizes) for item in data)


@dataclass(frozen=True)
class MapOf:
    item: Kind

    def encode(self, value: Mapping[str, Any], store: Store) -> Any:
        return {key: self.item.encode(item, store) for key, item in value.items()}

    def decode(self, data: Any, load: Load, sizes: Sizes) -> dict[str, Any]:
        return {key: self.item.decode(item, load, sizes) for key, item in data.items()}


@dataclass(frozen=True)
class Maybe:
    item: Kind

    def encode(self, value: Any, store: Store) -> Any:
        return None if value is None else self.item.encode(value, store)

    def decode(self, data: Any, load: Load, sizes: Sizes) -> Any:
        return None if data is None else self.item.decode(data, load, sizes)


@dataclass(frozen=True)
class Part:
    """An object that is stored under `name`, with `fields` by their stored keys, and that `make` builds.

    `attributes` has the code's name for a key, where the two differ. `valid` checks what sizes alone cannot.
    """

    name: str
    make: type
    fields: Mapping[str, Kind]
    attributes: Mapping[str, str] = field(default_factory=dict)
    valid: Callable[[Any], object] = lambda _: True

    def encode(self, value: Any, store: Store) -> Any:
        own = {key: getattr(value, self.attributes.get(key, key)) for key in self.fields}
        return {"part": self.name} | {key: kind.encode(own[key], store) for key, kind in self.fields.items()}

    def decode(self, data: Any, load: Load, sizes: Sizes) -> Any:
        expect(data["part"] == self.name and data.keys() == {"part", *self.fields})
        own: Sizes = {}
        value = self.make(
            **{self.attributes.get(k, k): kind.decode(data[k], load, own) for k, kind in self.fields.items()}
        )
        expect(self.valid(value))
        return value


@dataclass(frozen=True)
class OneOf:
    parts: tuple[Part, ...]

    def encode(self, value: Any, store: Store) -> Any:
        return {part.make: part for part in self.parts}[type(value)].encode(value, store)

    def decode(self, data: Any, load: Load, sizes: Sizes) -> Any:
        return {part.name: part for part in self.parts}[data["part"]].decode(data, load, sizes)
