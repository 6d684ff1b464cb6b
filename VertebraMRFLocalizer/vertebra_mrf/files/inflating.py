"""Reading a gzip file in large pieces, and before it is asked for.

`gzip.GzipFile` takes the interpreter's lock back after every few kilobytes, and so crawls beside another thread.
Nothing here loads numpy, so that a command can inflate its scan while it imports.
"""

import io
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from queue import Empty, Queue
from typing import BinaryIO, Protocol

_GZIP = 16 + zlib.MAX_WBITS
_AHEAD_BYTES, _AHEAD_PIECES = 5 << 20, 24

_started: dict[Path, "_ReadAhead"] = {}


class Stream(Protocol):
    def read(self, size: int, /) -> bytes | memoryview: ...


def is_zipped(file: io.BufferedReader) -> bool:
    return file.peek(3)[:3] == b"\x1f\x8b\x08"


@contextmanager
def inflated(path: Path) -> Iterator[Stream]:
    """A file's bytes, inflated if its content says so, whatever its name."""
    with closing(_started.pop(path)) if path in _started else _from_start(path) as stream:
        yield stream


@contextmanager
def inflating_ahead(name: str) -> Iterator[None]:
    """Start on a .gz file that will soon be opened with `inflated`, which is also where any error shows."""
    if not (name.lower().endswith(".gz") and os.path.isfile(name)):  # noqa: PTH113 (Path's raises on some names)
        yield
        return
    ahead = _started[Path(name)] = _ReadAhead(Path(name))
    try:
        yield
    finally:
        _started.pop(Path(name), None)
        ahead.close()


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


@contextmanager
def _from_start(path: Path) -> Iterator[Stream]:
    with path.open("rb") as file:
        yield Inflater(file) if is_zipped(file) else file


class _ReadAhead:
    """A stream that a thread keeps a bounded way ahead of its reader."""

    def __init__(self, path: Path) -> None:
        self._pieces: Queue[bytes | memoryview | Exception] = Queue(_AHEAD_PIECES)
        self._rest, self._ended, self._closed = memoryview(b""), False, False
        self._thread = threading.Thread(target=self._fill, args=(path,), daemon=True)
        self._thread.start()

    def read(self, size: int) -> memoryview:
        if not (self._rest or self._ended):
            piece = self._pieces.get()
            self._ended = not piece or isinstance(piece, Exception)
            if isinstance(piece, Exception):
                raise piece
            self._rest = memoryview(piece)
        data, self._rest = self._rest[:size], self._rest[size:]
        return data

    def close(self) -> None:
        self._closed = True
        while self._thread.is_alive():  # it may be waiting for room
            with suppress(Empty):
                self._pieces.get(timeout=0.001)

    def _fill(self, path: Path) -> None:
        try:
            with _from_start(path) as stream:
                while not self._closed and (piece := stream.read(_AHEAD_BYTES)):
                    self._pieces.put(piece)
            self._pieces.put(b"")
        except Exception as error:
            self._pieces.put(error)
