"""The values of DICOM frames. GDCM, in SimpleITK, decodes those that are not a bare array of grey values."""

import io
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_frames import File, Frame, as_damage, read_dataset
from vertebra_mrf.files.itk import read_header, read_voxels
from vertebra_mrf.files.limits import check_size, no_temporary_room, truncated
from vertebra_mrf.threads import thread_map

_EXPLICIT, _BIG_ENDIAN = "1.2.840.10008.1.2.1", "1.2.840.10008.1.2.2"
_MULTI_FRAME_CAPTURE = "1.2.840.10008.5.1.4.1.1.7.3"
_LAYOUT = (
    *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation"),
)
_SWAPPED_IN_PAIRS = (">u1", ">i1")  # big-endian bytes may be stored as words
_PALETTE, _PIXEL_DATA = slice(0x00281100, 0x00281300), 0x7FE00010
_COMPARED_TOGETHER = 32


def require_complete(frames: Sequence[Frame]) -> None:
    for frame in frames:
        if not frame.is_complete:
            raise truncated(f"'{frame.file}'")


def read_pixels(frames: Sequence[Frame], source: str) -> np.ndarray:
    """Decode and rescale frames into (frames, rows, columns). A CT of whole numbers takes 16 bits."""
    require_complete(frames)
    slices_of: dict[File, list[int]] = defaultdict(list)
    for k, frame in enumerate(frames):
        slices_of[frame.file].append(k)
    check_size((*frames[0].shape_ji, len(frames)), source)
    whole = all(frame.modality == "CT" and not np.mod(frame.rescale, 1).any() for frame in frames)
    voxels = np.empty((len(frames), *frames[0].shape_ji), np.int16 if whole else np.float32)

    def fill(file: File) -> None:
        with as_damage(file):
            stored = _stored_values(frames[slices_of[file][0]])
            for k in slices_of[file]:
                pixels = stored[frames[k].index].astype(np.float32)
                pixels *= frames[k].rescale[0]
                pixels += frames[k].rescale[1]
                voxels[k] = pixels.clip(-32768, 32767, out=pixels) if whole else pixels

    with warnings.catch_warnings(action="ignore"):  # pydicom's remarks on odd values quote them
        thread_map(fill, slices_of)
    return voxels


def are_copies(pairs: Sequence[tuple[Frame, Frame]]) -> bool:
    """Whether both frames of every pair hold the same values. A damaged frame has no say."""
    pairs = [(a, b) for a, b in pairs if a.is_complete and b.is_complete]
    if not pairs:
        return True
    size = len(pairs) if any(a.index or b.index for a, b in pairs) else _COMPARED_TOGETHER  # a file is decoded whole
    batches = [[pairs[len(pairs) // 2]], *(pairs[start : start + size] for start in range(0, len(pairs), size))]
    for batch in batches:
        first, second = (read_pixels(side, f"'{side[0].file}'") for side in zip(*batch, strict=True))
        if not np.array_equal(first, second):
            return False
    return True


def _stored_values(frame: Frame) -> np.ndarray:
    """Every frame of a frame's file. Only a radiograph is inverted for MONOCHROME1: a slice's values are units."""
    has_units = not frame.is_colour and (frame.is_slice or frame.modality == "CT")
    plain = frame.plain
    if plain and (has_units or not plain.is_negative) and plain.dtype not in _SWAPPED_IN_PAIRS:
        data = read_dataset(frame.file).PixelData if plain.offset is None else frame.file.read_bytes()
        values = np.ndarray(plain.shape, plain.dtype, data, plain.offset or 0)
        return values << plain.unused_bits >> plain.unused_bits if plain.unused_bits else values  # of an overlay
    dataset = read_dataset(frame.file)
    if has_units:
        dataset.PhotometricInterpretation = "MONOCHROME2"
    if not dataset[_PIXEL_DATA].is_undefined_length:
        if not (plain or frame.is_colour):  # GDCM would guess
            raise truncated(f"'{frame.file}'")
        if dataset.file_meta.get("TransferSyntaxUID") != _BIG_ENDIAN:
            dataset.file_meta.TransferSyntaxUID = _EXPLICIT  # plain pixels are plain, whatever the file says
    return _decoded_by_gdcm(dataset, frame.file)


def _decoded_by_gdcm(dataset: Any, file: File) -> np.ndarray:
    """From a copy with the pixels and their layout alone: GDCM refuses or loops on faults that pydicom reads past."""
    data = _bare_file(dataset)
    try:
        with tempfile.TemporaryDirectory(prefix="vertebra-mrf-") as folder:
            Path(folder, "pixels").write_bytes(data)
            return read_voxels(read_header(Path(folder, "pixels"), "GDCMImageIO")).voxels_kji
    except OSError as error:
        raise no_temporary_room(f"decode '{file}'") from error
    except InputError as error:
        raise InputError(
            f"'{file}' is truncated or damaged, or compressed in an unknown way; export it again, uncompressed."
        ) from error


def _bare_file(dataset: Any) -> bytes:
    from pydicom.dataset import FileDataset, FileMetaDataset
    from pydicom.uid import UID

    meta = FileMetaDataset()
    meta.FileMetaInformationGroupLength, meta.FileMetaInformationVersion = 0, b"\0\1"
    meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = UID(_MULTI_FRAME_CAPTURE), UID("2.25.1")
    meta.TransferSyntaxUID = syntax = dataset.file_meta.TransferSyntaxUID
    bare = FileDataset("", {}, bytes(128), meta, is_implicit_VR=False, is_little_endian=syntax != _BIG_ENDIAN)
    bare.SOPClassUID, bare.SOPInstanceUID = meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID
    for element in (*(dataset[key] for key in _LAYOUT if key in dataset), *dataset[_PALETTE], dataset[_PIXEL_DATA]):
        bare.add(element)
    buffer = io.BytesIO()
    bare.save_as(buffer)
    return buffer.getvalue()
