"""The one write path: files appear whole and verified, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from vertebra_mrf.errors import InputError

PathLike = str | os.PathLike[str]

_SCRATCH_PREFIX = ".unfinished-"


def check_writable(path: PathLike) -> None:
    """Refuse an output path before any long work is done. Missing folders are no obstacle."""
    target = Path(path).absolute()
    with _explaining(path):
        if target.is_dir():
            raise InputError(f"'{path}' is a folder; give the name of a file to write.")
        folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write '{path}' ('{folder}' is not a folder); choose another place.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write '{path}' (the folder is read-only); choose another place.")


@contextmanager
def replacing(files: Mapping[Path, bytes]) -> Iterator[None]:
    """Put every file on the disk under a hidden name, run the block, and only then rename them, in order."""
    scratches: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            check_writable(path)
            # Not from `tempfile`: on Windows its files keep private rights, and it spins in a read-only folder.
            scratches[path] = path.with_name(_SCRATCH_PREFIX + secrets.token_hex(8))
            with _explaining(path):
                _write_verified(scratches[path], data)
                with suppress(OSError):  # a file that was made private stays so
                    shutil.copymode(path, scratches[path])
        yield
        for path, scratch in scratches.items():
            with _explaining(path):
                scratch.replace(path)
    finally:
        for scratch in scratches.values():
            with suppress(OSError):
                scratch.unlink()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write one file, replacing any that is there."""
    with replacing({Path(path): data}):
        pass


def encode_text(text: str, encoding: str = "utf-8") -> bytes:
    """Encode text for a file. Bytes of a file name that are not text become escapes."""
    return text.encode(encoding, errors="backslashreplace")


def remove_unfinished(folder: Path) -> None:
    """Delete what killed writers left in a folder."""
    for scratch in folder.glob(_SCRATCH_PREFIX + "[0-9a-f]" * 16):
        with suppress(OSError):
            scratch.unlink()


def _write_verified(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # a network disk says only now that it is full
    if path.read_bytes() != data:
        raise OSError(0, "the disk did not keep what was written")


@contextmanager
def _explaining(path: PathLike) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        cure = "close any program that has it open, or choose another place"
        raise InputError(f"Cannot write '{path}' ({error.strerror}); {cure}.") from error
    except OSError as error:
        raise InputError(f"Cannot write '{path}' ({error.strerror}); make room or choose another place.") from error
