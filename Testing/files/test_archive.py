import io
import zipfile
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pytest

from vertebra_mrf.errors import InputError
from vertebra_mrf.files import archive
from vertebra_mrf.files.archive import read_archive, write_archive


@dataclass(frozen=True)
class Leaf:
    weights: np.ndarray


@dataclass(frozen=True)
class Node:
    children: "tuple[Node | Leaf, ...]"
    kind: Literal["a", "b"] = "a"
    span: tuple[int, float] | None = None
    facts: dict[str, Any] | None = None


WEIGHTS = np.arange(6, dtype=np.float16).reshape(2, 3).T
TREE = Node((Leaf(WEIGHTS), Node((), "b", (1, np.inf))), facts={"$type": (1, "x", {"y": None})})


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "m.vmrf", TREE, 2)
    return tmp_path / "m.vmrf"


def replace_entry(path, name, change):
    with zipfile.ZipFile(path) as old:
        entries = {entry: old.read(entry) for entry in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for entry, data in entries.items():
            new.writestr(entry, change(data) if entry == name else data)


def test_nested_dataclasses_come_back_and_give_the_same_bytes(path, tmp_path):
    tree = read_archive(path, Node, 2)
    np.testing.assert_array_equal(tree.children[0].weights, WEIGHTS, strict=True)
    assert (tree.children[1], tree.facts) == (TREE.children[1], TREE.facts)
    write_archive(tmp_path / "again.vmrf", tree, 2)
    assert (tmp_path / "again.vmrf").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(("version", "message"), [(1, "newer.*update"), (3, "older.*train it again")])
def test_another_version_is_explained(path, version, message):
    with pytest.raises(InputError, match=message):
        read_archive(path, Node, version)


def test_no_damage_gives_a_traceback_or_other_numbers(path):
    whole = path.read_bytes()
    refused = 0
    for place in range(len(whole)):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(data)
            try:
                assert (read_archive(path, Node, 2).children[0].weights == WEIGHTS).all()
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
        ("model.json", lambda data: data.replace(b'"b"', b'"c"')),
        ("model.json", lambda data: data.replace(b"Leaf", b"Path")),
        ("model.json", lambda data: data.replace(b"[1,Infinity]", b'["1",2]')),
    ],
)
def test_lying_content_is_refused(path, name, change):
    replace_entry(path, name, change)
    with pytest.raises(InputError, match="damaged"):
        read_archive(path, Node, 2)


def test_an_oversized_model_is_refused(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="more than any model"):
        read_archive(path, Node, 2)
