"""A DICOM folder, file or zip as a volume."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_fields import Known
from vertebra_mrf.files.dicom_folders import group_folders
from vertebra_mrf.files.dicom_frames import File, Frame, first_bytes, is_dicomdir, looks_like_dicom, read_dicom_header
from vertebra_mrf.files.dicom_grid import assemble
from vertebra_mrf.files.dicom_pixels import read_pixels
from vertebra_mrf.files.dicom_series import choose_stack
from vertebra_mrf.files.dicom_stacks import Stack, stacks_of
from vertebra_mrf.files.limits import truncated
from vertebra_mrf.geometry.volume import Volume

__all__ = ["group_folders", "read_dicom", "read_dicom_files", "read_dicom_folders"]

_SLICE_NAME = re.compile(r"(?i)[^.]*\d[^.]*|[^.].*\.(\d+|dcm|dicom|dic|ima|img)")


@dataclass
class _Found:
    """Among the `unreadable` files, `broken_slices` are known to be CT or MR."""

    frames: list[Frame] = field(default_factory=list)
    unreadable: list[File] = field(default_factory=list)
    broken_slices: list[File] = field(default_factory=list)

    @property
    def has_stack(self) -> bool:
        return any(stack.is_real for stack in stacks_of(self.frames))

    def __add__(self, other: "_Found") -> "_Found":
        return _Found(
            self.frames + other.frames, self.unreadable + other.unreadable, self.broken_slices + other.broken_slices
        )


def read_dicom(path: Path, series: str | None) -> Volume:
    """Read a DICOM folder or file as a volume.

    A series in or below a folder or beside a DICOMDIR, an enhanced multi-frame file, or one image, put at z = 0.
    """
    source = f"'{path}'"
    if not path.is_dir():
        return read_dicom_files(_files_below(path.parent) if is_dicomdir(path) else [path], series, source)
    own = _look_at(path.iterdir())
    if own.has_stack:
        inner = sorted(folder for folder in path.iterdir() if folder.is_dir() and not folder.name.startswith("."))
        parts = next((group for group in group_folders([path, *inner]) if path in group), ()) if inner else ()
        return _volume(own + _look_at(f for part in parts if part != path for f in part.iterdir()), series, source)
    deeper = _look_at(file for file in _files_below(path) if file.parent != path)
    return _volume(own if own.frames and not deeper.has_stack else own + deeper, series, source)


def read_dicom_folders(folders: Sequence[Path], series: str | None) -> Volume:
    """Read a series from the files that lie directly in some folders."""
    return read_dicom_files([file for folder in folders for file in folder.iterdir()], series, f"'{folders[0]}'")


def read_dicom_files(files: Iterable[File], series: str | None, source: str) -> Volume:
    """Read a series from among files of any kind."""
    return _volume(_look_at(files), series, source)


def _files_below(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if "__MACOSX" not in path.relative_to(folder).parts]


def _look_at(files: Iterable[File]) -> _Found:
    found, known = _Found(), Known()
    for file in sorted(files, key=str):
        if not looks_like_dicom(file):
            if _SLICE_NAME.fullmatch(file.name) and not is_dicomdir(file) and _is_lost(file):
                found.unreadable.append(file)
            continue
        header = None
        try:
            header = read_dicom_header(file, known)
        except InputError:
            found.broken_slices.append(file)
        if header:
            found.frames += header.frames
        else:
            found.unreadable.append(file)
    return found


def _is_lost(file: File) -> bool:
    """Whether a file that is named like a slice is what a failed copy leaves: nothing, zeros, or a broken link."""
    if isinstance(file, Path) and not file.is_file():
        return not file.exists()
    return file.name.lower().endswith(".dcm") or not any(first_bytes(file))


def _volume(found: _Found, series: str | None, source: str) -> Volume:
    if not found.frames:
        if found.unreadable:
            raise truncated(f"'{found.unreadable[0]}'")
        raise InputError(f"{source} holds no DICOM image; give a scan's file, or the folder of its DICOM series.")
    stack = choose_stack(found.frames, series, source) if len(found.frames) > 1 else None
    frames = stack.frames if stack else found.frames
    folders = {frame.file.parent for frame in frames}
    if broken := [file for file in found.broken_slices if file.parent in folders]:
        raise truncated(f"'{broken[0]}'")
    volume = assemble(stack, source) if stack and len(frames) > 1 else _flat(frames[0], source)
    if count := _count_lost(found, stack or Stack("", (frames[0],))):  # no names, as those are often UIDs
        files = f"{count} DICOM files are" if count > 1 else "One DICOM file is"
        note = f"{files} empty or damaged, so slices may be missing; copy the whole series again."
        return replace(volume, notes=(*volume.notes, note))
    return volume


def _count_lost(found: _Found, stack: Stack) -> int:
    """Damaged files that may have been part of a stack. One that ends inside its header seems to lie elsewhere."""
    used = {*stack.frames, *(frame for _, frame in stack.repeats)}
    other_folders = {frame.file.parent for frame in found.frames} - {frame.file.parent for frame in used}
    cut = {
        frame.file
        for frame in found.frames
        if not (frame.is_complete or frame.is_scout or frame in used)
        and frame.series_number == stack.frames[0].series_number
    }
    return sum(file.parent not in other_folders for file in (*found.unreadable, *cut))


def _flat(frame: Frame, source: str) -> Volume:
    return Volume(read_pixels([frame], source), np.diag([*np.linalg.norm(frame.steps_lps, axis=1), 1.0, 1.0]))
