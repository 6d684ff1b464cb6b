"""A seal is a file's own digest, kept where its readers do not look. Any edit breaks it, and any copy keeps it."""

import hashlib
import re
import zlib
from collections.abc import Callable
from pathlib import Path

_SEAL = re.compile(rb"vertebra-mrf seal ([0-9a-f]{32})")
_GZIP_FLAGS, _GZIP_HEADER_BYTES, _GZIP_HAS_COMMENT = 3, 10, 0x10
_PNG_END_BYTES = 12
SEAL_BYTES = 50
"""A binary STL file leaves so many free at the start of its header."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _png_text(text: bytes) -> bytes:
    body = b"tEXtComment\0" + text
    return (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)


def _after_first_line(data: bytes) -> int:
    return data.index(b"\n") + 1


# By suffix: where the seal goes, and the format's wrapping for a comment.
_COMMENTS: dict[str, tuple[Callable[[bytes], int], Callable[[bytes], bytes]]] = {
    ".json": (lambda data: data.rindex(b"\n}"), lambda text: b',\n "seal": "%s"' % text),
    ".nrrd": (_after_first_line, lambda text: b"# %s\n" % text),
    ".tfm": (_after_first_line, lambda text: b"#%s\n" % text),
    ".ply": (lambda data: data.index(b"\nelement") + 1, lambda text: b"comment %s\n" % text),
    ".gz": (lambda _: _GZIP_HEADER_BYTES, lambda text: text + b"\0"),
    ".png": (lambda data: len(data) - _PNG_END_BYTES, _png_text),
    **dict.fromkeys((".html", ".md"), (len, lambda text: b"<!-- %s -->\n" % text)),
    **dict.fromkeys((".nii", ".jpg", ".jpeg"), (len, lambda text: text)),  # after the end of the image
}


def with_seal(path: Path, data: bytes) -> dict[Path, bytes]:
    """Add a seal to a file's contents, and give the files to write.

    The files to write. A format without comments, as CSV is, gets its seal in a hidden file beside it.
    """
    suffix = path.suffix.lower()
    if suffix == ".stl":
        return {path: _seal_of(data[SEAL_BYTES:]) + data[SEAL_BYTES:]}
    if suffix not in _COMMENTS:
        return {path: data, _beside(path): _seal_of(data)}
    if suffix == ".gz":
        data = data[:_GZIP_FLAGS] + bytes([_GZIP_HAS_COMMENT]) + data[_GZIP_FLAGS + 1 :]
    place, wrap = _COMMENTS[suffix]
    return {path: data[: place(data)] + wrap(_seal_of(data)) + data[place(data) :]}


def is_sealed(path: Path, data: bytes) -> bool:
    """Whether these contents of a file are, to the byte, what `with_seal` gave."""
    if path.suffix.lower() == ".stl":
        return data[:SEAL_BYTES] == _seal_of(data[SEAL_BYTES:])
    if path.suffix.lower() not in _COMMENTS:
        return _beside(path).is_file() and _beside(path).read_bytes() == _seal_of(data)
    wrap = _COMMENTS[path.suffix.lower()][1]
    found = _SEAL.search(data)
    return found is not None and found[0] == _seal_of(data.replace(wrap(found[0]), b"", 1))


def _seal_of(data: bytes) -> bytes:
    return f"vertebra-mrf seal {digest(data)}".encode()


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.seal")
