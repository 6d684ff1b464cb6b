"""Writing a gzip file in pieces, on several threads. Most pieces of a mask are empty, and are packed only once."""

import zlib
from functools import lru_cache

import numpy as np

from vertebra_mrf.threads import thread_map

_PIECE_BYTES = 1 << 20
_GZIP_HEADER, _LAST_BLOCK = b"\x1f\x8b\x08\0\0\0\0\0\0\xff", b"\x03\0"  # with neither a date nor a name


def gzip_of(header: bytes, values: np.ndarray) -> bytes:
    """One ordinary member, holding `header` and then the values in C order."""
    data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    strategy = zlib.Z_RLE if values.dtype.kind == "u" else zlib.Z_DEFAULT_STRATEGY  # a label map is all runs

    def pack(start: int) -> bytes:
        piece = data[start : start + _PIECE_BYTES]
        return _deflated(piece.data, strategy) if piece.max() else _blank(len(piece))

    pieces = thread_map(pack, range(0, len(data), _PIECE_BYTES))
    trailer = (zlib.crc32(data.data, zlib.crc32(header)), (len(header) + len(data)) % 2**32)
    ending = b"".join(number.to_bytes(4, "little") for number in trailer)
    return b"".join([_GZIP_HEADER, _deflated(header, strategy), *pieces, _LAST_BLOCK, ending])


def _deflated(data: bytes | memoryview, strategy: int) -> bytes:
    """Blocks that others can follow. Higher levels take four times as long, and save 2% of a CT."""
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, strategy=strategy)
    return packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)


@lru_cache(2)
def _blank(size: int) -> bytes:
    return _deflated(bytes(size), zlib.Z_RLE)
