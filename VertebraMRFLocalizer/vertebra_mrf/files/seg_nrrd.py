"""Slicer's segmentation files: named segments in layers, often cut down to the box that they fill."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vertebra_mrf.files.itk import read_header
from vertebra_mrf.files.limits import MAX_VOXELS, truncated
from vertebra_mrf.files.text_headers import read_all_channels
from vertebra_mrf.geometry.volume import Volume, from_matvec

_REFERENCE = re.compile(r"Reference image geometry\|((?:[-+.\deE]+;){22})")
_TERMINOLOGY = re.compile(r"(?:^|\|)TerminologyEntry:([^|]*)")


@dataclass(frozen=True)
class Segment:
    """The voxels of its `layer` that have its `value`."""

    name: str
    terminology: str
    layer: int
    value: int


@dataclass(frozen=True, eq=False)
class SegmentationFile:
    """`reference` is the text of Slicer's conversion parameters, which tell of the scan's grid."""

    layers: list[Volume]
    segments: list[Segment]
    reference: str

    def uncropped(self, labels: Volume) -> Volume:
        """Labels on the file's grid, widened to the scan's. Otherwise every outermost vertebra would seem cut off."""
        if not (found := _REFERENCE.search(self.reference)):
            return labels
        try:
            numbers = np.array(found[1].split(";")[:-1], float)
        except ValueError:
            return labels
        scan_to_ijk = labels.lps_to_ijk @ np.diag([-1, -1, 1, 1]) @ numbers[:16].reshape(4, 4)
        shift_ijk = np.rint(scan_to_ijk[:3, 3])
        if not np.allclose(scan_to_ijk, from_matvec(np.eye(3), shift_ijk), atol=0.01):
            return labels
        low, high = numbers[16:].reshape(3, 2).T + shift_ijk
        before, after = np.maximum(-low, 0), np.maximum(high + 1 - labels.size_ijk, 0)
        if (before + labels.size_ijk + after).prod() > MAX_VOXELS:
            return labels
        voxels = np.pad(labels.voxels_kji, np.array([before, after], int).T[::-1])
        return Volume(voxels, labels.ijk_to_lps @ from_matvec(np.eye(3), -before))


def read_segmentation_file(path: Path) -> SegmentationFile | None:
    """None for a NRRD file that names no segment, whose voxels are then not read."""
    reader = read_header(path, "NrrdImageIO")
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys() if key.startswith("Segment")}
    numbers = sorted({int(found[1]) for key in fields if (found := re.match(r"Segment(\d+)_", key))})
    if not numbers:
        return None
    channels, ijk_to_lps = read_all_channels(path, reader)
    try:
        segments = [_segment(fields, number) for number in numbers]
    except ValueError as error:
        raise truncated(f"'{path}'") from error
    layers = [Volume(channels[..., n], ijk_to_lps) for n in range(channels.shape[-1])]
    segments = [segment for segment in segments if 0 <= segment.layer < len(layers)]  # an empty one may have no layer
    return SegmentationFile(layers, segments, fields.get("Segmentation_ConversionParameters", ""))


def _segment(fields: dict[str, str], number: int) -> Segment:
    """Before Slicer 4.11 each segment had a layer to itself, and the value 1."""
    terminology = _TERMINOLOGY.search(fields.get(f"Segment{number}_Tags", ""))
    return Segment(
        fields.get(f"Segment{number}_Name", ""),
        terminology[1] if terminology else "",
        int(fields.get(f"Segment{number}_Layer", number)),
        int(fields.get(f"Segment{number}_LabelValue", 1)),
    )
