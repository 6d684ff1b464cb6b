"""Files of masks and seeds that Slicer and ITK read."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, level_colour
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, encode_text
from vertebra_mrf.files.images import encode_volume, suffix_of
from vertebra_mrf.files.markups import SCHEMA
from vertebra_mrf.files.ownership import OBSOLETE, Output
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, Seeds, Segmentation, SegmentedVertebra, VertebraSeed
from vertebra_mrf.segmentation.terminology import terminology_entry

SEEDS_FILE = "seeds.seg.nrrd"

_SUFFIXES = (".seg.nrrd", ".nii.gz", ".nii")
_BACKGROUND = {"ID": "Background", "Name": "Background", "Color": "0.5 0.5 0.5", "LabelValue": str(BACKGROUND_LABEL)}


def check_segmentation_name(path: PathLike) -> None:
    if not suffix_of(Path(path), _SUFFIXES):
        raise InputError(f"Cannot write a segmentation as '{path}'; end the name in .seg.nrrd or .nii.gz.")


def encode_segmentation(path: PathLike, segmentation: Segmentation) -> Output:
    """A label map with VerSe's ids and the marks for review. A .seg.nrrd also holds names, colours and terminology."""
    check_segmentation_name(path)
    return _encode_labels(Path(path), segmentation.labels, segmentation.vertebrae)


def encode_seeds(folder: PathLike, seeds: Seeds) -> dict[Path, Output]:
    """The seed segments, and for each level a transform, a region of interest and a surface."""
    outputs = {SEEDS_FILE: _encode_labels(Path(SEEDS_FILE), seeds.labels, seeds.vertebrae, _BACKGROUND)}
    outputs |= {level + end: OBSOLETE for level in LEVELS for end in (".tfm", "_roi.mrk.json", ".ply")}
    for seed in seeds.vertebrae:
        outputs[f"{seed.level}.tfm"] = _encode_transform(seed.model_to_lps)
        outputs[f"{seed.level}_roi.mrk.json"] = _encode_roi(seed)
        outputs[f"{seed.level}.ply"] = _encode_surface(seed)
    return {Path(folder, name): output for name, output in outputs.items()}


def _segment(level: str, label: int, review_reasons: Sequence[str]) -> dict[str, str]:
    tags = f"TerminologyEntry:{terminology_entry(level)}|"
    if review_reasons:
        tags += (
            f"Segmentation.Status:flagged|VertebraMRF.review:{re.sub(r'[|]|[^ -~]', '?', ' '.join(review_reasons))}|"
        )
    colour = " ".join(map(str, level_colour(level)))
    return {"ID": level, "Name": level, "Color": colour, "LabelValue": str(label), "Tags": tags}


def _encode_labels(
    path: Path, labels: Volume, vertebrae: Sequence[SegmentedVertebra | VertebraSeed], *further: dict[str, str]
) -> Output:
    if not suffix_of(path, (".nrrd",)):
        reasons = {v.level: v.review_reasons for v in vertebrae if v.review_reasons}
        comment = {"comment": json.dumps({"review_reasons": reasons})} if reasons else {}
        return Output(encode_volume(labels, suffix_of(path), comment))
    segments = [*(_segment(v.level, v.label, v.review_reasons) for v in vertebrae), *further]
    shared = {"Layer": "0", "Extent": " ".join(f"0 {size - 1}" for size in labels.size_ijk)}
    header = {f"Segment{n}_{key}": text for n, own in enumerate(segments) for key, text in (shared | own).items()}
    header["Segmentation_MasterRepresentation"] = "Binary labelmap"
    header["Segmentation_ContainedRepresentationNames"] = "Binary labelmap|"
    header["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    return Output(encode_volume(labels, ".nrrd", header))


def _encode_transform(model_to_lps: np.ndarray) -> Output:
    """An ITK file holds the direction that resampling needs, from patient to model. Slicer inverts it on loading."""
    lps_to_model = np.linalg.inv(model_to_lps)
    parameters = " ".join(map(repr, [*lps_to_model[:3, :3].ravel().tolist(), *lps_to_model[:3, 3].tolist()]))
    lines = ["#Insight Transform File V1.0", "#Transform 0", "Transform: AffineTransform_double_3_3"]
    return Output(encode_text("\n".join([*lines, f"Parameters: {parameters}", "FixedParameters: 0 0 0", ""])))


def _encode_roi(seed: VertebraSeed) -> Output:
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
    return Output(encode_text(json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1) + "\n"))


def _encode_surface(seed: VertebraSeed) -> Output:
    lines = ["ply", "format ascii 1.0", "comment SPACE=LPS", f"element vertex {len(seed.vertices_lps)}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"element face {len(seed.triangles)}", "property list uchar int vertex_indices", "end_header"]
    lines += [f"{x:.3f} {y:.3f} {z:.3f}" for x, y, z in seed.vertices_lps.tolist()]
    lines += [f"3 {a} {b} {c}" for a, b, c in seed.triangles.tolist()]
    return Output(encode_text("\n".join(lines) + "\n"))
