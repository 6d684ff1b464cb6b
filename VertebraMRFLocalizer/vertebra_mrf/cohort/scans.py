"""Finding the scans under a folder, and giving each its own name among the results."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vertebra_mrf.files.dataset import folded_name
from vertebra_mrf.files.dicom_frames import looks_like_dicom
from vertebra_mrf.files.images import PICTURE_SUFFIXES, SCAN_SUFFIXES, suffix_of

RECORDS = ".records"
"""The folder of a batch's bookkeeping. It also marks a folder as results, which are never taken for scans."""

_LABEL_MAPS = (".seg.nrrd", *(f"_mask{suffix}" for suffix in SCAN_SUFFIXES))


@dataclass(frozen=True)
class Scan:
    """`name` is the path below the cohort's folder, and `stem` the start of its results' paths."""

    name: str
    stem: str


def find_scans(folder: Path, *, pictures: bool = False) -> list[Scan]:
    """Image files and folders of DICOM files, at any depth, in order of name. `pictures` includes PNG and the like."""
    suffixes = SCAN_SUFFIXES + PICTURE_SUFFIXES * pictures
    names = sorted(path.relative_to(folder).as_posix() for path in _walk(folder, suffixes, frozenset()))
    stems = [name[: len(name) - len(suffix_of(Path(name)))] if name != "." else "scan" for name in names]
    uses = Counter(map(folded_name, stems))
    return [
        Scan(name, stem if uses[folded_name(stem)] == 1 else f"{stem}-{digest(os.fsencode(name))[:8]}")
        for name, stem in zip(names, stems, strict=True)
    ]


def fingerprint(path: Path) -> str:
    """Changes when a scan's files do, judged by their sizes and dates."""
    facts = []
    with suppress(OSError):  # reading the scan will name the cause
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.is_file() and not file.name.startswith("."):
                status = file.stat()
                facts.append((file.name, status.st_size, status.st_mtime_ns))
    return digest(ascii(facts).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _walk(folder: Path, suffixes: tuple[str, ...], above: frozenset[Path]) -> Iterator[Path]:
    if folder.resolve() in above:  # a link back up
        return
    try:
        if (folder / RECORDS).is_dir():
            return
        paths = [path for path in folder.iterdir() if not path.name.startswith(".") and path.name != "__MACOSX"]
        folders = {path for path in paths if path.is_dir()}
    except OSError:
        yield folder  # it fails with its cause, which is better than vanishing from the study
        return
    for path in paths:
        if path in folders:
            yield from _walk(path, suffixes, above | {folder.resolve()})
        elif suffix_of(path, suffixes) and not suffix_of(path, _LABEL_MAPS):
            yield path
    if any(_may_be_dicom(path) for path in paths if path not in folders and not suffix_of(path, suffixes)):
        yield folder


def _may_be_dicom(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".dcm" or looks_like_dicom(path)
    except OSError:
        return True
