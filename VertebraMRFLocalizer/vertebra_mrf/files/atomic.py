"""Writing files so that they appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from vertebra_mrf.errors import InputError

PathLike = str | os.PathLike[str]

_SCRATCH_PREFIX = ".unfinished-"


def check_writable(path: PathLike) -> None:
    """Refuse an output path before any long work is done. Missing folders are no obstacle."""
    target = Path(path).absolute()
    try:
        if target.is_dir():
            raise InputError(f"'{path}' is a folder; give the name of a file to write.")
        folder = next(parent for parent in target.parents if parent.exists())
    except OSError as error:
        raise _cannot_write(path, error.strerror) from error
    if not folder.is_dir():
        raise _cannot_write(path, f"'{folder}' is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise _cannot_write(path, "the folder is read-only")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path with the same file name, which replaces `path` if the block ends without an error."""
    check_writable(path)
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=target.parent) as scratch:
            temporary = Path(scratch, target.name)
            yield temporary
            temporary.replace(target)
    except OSError as error:
        raise _cannot_write(path, error.strerror) from error


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """A UTF-8 file to write, with line ends as given. Bytes of a file name that are not text become escapes."""
    with (
        atomic_path(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def write_text(path: PathLike, text: str) -> None:
    """Write a whole text through `open_text`."""
    with open_text(path) as file:
        file.write(text)


def remove_unfinished(folder: Path) -> None:
    """Delete what killed writers left in a folder."""
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _cannot_write(path: PathLike, reason: str | None) -> InputError:
    return InputError(f"Cannot write '{path}' ({reason}); choose another place.")


def write_bytes(path: PathLike, data: bytes) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
