"""A label map as a DICOM Segmentation of the images that the scan was read from, through highdicom."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from vertebra_mrf import __version__
from vertebra_mrf.anatomy.parts import MaskSegment, Term
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_sources import source_headers
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.geometry.volume import DicomImage, Volume

_NAME = "VertebraMRFLocalizer"
_SERIES_NUMBER = 900
_CATEGORY = ("123037004", "Anatomical Structure")
_MOST_DESCRIBED = 1024

# These must be present, if only empty, and anonymisers delete them.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_REQUIRED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")
_INSTEAD = "write a .seg.nrrd or .nii.gz instead"


def check_dicom_seg(scan: Volume | None) -> None:
    """Refuse, before any long work, what cannot be written."""
    _highdicom()
    if scan is None or not scan.dicom_images:
        raise InputError(f"A DICOM segmentation refers to DICOM images; give the scan as DICOM, or {_INSTEAD}.")


def encode_dicom_seg(labels: Volume, segments: Sequence[MaskSegment], scan: Volume | None) -> Output:
    """Binary segments, numbered from 1, on the source images' own pixels. It carries their patient and study."""
    check_dicom_seg(scan)
    assert scan is not None
    highdicom, images = _highdicom(), scan.dicom_images
    if labels.voxels_kji.shape != scan.voxels_kji.shape or np.abs(labels.ijk_to_lps - scan.ijk_to_lps).max() > 0.01:
        raise InputError("The masks are not on the grid of this scan; give the scan that was segmented.")
    files = list({(image.path, image.member): image for image in images}.values())
    headers = source_headers(files)
    if missing := [keyword for keyword in _REQUIRED if not all(header.get(keyword) for header in headers)]:
        raise InputError(f"The images have no {missing[0]} for a segmentation to refer to; {_INSTEAD}.")
    for header in headers:
        for keyword in _MAY_BE_EMPTY:
            setattr(header, keyword, header.get(keyword, ""))
        shared = (header.get("SharedFunctionalGroupsSequence") or [{}])[0]
        for holder in shared.get("PixelMeasuresSequence") or [header]:
            holder.SliceThickness = holder.get("SliceThickness") or f"{scan.spacing_mm[2]:.4f}"
    frames = _frames(labels, segments, images, headers)
    if not frames.any():
        raise InputError("No vertebra was segmented, and a DICOM segmentation cannot be empty.")
    stream = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):  # remarks on odd names quote them
            highdicom.seg.Segmentation(
                headers,
                frames,
                "BINARY",
                [_description(number, segment) for number, segment in enumerate(segments, 1)],
                series_instance_uid=highdicom.UID(),
                series_number=_SERIES_NUMBER,
                sop_instance_uid=highdicom.UID(),
                instance_number=1,
                manufacturer=_NAME,
                manufacturer_model_name=_NAME,
                software_versions=__version__,
                device_serial_number="0",
                content_label="SPINE",
                series_description="Vertebrae, for research only",
            ).save_as(stream)
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(
            f"highdicom cannot refer to these images, which must be one standard series of one study; {_INSTEAD}."
        ) from error
    return Output(stream.getvalue())


def _frames(
    labels: Volume, segments: Sequence[MaskSegment], images: Sequence[DicomImage], headers: list[Any]
) -> np.ndarray:
    """Segment numbers for each source frame. The grid may have been evened out or widened, but never turned."""
    numbers = np.zeros(max(int(labels.voxels_kji.max()), *(s.label for s in segments), 0) + 1, np.uint8)
    numbers[[segment.label for segment in segments]] = range(1, len(segments) + 1)
    is_one_file = len(headers) == 1
    count = int(headers[0].get("NumberOfFrames") or 1) if is_one_file else len(images)
    frames = np.zeros((count, headers[0].Rows, headers[0].Columns), np.uint8)
    for n, image in enumerate(images):
        i, j, k = np.rint(labels.to_ijk(np.array(image.position_lps))).astype(int)
        plane = labels.voxels_kji[np.clip(k, 0, len(labels.voxels_kji) - 1), max(j, 0) :, max(i, 0) :]
        target = frames[image.index if is_one_file else n, max(-j, 0) :, max(-i, 0) :]
        rows, columns = np.minimum(plane.shape, target.shape)
        target[:rows, :columns] = numbers[plane[:rows, :columns]]
    return frames


def _description(number: int, segment: MaskSegment) -> Any:
    from pydicom.sr.codedict import codes

    highdicom = _highdicom()

    def coded(term: Term) -> Any:
        return highdicom.sr.CodedConcept(term[0], "SCT", term[1])

    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment.name,
        segmented_property_category=coded(_CATEGORY),
        segmented_property_type=coded(segment.term),
        algorithm_type="AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            _NAME, codes.DCM.ArtificialIntelligence, __version__
        ),
        anatomic_regions=[coded(segment.within)] if segment.within else None,
        display_color=highdicom.color.CIELabColor.from_rgb(*(round(255 * share) for share in segment.colour)),
    )
    if segment.review_reasons:
        text = f"Review: {' '.join(segment.review_reasons)}"
        description.SegmentDescription = text.encode("ascii", "replace").decode()[:_MOST_DESCRIBED]
    return description


def _highdicom() -> Any:
    try:
        import highdicom
    except ImportError as error:
        raise InputError("A DICOM segmentation needs highdicom; install it with: pip install highdicom.") from error
    return highdicom
