import io
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

from vertebra_mrf.errors import InputError
from vertebra_mrf.files import archive
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.schema import NUMBER, TEXT, Array, ListOf, Maybe, Part


@dataclass(frozen=True)
class Layer:
    weights: np.ndarray
    biases: np.ndarray
    name: str
    span: tuple[int, float] | None = None


FIELDS = {"weights": Array("_ n"), "biases": Array("n"), "title": TEXT, "span": Maybe(ListOf(NUMBER, "2"))}
SCHEMA = Part("layer", Layer, FIELDS, attributes={"title": "name"})
WEIGHTS = np.arange(6, dtype=np.float16).reshape(2, 3).T


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "m.vmrf", Layer(WEIGHTS, np.ones(2), "b", (1, np.inf)), SCHEMA)
    return tmp_path / "m.vmrf"


def replace_entry(path, name, change):
    with zipfile.ZipFile(path) as old:
        entries = {entry: old.read(entry) for entry in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for entry, data in entries.items():
            new.writestr(entry, change(data) if entry == name else data)


def test_a_value_comes_back_and_gives_the_same_bytes(path, tmp_path):
    layer = read_archive(path, SCHEMA)
    np.testing.assert_array_equal(layer.weights, WEIGHTS, strict=True)
    assert (layer.name, layer.span) == ("b", (1, np.inf))
    write_archive(tmp_path / "again.vmrf", layer, SCHEMA)
    assert (tmp_path / "again.vmrf").read_bytes() == path.read_bytes()


def test_an_older_version_is_migrated_and_a_newer_one_is_explained(path):
    migrations = [lambda content: content | {"title": content["title"] + "2"}] * 2
    write_archive(path, read_archive(path, SCHEMA, migrations), SCHEMA, migrations)
    assert read_archive(path, SCHEMA, migrations).name == "b22"
    with pytest.raises(InputError, match=r"newer.*update"):
        read_archive(path, SCHEMA)


def test_no_damage_gives_a_traceback_or_other_numbers(path):
    whole = path.read_bytes()
    refused = 0
    for place in range(len(whole)):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(data)
            try:
                assert (read_archive(path, SCHEMA).weights == WEIGHTS).all()
            except InputError:
                refused += 1
    assert refused > 1.5 * len(whole)


def array_header(descr, shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
    return stream.getvalue() + bytes(8)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("0.npy", lambda _: array_header("<f8", (10**6, 10**6))),
        ("0.npy", lambda _: array_header("|O", (1,))),
        ("0.npy", lambda data: data.replace(b"}", b"(", 1)),
        ("model.json", lambda data: data.replace(b'"b"', b"3")),
        ("model.json", lambda data: data.replace(b"layer", b"path")),
        ("1.npy", lambda data: data[:-1] + b"\0"),
        ("model.json", lambda data: data.replace(b"[1,Infinity]", b'["1",2]')),
    ],
)
def test_lying_content_is_refused(path, name, change):
    replace_entry(path, name, change)
    with pytest.raises(InputError, match="damaged"):
        read_archive(path, SCHEMA)


def test_an_oversized_model_is_refused(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="more than any model"):
        read_archive(path, SCHEMA)
