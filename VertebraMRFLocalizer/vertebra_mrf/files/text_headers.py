"""NRRD and MetaImage through SimpleITK, with a look at the header's text for what SimpleITK passes over in silence."""

import math
import re
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_mrf.files.itk import read_header, read_voxels
from vertebra_mrf.files.limits import MAX_DEFLATE_RATIO, no_orientation, truncated
from vertebra_mrf.volume.grid import Volume

_ORIENTED = re.compile(rb"(?im)^(space *: *(left|right|scanner|[LR][AP]S)|(TransformMatrix|Orientation|Rotation) *=)")
_COMPRESSED = re.compile(rb"(?im)^(encoding: *gz|CompressedData *= *[T1])")
_COMPRESSED_SIZE = re.compile(rb"(?m)^CompressedDataSize *= *(\d+)")
_DATA_FILE = re.compile(rb"(?m)^(?:ElementDataFile *=|data ?file:) *(.*?) *\r?\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")


def read_with_text_header(path: Path, image_io: str) -> Volume:
    """The volume, if its header states an orientation and its voxels are all there."""
    source, reader = f"'{path}'", read_header(path, image_io)
    with path.open("rb") as file:
        header = file.read(1 << 16)
    if math.prod(reader.GetSize()[2:]) > 1 and not _ORIENTED.search(header):
        raise no_orientation(source)
    data_path, offset = _place_of_voxels(path, header)
    if not data_path.is_file():  # a list or pattern of files, or a missing one, which SimpleITK notices
        return read_voxels(reader)
    needed = math.prod(reader.GetSize()) * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    stored = data_path.stat().st_size - offset
    compressed, stated = _COMPRESSED.search(header), _COMPRESSED_SIZE.search(header)
    if needed > stored * (MAX_DEFLATE_RATIO if compressed else 1) or (stated and int(stated[1]) > stored):
        raise truncated(source)
    volume = read_voxels(reader)
    if compressed and not _is_intact(data_path, offset, volume.voxels_kji):
        raise truncated(source)
    return volume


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
