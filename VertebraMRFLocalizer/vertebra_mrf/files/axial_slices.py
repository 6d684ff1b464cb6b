"""The scan's own slice through a vertebra, as studies of body composition take it."""

import io
import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Point, Vertebra, as_point
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, encode_text
from vertebra_mrf.files.dicom_sources import source_bytes, source_headers, source_name
from vertebra_mrf.files.images import encode_volume, suffix_of
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import AIR_HU, DicomImage, Volume, box_corners
from vertebra_mrf.saveable import Saveable

_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".mha", ".png", ".dcm", ".json")
_SOFT_TISSUE_HU = (-160.0, 240.0)
_SAME_PLANE = 0.1  # of a step


@dataclass(frozen=True, eq=False)
class AxialSlice(Saveable):
    """The slice through the middle of a vertebral body, as `axial_slice` gives it.

    Attributes
    ----------
    level : str
        Such as ``"L3"``.
    image : Volume
        The scan's own voxels, one slice thick along k, in their place in the patient.
    axis, index : int
        Which of the scan's axes runs along the patient (0 to 2 for i, j and k), and the slice's index on it, from 0.
    centre_lps : tuple of 3 floats
        The body's centre.
    z_mm : float
        The slice's height at the body's centre.
    dicom_file, sop_instance_uid : str or None
        From axial DICOM: the image at that place.
    instance_number, frame_number : int or None
        Its Instance Number, and in a multi-frame file its frame, from 1.
    review_reasons : tuple of Doubt
        Those of the vertebra. A doubt about its name is one about the slice.
    notes : tuple of str
        What the user should know about the scan or the slice.
    """

    level: str
    image: Volume
    axis: int
    index: int
    centre_lps: Point
    z_mm: float
    dicom_file: str | None = None
    sop_instance_uid: str | None = field(default=None, repr=False)
    instance_number: int | None = None
    frame_number: int | None = None
    review_reasons: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def needs_review(self) -> bool:
        """Whether there is any reason for review."""
        return bool(self.review_reasons)

    def row(self) -> dict[str, object]:
        """Give all but the image as plain values, for a table or JSON."""
        names = ("level", "axis", "index", "dicom_file", "instance_number", "frame_number", "sop_instance_uid")
        return {name: getattr(self, name) for name in names} | {
            "z_mm": round(self.z_mm, 2),
            "centre_lps": [round(value, 2) for value in self.centre_lps],
            "needs_review": self.needs_review,
            "review_reasons": list(self.review_reasons),
            "notes": list(self.notes),
        }


def slice_through(volume: Volume, vertebra: Vertebra, centre_lps: np.ndarray) -> AxialSlice:
    """The plane of voxels that is closest to axial, and nearest to the centre."""
    axis = int(np.abs(unit(volume.lps_to_ijk[:3, :3])[:, 2]).argmax())
    ijk = volume.to_ijk(centre_lps)
    index = int(np.clip(np.rint(ijk[axis]), 0, volume.size_ijk[axis] - 1))
    order = [*(other for other in range(3) if other != axis), axis]
    ijk_to_lps = volume.ijk_to_lps[:, [*order, 3]]
    ijk_to_lps[:, 3] += index * ijk_to_lps[:, 2]
    image = Volume(volume.voxels_kji.take(index, 2 - axis)[None], ijk_to_lps)
    ijk[axis] = index
    place = (axis, index, as_point(centre_lps), float(volume.to_lps(ijk)[2]))
    found = AxialSlice(vertebra.level, image, *place, review_reasons=vertebra.review_reasons, notes=volume.notes)
    return _with_instance(found, volume) if volume.dicom_images and axis == 2 else found


def _with_instance(found: AxialSlice, volume: Volume) -> AxialSlice:
    steps = np.abs(volume.to_ijk(np.array([image.position_lps for image in volume.dicom_images]))[:, 2] - found.index)
    image = volume.dicom_images[steps.argmin()]
    (header,) = source_headers([image])
    number = header.get("InstanceNumber")
    away = f"The slice is interpolated; the DICOM image lies {steps.min() * volume.spacing_mm[2]:.1f} mm from it."
    return replace(
        found,
        image=replace(found.image, dicom_images=(image,)),
        dicom_file=source_name(image),
        sop_instance_uid=str(header.get("SOPInstanceUID") or "") or None,
        instance_number=int(number) if isinstance(number, int) else None,
        frame_number=image.index + 1 if "PerFrameFunctionalGroupsSequence" in header else None,
        notes=(*found.notes, away) if steps.min() > _SAME_PLANE else found.notes,
    )


def check_slice_name(path: PathLike) -> None:
    if not suffix_of(Path(path), _SUFFIXES):
        raise InputError(f"Cannot write a slice as '{path}'; end the name in {', '.join(_SUFFIXES)}.")


def encode_slice(path: PathLike, found: AxialSlice) -> Output:
    """Its values, a picture, the facts as JSON, or a copy of its DICOM file."""
    check_slice_name(path)
    match suffix := suffix_of(Path(path), _SUFFIXES):
        case ".json":
            return Output(encode_text(json.dumps(found.row(), indent=1) + "\n"))
        case ".png":
            return Output(_picture(found.image))
        case ".dcm":
            return Output(next(source_bytes([_own_file(found)])))
    comment = json.dumps({"level": found.level, "review_reasons": found.review_reasons})
    return Output(encode_volume(found.image, suffix, {"comment": comment}))


def _own_file(found: AxialSlice) -> DicomImage:
    if not found.image.dicom_images or found.frame_number:
        raise InputError("This slice has no DICOM file of its own to copy; write it as .nii.gz instead.")
    return found.image.dicom_images[0]


def _picture(image: Volume) -> bytes:
    """Seen from the feet with the front up, in square pixels and a window for soft tissue."""
    corners_lps = image.to_lps(box_corners(np.zeros(3), image.size_ijk - 1))
    step_mm, normal = image.spacing_mm[:2].min(), image.lps_to_ijk[2]
    xs, ys = (np.arange(low, high + 1e-3, step_mm) for low, high in np.sort(corners_lps, axis=0)[[0, -1], :2].T)
    x, y = np.meshgrid(xs, ys)
    z = -(normal[0] * x + normal[1] * y + normal[3]) / normal[2]
    values = sample(image, np.stack([x, y, z], axis=-1), outside=AIR_HU)
    stream = io.BytesIO()
    Image.fromarray(np.rint(np.interp(values, _SOFT_TISSUE_HU, (0, 255))).astype(np.uint8)).save(stream, "PNG")
    return stream.getvalue()
