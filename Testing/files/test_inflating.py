import gzip
import io
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
