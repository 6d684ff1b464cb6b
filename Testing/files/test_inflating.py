import gzip
import io
import threading
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vertebra_mrf.files import inflating
from vertebra_mrf.files.deflating import gzip_of
from vertebra_mrf.files.inflating import Inflater


def inflated(packed, size=1000):
    stream, pieces = Inflater(io.BytesIO(packed)), []
    while piece := stream.read(size):
        assert len(piece) <= size
        pieces.append(piece)
    return b"".join(pieces)


@given(st.lists(st.tuples(st.binary(), st.integers(1, 50), st.integers(0, 9)), min_size=1), st.integers(1, 99))
def test_members_and_padding_read_as_the_standard_library_reads_them(members, size):
    packed = b"".join(gzip.compress(data * repeats) + bytes(zeros) for data, repeats, zeros in members)
    assert inflated(packed, size) == gzip.decompress(packed)


def test_a_cut_or_changed_file_raises():
    packed = gzip.compress(bytes(range(256)) * 50)
    with pytest.raises(EOFError):
        inflated(packed[:-3])
    with pytest.raises(zlib.error):
        inflated(packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:])


def read_ahead(path):
    with inflating.inflating_ahead(str(path)), inflating.inflated(path) as stream:
        return b"".join(iter(lambda: bytes(stream.read(70)), b""))


def test_reading_ahead_gives_the_same_bytes_and_the_same_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(inflating, "_AHEAD_BYTES", 100)
    data, path = np.random.default_rng(0).bytes(20_000), tmp_path / "a.nii.gz"
    for stored in (gzip.compress(data), data):
        path.write_bytes(stored)
        assert read_ahead(path) == data
    path.write_bytes(gzip.compress(data)[:-3])
    with pytest.raises(EOFError):
        read_ahead(path)


def test_a_head_start_that_nobody_uses_ends_and_leaves_the_file_to_be_read_anew(tmp_path, monkeypatch):
    monkeypatch.setattr(inflating, "_AHEAD_BYTES", 10)
    (path := tmp_path / "a.nii.gz").write_bytes(gzip.compress(bytes(10**7)))
    before = set(threading.enumerate())
    with inflating.inflating_ahead(str(path)):
        (thread,) = set(threading.enumerate()) - before
    thread.join(10)
    assert not thread.is_alive()
    path.write_bytes(gzip.compress(b"new"))
    with inflating.inflated(path) as stream:
        assert stream.read(9) == b"new"


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_what_is_packed_in_pieces_is_one_member_to_the_standard_library(dtype):
    values = np.zeros((7, 700, 701), dtype)
    values[3, :50] = np.random.default_rng(0).integers(100, size=(50, 701))
    stream = zlib.decompressobj(31)
    assert stream.decompress(gzip_of(b"header", values[:, ::-1])) == b"header" + values[:, ::-1].tobytes()
    assert (stream.eof, stream.unused_data) == (True, b"")
