"""Finding the scans under a folder."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from vertebra_mrf.files.dataset import MASK_ENDINGS
from vertebra_mrf.files.dicom import group_folders
from vertebra_mrf.files.dicom_frames import looks_like_dicom
from vertebra_mrf.files.images import PICTURE_SUFFIXES, SCAN_SUFFIXES, data_files, suffix_of
from vertebra_mrf.files.seals import digest

RECORDS = ".records"
"""The folder of a batch's bookkeeping. It also marks a folder as results, which are never taken for scans."""

# These may well hold a scan, so they fail with their cause rather than vanish from the study.
_ARCHIVES = (".7z", ".rar", ".iso", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_UNREADABLE = (*_ARCHIVES, ".img", ".img.gz", ".mnc", ".mgz", ".mgh", ".gipl")
_LABEL_MAPS = (".seg.nrrd", *(end + suffix for end in MASK_ENDINGS for suffix in SCAN_SUFFIXES + _UNREADABLE))
_SAMPLE_BYTES = 1 << 16


def find_scans(folder: Path, *, pictures: bool = False) -> dict[str, tuple[str, ...]]:
    """Find the scans under a folder, at any depth.

    Each scan's paths below the folder, by the first: a file, or the folders that share a DICOM series.

    `pictures` includes PNG and the like.
    """
    paths = sorted(_walk(folder, SCAN_SUFFIXES + PICTURE_SUFFIXES * pictures, frozenset()))
    groups = [(path,) for path in paths if not path.is_dir()] + group_folders([p for p in paths if p.is_dir()])
    names = [tuple(sorted(path.relative_to(folder).as_posix() for path in group)) for group in groups]
    return {parts[0]: parts for parts in sorted(names)}


def fingerprint(paths: Iterable[Path]) -> str:
    """Hash the sizes, dates and a sample of the contents of a scan's files, to notice when they change."""
    facts: list[object] = []
    with suppress(OSError):  # reading the scan will name the cause
        for path in paths:
            files = sorted(path.iterdir()) if path.is_dir() else dict.fromkeys([path, *data_files(path)])
            for n, file in enumerate(file for file in files if file.is_file() and not file.name.startswith(".")):
                status = file.stat()
                facts += [file.name, status.st_size, status.st_mtime_ns]
                if n < 2:  # archives give many files one date, and uncompressed scans share their size
                    with file.open("rb") as stream:
                        stream.seek(status.st_size // 2)
                        facts.append(digest(stream.read(_SAMPLE_BYTES)))
    return digest(ascii(facts).encode())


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
    for path in folders:
        yield from _walk(path, suffixes, above | {folder.resolve()})
    images = {path for path in paths if path not in folders and suffix_of(path, suffixes)}
    rest = set(paths) - folders - images - {file for path in images for file in data_files(path)}
    unreadable = {path for path in rest if suffix_of(path, _UNREADABLE) and not _may_be_dicom(path)}
    yield from (path for path in images | unreadable if not suffix_of(path, _LABEL_MAPS))
    if any(map(_may_be_dicom, rest - unreadable)):
        yield folder


def _may_be_dicom(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".dcm" or looks_like_dicom(path)
    except OSError:
        return True
