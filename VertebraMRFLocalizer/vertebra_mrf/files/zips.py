"""The files in a zip, read in place, so that no patient data is left behind."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.limits import truncated

_MOST_FILES = 200_000
_MOST_BYTES = 16 << 30
_HARMLESS_BYTES = 128 << 20
_MOST_RATIO = 100  # a CT shrinks by 2 to 10, and deflate can reach 1000
_ENCRYPTED = 1
_LEAVES_FOLDER = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


@dataclass(frozen=True)
class Member:
    """A file in a zip. It shows as the zip's path followed by its own."""

    archive: zipfile.ZipFile
    info: zipfile.ZipInfo

    def __str__(self) -> str:
        return f"{self.archive.filename}/{self.inner_path}"

    @property
    def inner_path(self) -> str:
        return self.info.filename.replace("\\", "/")

    @property
    def name(self) -> str:
        return self.inner_path.rpartition("/")[2]

    @property
    def parent(self) -> str:
        return self.inner_path.rpartition("/")[0]

    @property
    def size(self) -> int:
        return self.info.file_size

    def read_bytes(self, count: int | None = None) -> bytes:
        with self._opened() as stream:
            return stream.read(self.size if count is None else count)  # with no count, a false size is no bound

    def unpack(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._opened() as stream, target.open("wb") as file:
            shutil.copyfileobj(stream, file)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.archive.open(self.info) as stream:
                yield stream
        except _DAMAGE as error:
            raise truncated(f"'{self}'") from error


@contextmanager
def members_of(path: Path) -> Iterator[list[Member]]:
    """List a zip's files by name, without those that macOS adds. The table of contents is checked first."""
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise truncated(f"'{path}'") from error
    with archive:
        members = [Member(archive, info) for info in archive.infolist()]
        _check(members, path)
        own = [m for m in members if m.name and not m.name.startswith(".") and "__MACOSX" not in m.parent.split("/")]
        yield sorted(own, key=str)


def _check(members: list[Member], path: Path) -> None:
    total = sum(member.size for member in members)
    if total > min(_MOST_BYTES, max(_HARMLESS_BYTES, _MOST_RATIO * path.stat().st_size)) or len(members) > _MOST_FILES:
        raise InputError(
            f"'{path}' would unpack to {total / 1e9:.1f} GB in {len(members):,} files, which is no scan's export; "
            "unpack it yourself if you trust it."
        )
    if any(_LEAVES_FOLDER.search(member.inner_path) for member in members):
        raise InputError(f"'{path}' holds a path that leaves its folder; export it again.")
    if any(member.info.flag_bits & _ENCRYPTED for member in members):
        raise InputError(f"'{path}' is locked with a password; unpack it and give the folder.")
    if any(member.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(f"'{path}' is packed by an unusual method; unpack it and give the folder.")
