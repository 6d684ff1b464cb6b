"""The images in DICOM files, from their headers alone."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_fields import Fields, Known
from vertebra_mrf.files.limits import truncated
from vertebra_mrf.files.zips import Member
from vertebra_mrf.geometry.frames import cross, unit

File: TypeAlias = Path | Member

_UNDEFINED_LENGTH = 0xFFFFFFFF

_CT_CLASSES = [f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("2", "2.1", "2.2")]
_MR_CLASSES = [f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("4", "4.1", "4.4")]
_OVERLAY_CLASSES = tuple(f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("30", "66", "481"))  # maps, SEG and RT
_CAPTURE_CLASSES = "1.2.840.10008.5.1.4.1.1.7"  # screenshots, and some converted scans
_OVERLAY_MODALITIES = ("SEG", "RTDOSE", "RTIMAGE")
_NO_AGENT = ("", "no", "none", "non", "nil", "n/a", "0", "native", "without", "no contrast")
_DEFLATED = "1.2.840.10008.1.2.1.99"


@dataclass(frozen=True)
class PlainPixels:
    """A file's grey values as a bare (frames, rows, columns) array. In a deflated file they have no `offset`.

    An `is_negative` one shows 0 as white.
    """

    offset: int | None
    shape: tuple[int, int, int]
    dtype: str
    unused_bits: int
    is_negative: bool


@dataclass(frozen=True, eq=False)
class Frame:
    """One image: a whole classic file, or frame `index` of a multi-frame one.

    `steps_lps` is (2, 3): the step to the next column and to the next row. Radiographs and reports have no position.
    `patient` and the UIDs are only ever compared, never shown. `rescale` is the slope and intercept.
    """

    file: File
    index: int
    patient: str = field(repr=False)
    study_uid: str = field(repr=False)
    series_uid: str = field(repr=False)
    series_number: str
    stack_id: str
    acquisition: str
    reconstruction: str
    modality: str
    is_capture: bool
    is_scout: bool
    is_colour: bool
    is_complete: bool
    shape_ji: tuple[int, int]
    position_lps: np.ndarray | None
    steps_lps: np.ndarray
    rescale: tuple[float, float]
    tube_voltage_kv: float | None
    thickness_mm: float | None
    names_contrast: bool
    plain: PlainPixels | None = None

    @property
    def is_slice(self) -> bool:
        """Whether it could be part of a scan."""
        return self.position_lps is not None and not self.is_scout and not self.is_colour


@dataclass(frozen=True)
class Header:
    """Whose a file is, and its frames: none for a report, a dose map or a segmentation."""

    patient: str = field(repr=False)
    study_uid: str = field(repr=False)
    frames: tuple[Frame, ...]


def looks_like_dicom(file: File) -> bool:
    """Whether a file starts as an image does, with or without the preamble, whatever its suffix."""
    if file.name.startswith("._") or is_dicomdir(file) or (isinstance(file, Path) and not file.is_file()):
        return False
    start = first_bytes(file)
    return start[128:] == b"DICM" or (start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0")


def is_dicomdir(file: File) -> bool:
    """Tell a DICOMDIR by its name, which a CD may show as `dicomdir.` or `DICOMDIR;1`."""
    return file.name.upper().removesuffix(";1").rstrip(".") == "DICOMDIR"


def first_bytes(file: File) -> bytes:
    """Read as many bytes as DICOM's preamble and its mark take."""
    if isinstance(file, Member):
        return file.read_bytes(132)
    with file.open("rb") as stream:
        return stream.read(132)


def read_dicom_header(file: File, known: Known | None = None) -> Header | None:
    """Read a file's header, without its pixels.

    None if it is too damaged to tell what it is. A CT or MR slice whose header is damaged is refused.
    Pass one `known` for all the files of a folder.
    """
    is_slice = False
    try:
        with as_damage(file), warnings.catch_warnings(action="ignore"):  # pydicom's remarks on odd values quote them
            whole, known = read_dataset(file, defer_size=1024), {} if known is None else known
            dataset, meta = Fields(whole, known), Fields(whole.file_meta, known)
            sop_class = str(meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID"))
            is_slice = sop_class in _CT_CLASSES + _MR_CLASSES
            is_image = dataset.get("Rows") and dataset.get("Columns")
            if not is_image and (is_slice or not len(whole)):
                raise EOFError  # pydicom gives up without an error when a file ends early
            name = str(dataset.get("PatientName") or "").replace("^", " ").casefold().split()
            patient = " ".join([*(str(dataset.get(key) or "") for key in ("PatientID", "PatientBirthDate")), *name])
            owner = patient.strip(), str(dataset.get("StudyInstanceUID") or "")
            is_overlay = sop_class.startswith(_OVERLAY_CLASSES) or dataset.get("Modality") in _OVERLAY_MODALITIES
            is_deflated = meta.get("TransferSyntaxUID") == _DEFLATED
            return Header(*owner, _frames_of(file, dataset, is_deflated, *owner) if is_image and not is_overlay else ())
    except InputError:
        if is_slice:
            raise
        return None


def read_dataset(file: File, defer_size: int | None = None) -> Any:
    import pydicom

    source = file if isinstance(file, Path) else io.BytesIO(file.read_bytes())
    return pydicom.dcmread(source, defer_size=defer_size, force=True)


@contextmanager
def as_damage(file: File) -> Iterator[None]:
    """Turn what pydicom raises on a malformed file into a refusal that names the file and quotes none of it."""
    from pydicom.errors import BytesLengthException, InvalidDicomError

    try:
        yield
    except InputError:
        raise
    except (
        *(InvalidDicomError, BytesLengthException, struct.error, zlib.error, OSError, EOFError),
        *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError),
    ):
        raise truncated(f"'{file}'") from None


def _frames_of(file: File, dataset: Fields, is_deflated: bool, patient: str, study_uid: str) -> tuple[Frame, ...]:
    own_groups = dataset.get("PerFrameFunctionalGroupsSequence") or [{}]
    shared = (dataset.get("SharedFunctionalGroupsSequence") or [{}])[0]
    count = int(dataset.get("NumberOfFrames") or 1) or 1
    shape = count, int(dataset.get("Rows")), int(dataset.get("Columns"))
    is_complete = _is_complete(file, dataset, shape, is_deflated)
    plain = _plain_pixels(dataset, shape, is_deflated) if is_complete else None
    agent = str(dataset.get("ContrastBolusAgent") or "").strip().casefold()
    names_contrast = agent not in _NO_AGENT or bool(dataset.get("ContrastBolusAgentSequence"))
    if count != len(own_groups):
        own_groups = [{}] * min(count, 2)  # a cine loop; two frames in one place are enough to tell

    def frame(index: int, own: Any) -> Frame:
        def value(sequence: str, keyword: str, default: Any = None) -> Any:
            holders = [*(own.get(sequence) or ()), *(shared.get(sequence) or ()), dataset]
            return next((found for holder in holders if (found := holder.get(keyword)) not in (None, "")), default)

        def positive(sequence: str, keyword: str) -> float | None:
            with suppress(ValueError, TypeError):  # an odd remark on the protocol does not spoil the image
                return number if 0 < (number := float(value(sequence, keyword))) < 1000 else None
            return None

        position = value("PlanePositionSequence", "ImagePositionPatient")
        cosines = value("PlaneOrientationSequence", "ImageOrientationPatient")
        spacing_ji = value("PixelMeasuresSequence", "PixelSpacing", dataset.get("ImagerPixelSpacing"))
        axes = unit(np.array(cosines or (1, 0, 0, 0, 1, 0), dtype=float).reshape(2, 3))
        steps_lps = axes * np.array(spacing_ji or (1, 1), dtype=float).reshape(2, 1)[::-1]
        position_lps = np.array(position or (np.nan,) * 3, dtype=float).reshape(3)
        placed = cosines and spacing_ji and np.isfinite([*steps_lps, position_lps]).all() and cross(*steps_lps).any()
        image_type = value("CTImageFrameTypeSequence", "FrameType", dataset.get("ImageType")) or ()
        kernel = value("CTReconstructionSequence", "ConvolutionKernel")
        acquisition = value("FrameContentSequence", "FrameAcquisitionNumber", dataset.get("AcquisitionNumber"))
        return Frame(
            file,
            index,
            patient,
            study_uid,
            series_uid=str(dataset.get("SeriesInstanceUID") or ""),
            series_number=_number(dataset.get("SeriesNumber")),
            stack_id=str(value("FrameContentSequence", "StackID", "")),
            acquisition=_number(acquisition),
            reconstruction=f"{image_type} {kernel} {value('PixelMeasuresSequence', 'SliceThickness')}",
            modality=str(dataset.get("Modality") or ("CT" if dataset.get("SOPClassUID") in _CT_CLASSES else "")),
            is_capture=str(dataset.get("SOPClassUID")).startswith(_CAPTURE_CLASSES),
            is_scout="LOCALIZER" in image_type,
            is_colour=not str(dataset.get("PhotometricInterpretation") or "MONO").startswith("MONO"),
            is_complete=is_complete,
            shape_ji=shape[1:],
            position_lps=position_lps if placed else None,
            steps_lps=steps_lps,
            rescale=(
                float(value("PixelValueTransformationSequence", "RescaleSlope", 1)) or 1.0,
                float(value("PixelValueTransformationSequence", "RescaleIntercept", 0)),
            ),
            tube_voltage_kv=positive("CTXRayDetailsSequence", "KVP"),
            thickness_mm=positive("PixelMeasuresSequence", "SliceThickness"),
            names_contrast=names_contrast,
            plain=plain,
        )

    return tuple(frame(index, own) for index, own in enumerate(own_groups))


def _number(value: Any) -> str:
    """As text that is safe to show."""
    return str(int(value)) if isinstance(value, int) else "0"


def _is_complete(file: File, dataset: Fields, shape: tuple[int, int, int], is_deflated: bool) -> bool:
    """Whether the pixels that the header promises are there."""
    if (pixels := dataset.element("PixelData")) is None:
        return False
    if pixels.length == _UNDEFINED_LENGTH:
        return True  # compressed: pydicom keeps the element only if it finds its end
    needed = math.prod(shape) * dataset.get("BitsAllocated", 16) // 8
    size = file.stat().st_size if isinstance(file, Path) else file.size
    return needed <= pixels.length and (is_deflated or pixels.value_tell + needed <= size)


def _plain_pixels(dataset: Fields, shape: tuple[int, int, int], is_deflated: bool) -> PlainPixels | None:
    """None if they are compressed or in colour, or if their layout is in doubt."""
    pixels, kind = dataset.element("PixelData"), dataset.get("PhotometricInterpretation") or "MONO"
    bits, stored, signed = map(dataset.get, ("BitsAllocated", "BitsStored", "PixelRepresentation"))
    is_grey = str(kind).startswith("MONO") and dataset.get("SamplesPerPixel") == 1
    is_known = bits in (8, 16, 32, 64) and stored in range(1, bits + 1) and signed in (0, 1)
    if pixels.length == _UNDEFINED_LENGTH or not (is_grey and is_known):
        return None
    dtype = f"{'<' if pixels.is_little_endian else '>'}{'ui'[signed]}{bits // 8}"
    return PlainPixels(None if is_deflated else pixels.value_tell, shape, dtype, bits - stored, kind != "MONOCHROME2")
