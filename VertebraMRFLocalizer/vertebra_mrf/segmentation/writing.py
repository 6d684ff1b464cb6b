"""Masks, parts, surfaces and seeds as the files that other programs read."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.anatomy.parts import FEMUR_IDS, FEMUR_TERM, HIP_IDS, HIP_TERM, PART_TABLE, MaskSegment
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, encode_text
from vertebra_mrf.files.dicom_seg import encode_dicom_seg
from vertebra_mrf.files.images import VOLUME_SUFFIXES, encode_volume, suffix_of
from vertebra_mrf.files.markups import SCHEMA
from vertebra_mrf.files.ownership import OBSOLETE, Output
from vertebra_mrf.files.stl import encode_stl
from vertebra_mrf.files.totalsegmentator import structure_name
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, Seeds, Segmentation, VertebraSeed
from vertebra_mrf.segmentation.terminology import mask_segment
from vertebra_mrf.threads import thread_map

SEEDS_FILE = "seeds.seg.nrrd"

_SUFFIXES = (".seg.nrrd", ".nii.gz", ".nii", ".dcm")
_BACKGROUND = MaskSegment(BACKGROUND_LABEL, "Background", (0.5, 0.5, 0.5), ("", ""))
_PELVIS = [
    MaskSegment(label, f"{term[1].lower()}_{side}", (0.9, 0.85, 0.7), term)
    for term, ids in ((HIP_TERM, HIP_IDS), (FEMUR_TERM, FEMUR_IDS))
    for side, label in ids.items()
]


def check_segmentation_name(path: PathLike) -> None:
    if not suffix_of(Path(path), _SUFFIXES):
        raise InputError(f"Cannot write a segmentation as '{path}'; end the name in .seg.nrrd, .nii.gz or .dcm.")


def check_folder_name(path: PathLike, what: str) -> None:
    if suffix_of(Path(path), (*VOLUME_SUFFIXES, ".json", ".csv", ".ply", ".tfm", ".stl")) or Path(path).is_file():
        raise InputError(f"{what} are several files, so they cannot be saved as '{path}'; name a folder.")


def encode_segmentation(path: PathLike, segmentation: Segmentation, scan: Volume | None = None) -> Output:
    """A label map with VerSe's ids and the marks for review. A .dcm refers to the DICOM images of `scan`."""
    segments = [mask_segment(v.level, None, v.review_reasons) for v in segmentation.vertebrae]
    return _encode_labels(path, segmentation.labels, segments, scan)


def encode_label_map(path: PathLike, labels: Volume, doubts: Mapping[str, Sequence[str]]) -> Output:
    """As `encode_segmentation`, for a label map as `read_label_map` gives it."""
    segments = [*(mask_segment(level, None, doubts.get(level, ())) for level in LEVELS), *_PELVIS]
    return _encode_labels(path, labels, _present(segments, labels))


def encode_parts(path: PathLike, segmentation: Segmentation, scan: Volume | None = None) -> Output:
    """As `encode_segmentation`, with each level's body, arch, disc and canal."""
    segments = [mask_segment(v.level, part, v.review_reasons) for v in segmentation.vertebrae for part in PART_TABLE]
    return _encode_labels(path, segmentation.parts, _present(segments, segmentation.parts), scan)


def encode_level_masks(folder: PathLike, segmentation: Segmentation) -> dict[Path, Output]:
    """A mask of 0 and 1 for each level, under TotalSegmentator's name for it."""
    labels = segmentation.labels
    reasons = {vertebra.level: vertebra.review_reasons for vertebra in segmentation.vertebrae}

    def encode(level: str) -> Output:
        if level not in reasons:
            return OBSOLETE
        mask = replace(labels, voxels_kji=(labels.voxels_kji == VERSE_IDS[level]).view(np.uint8))
        return _encode_labels(".nii.gz", mask, [mask_segment(level, None, reasons[level])])

    paths = (Path(folder, f"{structure_name(level)}.nii.gz") for level in LEVELS)
    return dict(zip(paths, thread_map(encode, LEVELS), strict=True))


def encode_meshes(folder: PathLike, segmentation: Segmentation) -> dict[Path, Output]:
    """An STL file for each level."""
    meshes = segmentation.meshes
    return {
        Path(folder, f"{level}.stl"): encode_stl(*meshes[level]) if level in meshes else OBSOLETE for level in LEVELS
    }


def encode_seeds(folder: PathLike, seeds: Seeds) -> dict[Path, Output]:
    """The seed segments, and for each level a transform, a region of interest and a surface."""
    segments = [*(mask_segment(seed.level, None, seed.review_reasons) for seed in seeds.vertebrae), _BACKGROUND]
    outputs = {SEEDS_FILE: _encode_labels(SEEDS_FILE, seeds.labels, segments)}
    outputs |= {level + end: OBSOLETE for level in LEVELS for end in (".tfm", "_roi.mrk.json", ".ply")}
    for seed in seeds.vertebrae:
        outputs[f"{seed.level}.tfm"] = _encode_transform(seed.model_to_lps)
        outputs[f"{seed.level}_roi.mrk.json"] = _encode_roi(seed)
        outputs[f"{seed.level}.ply"] = _encode_surface(seed)
    return {Path(folder, name): output for name, output in outputs.items()}


def _present(segments: list[MaskSegment], labels: Volume) -> list[MaskSegment]:
    ids = {label for plane in labels.voxels_kji for label in np.unique(plane[plane > 0]).tolist()}
    return [segment for segment in segments if segment.label in ids]


def _encode_labels(
    path: PathLike, labels: Volume, segments: Sequence[MaskSegment], scan: Volume | None = None
) -> Output:
    check_segmentation_name(path)
    suffix = suffix_of(Path(path), _SUFFIXES)
    if suffix == ".dcm":
        return encode_dicom_seg(labels, segments, scan)
    if suffix != ".seg.nrrd":
        reasons = {segment.name: segment.review_reasons for segment in segments if segment.review_reasons}
        comment = {"comment": json.dumps({"review_reasons": reasons})} if reasons else {}
        return Output(encode_volume(labels, suffix, comment))
    shared = {"Layer": "0", "Extent": " ".join(f"0 {size - 1}" for size in labels.size_ijk)}
    header = {f"Segment{n}_{key}": text for n, s in enumerate(segments) for key, text in (shared | _fields(s)).items()}
    header["Segmentation_MasterRepresentation"] = "Binary labelmap"
    header["Segmentation_ContainedRepresentationNames"] = "Binary labelmap|"
    header["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    return Output(encode_volume(labels, ".nrrd", header))


def _fields(segment: MaskSegment) -> dict[str, str]:
    tags = f"TerminologyEntry:{segment.terminology}|" if segment.terminology else ""
    if segment.review_reasons:
        reasons = re.sub(r"[|]|[^ -~]", "?", " ".join(segment.review_reasons))
        tags += f"Segmentation.Status:flagged|VertebraMRF.review:{reasons}|"
    colour = " ".join(map(str, segment.colour))
    fields = {"ID": segment.name, "Name": segment.name, "Color": colour, "LabelValue": str(segment.label)}
    return fields | ({"Tags": tags} if tags else {})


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
