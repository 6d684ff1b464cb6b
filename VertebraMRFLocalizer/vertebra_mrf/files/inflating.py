"""Reading a gzip file in large pieces.

`gzip.GzipFile` takes the interpreter's lock back after every few kilobytes, and so crawls beside another thread.
"""

import zlib
from typing import BinaryIO

_GZIP = 16 + zlib.MAX_WBITS


class Inflater:
    """Reads on through a file's members, whose checksums zlib compares as it passes their ends."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._member, self._packed = file, zlib.decompressobj(_GZIP), b""

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end. `EOFError` if that comes inside a member."""
        while True:
            self._packed = self._packed or self._file.read(size)
            if self._member.eof:
                if not (packed := self._packed.lstrip(b"\0")) and not self._packed:
                    return b""
                self._packed = packed
                if not packed:
                    continue
                self._member = zlib.decompressobj(_GZIP)
            had_input, data = bool(self._packed), self._member.decompress(self._packed, size)
            self._packed = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            if data:
                return data
            if not (had_input or self._member.eof):
                raise EOFError
