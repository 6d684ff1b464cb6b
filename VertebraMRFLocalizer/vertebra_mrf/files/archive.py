"""A value of some schema as one zip of JSON and .npy arrays. Nothing in a file is executed."""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, write_bytes
from vertebra_mrf.files.schema import Kind, expect

Migrations = Sequence[Callable[[Any], Any]]
"""The step from version 1 to 2, from 2 to 3, and so on. The current version follows from their number."""

MAX_UNPACKED_BYTES = 1 << 30
MAX_INDEX_BYTES = 1 << 25

_FORMAT = "vertebra-mrf"
_INDEX = "model.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError, EOFError),
    *(LookupError, ValueError, TypeError, RuntimeError, OverflowError, AttributeError),
)


def write_archive(path: PathLike, value: object, schema: Kind, migrations: Migrations = ()) -> None:
    """Write a value as its schema says. The same value always gives the same bytes."""
    entries = {_INDEX: b""}

    def store(array: np.ndarray) -> dict[str, Any]:
        name, stream = f"{len(entries) - 1}.npy", io.BytesIO()
        np.lib.format.write_array(stream, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
        entries[name] = stream.getvalue()
        return {"array": name, "crc32": zlib.crc32(entries[name])}

    index = {"format": _FORMAT, "version": len(migrations) + 1, "content": schema.encode(value, store)}
    entries[_INDEX], packed = json.dumps(index, separators=(",", ":")).encode(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in entries.items():
            archive.writestr(_entry(name), data)
    write_bytes(path, packed.getvalue())


def read_archive(path: PathLike, schema: Kind, migrations: Migrations = ()) -> Any:
    """Read any version up to the current one, checking every size before allocating."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
            if unpacked > MAX_UNPACKED_BYTES or archive.getinfo(_INDEX).file_size > MAX_INDEX_BYTES:
                raise InputError(f"'{path}' unpacks to more than any model does; get a new copy of the model.")
            with archive.open(_INDEX) as stream:
                index = json.loads(stream.read(MAX_INDEX_BYTES))
            expect(index["format"] == _FORMAT and index["version"] >= 1)
            if index["version"] > len(migrations) + 1:
                raise InputError(f"'{path}' has a newer model format ({index['version']}); update vertebra-mrf.")
            for migrate in migrations[index["version"] - 1 :]:
                index["content"] = migrate(index["content"])
            return schema.decode(index["content"], partial(_read_array, archive), {})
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


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, not now
    entry.compress_type, entry.create_system, entry.external_attr = zipfile.ZIP_DEFLATED, 3, 0o644 << 16
    return entry


def _read_array(archive: zipfile.ZipFile, reference: dict[str, Any]) -> np.ndarray:
    entry = archive.getinfo(reference["array"])
    expect(reference.get("crc32", entry.CRC) == entry.CRC)  # the zip's own would pass for another array too
    with archive.open(entry) as packed:
        stream = io.BytesIO(data := packed.read(entry.file_size))
    expect(np.lib.format.read_magic(stream) == (1, 0))
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape, order="F" if is_fortran else "C")
