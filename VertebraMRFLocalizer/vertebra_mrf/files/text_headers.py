"""NRRD and MetaImage through SimpleITK, with a look at the header's text for what SimpleITK passes over in silence."""

import math
import os
import re
import zlib
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.itk import grey, ijk_to_lps_of, read_channels, read_header
from vertebra_mrf.files.limits import MAX_DEFLATE_RATIO, check_geometry, no_orientation, truncated
from vertebra_mrf.geometry.volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

_ORIENTED = re.compile(rb"(?im)^(space *: *(left|right|scanner|[LR][AP]S)|(TransformMatrix|Orientation|Rotation) *=)")
_COMPRESSED = re.compile(rb"(?im)^(encoding: *gz|CompressedData *= *[T1])")
_COMPRESSED_SIZE = re.compile(rb"(?m)^CompressedDataSize *= *(\d+)")
_DATA_FILE = re.compile(rb"(?m)^(?:ElementDataFile *=|data ?file:) *(.*?) *\r?\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_NUMBERED_FILES = re.compile(r"(.*%\d*d\S*) +(-?\d+) +(-?\d+) +(-?\d+)(?: +\d+)?")
_UNITS = re.compile(rb"(?im)^space ?units *: *(.*)")
_METRIC_UNIT = re.compile(r"(|c|centi|d|deci|m|milli|u|\u00b5|\u03bc|micro|n|nano)(?:m|meters?|metres?)|(micro)ns?")
_MM_PER_UNIT = {"": 1e3, "d": 100.0, "c": 10.0, "m": 1.0, "milli": 1.0, "n": 1e-6, "nano": 1e-6}
_MM_PER_UNIT |= {"deci": 100.0, "centi": 10.0} | dict.fromkeys(("u", "\u00b5", "\u03bc", "micro"), 1e-3)
_MOST_DATA_FILES = 1 << 16


def read_with_text_header(path: Path, image_io: str) -> Volume:
    """Read NRRD or MetaImage in millimetres, if the header states an orientation and the voxels are all there."""
    channels, ijk_to_lps = read_all_channels(path, read_header(path, image_io))
    return Volume(grey(channels, f"'{path}'"), ijk_to_lps)


def read_all_channels(path: Path, reader: "sitk.ImageFileReader") -> tuple[np.ndarray, np.ndarray]:
    """The (k, j, i, channel) values of a file whose header `reader` has read, and their map to LPS millimetres."""
    source, header = f"'{path}'", _header_of(path)
    if math.prod(reader.GetSize()[2:]) > 1 and not _ORIENTED.search(header):
        raise no_orientation(source)
    ijk_to_lps = _to_mm(header, source) @ ijk_to_lps_of(reader)
    check_geometry(ijk_to_lps, (*reader.GetSize(), 1)[:3], source)
    return _whole_voxels(path, header, reader), ijk_to_lps


def require_whole(path: Path, voxels: np.ndarray) -> None:
    """Refuse a compressed file, just written from these voxels, that ends early or fails its checksum."""
    if not _is_intact(*_place_of_voxels(path, _header_of(path)), voxels):
        raise truncated(f"'{path}'")


def detached_files(path: Path) -> list[Path]:
    """The other files that a header names for its voxels: one, a list, or a numbered run."""
    header = _header_of(path)
    named = _DATA_FILE.search(header)
    if not named or named[1].upper() == b"LOCAL":
        return []
    names = [os.fsdecode(named[1])]
    if names[0].split()[:1] == ["LIST"]:
        names = [os.fsdecode(line.strip()) for line in header[named.end() :].splitlines() if line.strip()]
    elif run := _NUMBERED_FILES.fullmatch(names[0]):
        first, last, step = map(int, run.groups()[1:])
        names = [run[1] % n for n in islice(range(first, last + (1 if step > 0 else -1), step), _MOST_DATA_FILES)]
    return [path.parent / name for name in names]


def _header_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def _to_mm(header: bytes, source: str) -> np.ndarray:
    """The scaling that NRRD's `space units` ask for. SimpleITK takes everything for millimetres."""
    line, scales = _UNITS.search(header), np.ones(4)
    for axis, name in enumerate(re.findall(r'"\s*([^"]*?)\s*"', line[1].decode(errors="replace"))[:3] if line else ()):
        if unit := _METRIC_UNIT.fullmatch(name.lower()):
            scales[axis] = _MM_PER_UNIT[unit[2] or unit[1]]
        elif name.lower() not in ("", "???", "pixel", "pixels", "unknown"):
            raise InputError(f"{source} has space units of {name[:20]!r}; convert it to millimetres.")
    return np.diag(scales)


def _whole_voxels(path: Path, header: bytes, reader: "sitk.ImageFileReader") -> np.ndarray:
    source, (data_path, offset) = f"'{path}'", _place_of_voxels(path, header)
    if not data_path.is_file():  # a list or pattern of files, or a missing one, which SimpleITK notices
        return read_channels(reader)
    import SimpleITK as sitk

    needed = math.prod(reader.GetSize()) * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    stored = data_path.stat().st_size - offset
    compressed, stated = _COMPRESSED.search(header), _COMPRESSED_SIZE.search(header)
    if needed > stored * (MAX_DEFLATE_RATIO if compressed else 1) or (stated and int(stated[1]) > stored):
        raise truncated(source)
    voxels = read_channels(reader)
    if compressed and not _is_intact(data_path, offset, voxels):
        raise truncated(source)
    return voxels


def _place_of_voxels(path: Path, header: bytes) -> tuple[Path, int]:
    named = _DATA_FILE.search(header)
    if named and named[1].upper() != b"LOCAL":
        return path.parent / named[1].decode(errors="replace"), 0
    end = named or _BLANK_LINE.search(header)
    return path, end.end() if end else 0


def _is_intact(path: Path, offset: int, voxels: np.ndarray) -> bool:
    """Whether a gzip or zlib stream passes its checksum, which SimpleITK does not look at."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 8))
        end, data = file.read(), np.ascontiguousarray(voxels).data
        if end[:4] == zlib.crc32(data).to_bytes(4, "little") or end[4:] == zlib.adler32(data).to_bytes(4, "big"):
            return True
        file.seek(offset)  # the voxels may have been converted, as from the other byte order
        stream = zlib.decompressobj(zlib.MAX_WBITS + 32)
        with suppress(zlib.error):
            while not stream.eof and (chunk := file.read(1 << 14)):
                stream.decompress(chunk)
        return stream.eof
