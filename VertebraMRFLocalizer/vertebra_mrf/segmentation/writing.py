"""Files of masks and seeds that Slicer and ITK read."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, atomic_path, check_writable, write_text
from vertebra_mrf.files.images import suffix_of, write_volume
from vertebra_mrf.files.itk import itk_name, read_header
from vertebra_mrf.files.markups import SCHEMA
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, Seeds, Segmentation, VertebraSeed
from vertebra_mrf.segmentation.terminology import terminology_entry
from vertebra_mrf.volume.grid import Volume

SEEDS_FILE = "seeds.seg.nrrd"

_SUFFIXES = (".seg.nrrd", ".nii.gz", ".nii")
_NOTE_KEY, _NOTE = "ITK_FileNotes", "Written by vertebra-mrf"  # NIfTI keeps this key too, and Slicer drops it on saving
_BACKGROUND = {"ID": "Background", "Name": "Background", "Color": "0.5 0.5 0.5", "LabelValue": str(BACKGROUND_LABEL)}


def check_segmentation_path(path: PathLike) -> None:
    """Refuse an output before any long work is done."""
    if not suffix_of(Path(path), _SUFFIXES):
        raise InputError(f"Cannot write a segmentation as '{path}'; end the name in .seg.nrrd or .nii.gz.")
    check_writable(path)


def holds_other_work(path: PathLike) -> bool:
    """Whether a file exists that we did not write, or that an editor has saved since."""
    if not Path(path).is_file():
        return False
    try:
        header = read_header(Path(path), "NrrdImageIO" if suffix_of(Path(path), (".nrrd",)) else "NiftiImageIO")
    except InputError:
        return True
    return not header.HasMetaDataKey(_NOTE_KEY) or header.GetMetaData(_NOTE_KEY) != _NOTE


def write_segmentation(path: PathLike, segmentation: Segmentation) -> None:
    """A label map with VerSe's ids. A .seg.nrrd also holds names, colours, terminology and the marks for review."""
    check_segmentation_path(path)
    segments = [_segment(v.level, v.label, v.review_reasons) for v in segmentation.vertebrae]
    _write_labels(path, segmentation.labels, segments)


def write_seeds(folder: PathLike, seeds: Seeds) -> None:
    """The seed segments, and for each level a transform, a region of interest and a surface."""
    segments = [*(_segment(seed.level, seed.label, ()) for seed in seeds.vertebrae), _BACKGROUND]
    _write_labels(Path(folder, SEEDS_FILE), seeds.labels, segments)
    for seed in seeds.vertebrae:
        _write_transform(Path(folder, f"{seed.level}.tfm"), seed.model_to_lps)
        _write_roi(Path(folder, f"{seed.level}_roi.mrk.json"), seed)
        _write_surface(Path(folder, f"{seed.level}.ply"), seed)


def _segment(level: str, label: int, review_reasons: Sequence[str]) -> dict[str, str]:
    tags = f"TerminologyEntry:{terminology_entry(level)}|" + ("Segmentation.Status:flagged|" if review_reasons else "")
    colour = " ".join(map(str, level_colour(level)))
    return {"ID": level, "Name": level, "Color": colour, "LabelValue": str(label), "Tags": tags}


def _write_labels(path: PathLike, labels: Volume, segments: Sequence[dict[str, str]]) -> None:
    shared = {"Layer": "0", "Extent": " ".join(f"0 {size - 1}" for size in labels.size_ijk)}
    header = {f"Segment{n}_{key}": text for n, own in enumerate(segments) for key, text in (shared | own).items()}
    header["Segmentation_MasterRepresentation"] = "Binary labelmap"
    header["Segmentation_ContainedRepresentationNames"] = "Binary labelmap|"
    header["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    header[_NOTE_KEY] = _NOTE
    write_volume(path, labels, metadata=header)


def _write_transform(path: Path, model_to_lps: np.ndarray) -> None:
    """An ITK file holds the direction that resampling needs, from patient to model. Slicer inverts it on loading."""
    lps_to_model = np.linalg.inv(model_to_lps)
    transform = sitk.AffineTransform(lps_to_model[:3, :3].ravel().tolist(), lps_to_model[:3, 3].tolist())
    with atomic_path(path) as temporary:
        sitk.WriteTransform(transform, itk_name(temporary))


def _write_roi(path: Path, seed: VertebraSeed) -> None:
    markup = {
        "type": "ROI",
        "coordinateSystem": "LPS",
        "coordinateUnits": "mm",
        "roiType": "Box",
        "center": seed.roi_centre_lps.tolist(),
        "orientation": seed.roi_axes.ravel().tolist(),
        "size": seed.roi_size_mm.tolist(),
        "controlPoints": [{"position": seed.roi_centre_lps.tolist()}],  # without it Slicer resets the size
    }
    write_text(path, json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1) + "\n")


def _write_surface(path: Path, seed: VertebraSeed) -> None:
    lines = ["ply", "format ascii 1.0", "comment SPACE=LPS", f"element vertex {len(seed.vertices_lps)}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"element face {len(seed.triangles)}", "property list uchar int vertex_indices", "end_header"]
    lines += [f"{x:.3f} {y:.3f} {z:.3f}" for x, y, z in seed.vertices_lps.tolist()]
    lines += [f"3 {a} {b} {c}" for a, b, c in seed.triangles.tolist()]
    write_text(path, "\n".join(lines) + "\n")
