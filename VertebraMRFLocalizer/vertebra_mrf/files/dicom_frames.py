"""The images in DICOM files, from their headers alone."""

import struct
import warnings
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.frames import unit
from vertebra_mrf.files.limits import truncated

_PIXEL_DATA = 0x7FE00010
_UNDEFINED_LENGTH = 0xFFFFFFFF
_SLICE_CLASSES = [f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("2", "2.1", "4", "4.1")]  # CT and MR
_IMPLICIT = "1.2.840.10008.1.2"
_DEFLATED = "1.2.840.10008.1.2.1.99"


@dataclass(frozen=True, eq=False)
class Frame:
    """One image: a whole classic file, or frame `index` of a multi-frame one.

    `steps_lps` is (2, 3): the step to the next column and to the next row. Radiographs and reports have no position.
    `rescale` is the slope and intercept of this frame, and `first_rescale` of the file's first.
    """

    path: Path
    index: int
    instance_uid: str
    series_uid: str
    series_number: str
    acquisition: str
    modality: str
    is_scout: bool
    is_complete: bool
    shape_ji: tuple[int, int]
    position_lps: np.ndarray | None
    steps_lps: np.ndarray
    rescale: tuple[float, float]
    first_rescale: tuple[float, float] = (1.0, 0.0)


def looks_like_dicom(path: Path) -> bool:
    """Whether a file starts as an image does, with or without the preamble, whatever its suffix."""
    if path.name.startswith("._") or path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or (start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0")


def read_frames(path: Path) -> list[Frame]:
    """The frames of a file; none if it holds no image."""
    import pydicom

    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom's remarks on odd values quote them
            return _frames_of(path, pydicom.dcmread(path, defer_size=1024, force=True))
    except (
        *(pydicom.errors.InvalidDicomError, pydicom.errors.BytesLengthException, struct.error, zlib.error),
        *(OSError, EOFError, ValueError, TypeError, LookupError, NotImplementedError),
    ) as error:
        raise truncated(f"'{path}'") from error


def _frames_of(path: Path, file: Any) -> list[Frame]:
    if not file.get("Rows") or not file.get("Columns"):
        if file.file_meta.get("MediaStorageSOPClassUID") in _SLICE_CLASSES:
            raise EOFError  # pydicom gives up without an error when a file ends early
        return []
    own_groups = file.get("PerFrameFunctionalGroupsSequence") or [{}]
    shared = (file.get("SharedFunctionalGroupsSequence") or [{}])[0]
    count = int(file.get("NumberOfFrames") or 1)
    is_complete = _is_complete(path, file, count)
    if count != len(own_groups):
        own_groups = [{}] * min(count, 2)  # a cine loop; two frames in one place are enough to tell

    def frame(index: int, own: Any) -> Frame:
        def value(sequence: str, keyword: str, default: Any = None) -> Any:
            holders = [*(own.get(sequence) or ()), *(shared.get(sequence) or ()), file]
            return next((found for holder in holders if (found := holder.get(keyword)) not in (None, "")), default)

        position = value("PlanePositionSequence", "ImagePositionPatient")
        cosines = value("PlaneOrientationSequence", "ImageOrientationPatient")
        spacing_ji = value("PixelMeasuresSequence", "PixelSpacing", file.get("ImagerPixelSpacing"))
        axes = unit(np.array(cosines or (1, 0, 0, 0, 1, 0), dtype=float).reshape(2, 3))
        placed = bool(position and cosines and spacing_ji and np.cross(*axes).any())
        return Frame(
            path,
            index,
            instance_uid=str(file.get("SOPInstanceUID", path)),
            series_uid=str(file.get("SeriesInstanceUID", "")),
            series_number=str(file.get("SeriesNumber") or 0),
            acquisition=str(value("FrameContentSequence", "FrameAcquisitionNumber", file.get("AcquisitionNumber"))),
            modality=str(file.get("Modality", "")),
            is_scout="LOCALIZER" in (value("CTImageFrameTypeSequence", "FrameType", file.get("ImageType")) or ()),
            is_complete=is_complete,
            shape_ji=(int(file.Rows), int(file.Columns)),
            position_lps=np.array(position, dtype=float).reshape(3) if placed else None,
            steps_lps=axes * np.array(spacing_ji or (1, 1), dtype=float).reshape(2, 1)[::-1],
            rescale=(
                float(value("PixelValueTransformationSequence", "RescaleSlope", 1)),
                float(value("PixelValueTransformationSequence", "RescaleIntercept", 0)),
            ),
        )

    frames = [frame(index, own) for index, own in enumerate(own_groups)]
    return [replace(each, first_rescale=frames[0].rescale) for each in frames]


def _is_complete(path: Path, file: Any, frames: int) -> bool:
    """Whether the pixels that the header promises are there. GDCM would fill in the rest."""
    pixels = next((element for element in file.values() if element.tag == _PIXEL_DATA), None)  # without loading them
    if pixels is None:
        return False
    syntax = file.file_meta.get("TransferSyntaxUID")
    if syntax and pixels.is_implicit_VR != (syntax == _IMPLICIT):
        return False  # GDCM can loop for ever on a file that is not encoded as it says
    if pixels.length == _UNDEFINED_LENGTH:
        return True  # compressed: pydicom keeps the element only if it finds its end
    needed = frames * file.Rows * file.Columns * file.get("BitsAllocated", 16) // 8
    return needed <= pixels.length and (syntax == _DEFLATED or pixels.value_tell + needed <= path.stat().st_size)
