"""Reading other programs' masks of the spine as one label map with VerSe's ids."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.parts import HIP_IDS
from vertebra_mrf.anatomy.segment_names import mask_id_of, part_id_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files import totalsegmentator
from vertebra_mrf.files.images import ImageSource, name_of, read_volume, reading, suffix_of
from vertebra_mrf.files.label_ids import PARTS, VERSE, scheme_of
from vertebra_mrf.files.seg_nrrd import SegmentationFile, read_segmentation_file
from vertebra_mrf.geometry.volume import Volume, filled_box

_MOST_IDS = 1 << 16
_MOST_NAMED = 5


def read_label_map(source: ImageSource) -> Volume:
    """Read masks of the spine, whoever made them.

    Parameters
    ----------
    source : path, SimpleITK.Image or Volume
        A label map with VerSe's ids or TotalSegmentator's, TotalSegmentator's folder, a map of parts, or a .seg.nrrd
        whose segments have the names or the terms of levels.

    Returns
    -------
    Volume
        uint8, with VerSe's ids: 26 is the sacrum, 40 and 41 are the left and right hip, and 42 and 43 the femora.
        All else is 0. Its ``notes`` say what was assumed or left out.

    Raises
    ------
    InputError
        If it is no label map, holds no vertebra, or leaves its ids in doubt.

    Examples
    --------
    >>> import numpy as np
    >>> import vertebra_mrf
    >>> block = vertebra_mrf.Volume(np.ones((10, 10, 10), np.uint8), np.diag([3, 3, 3, 1.0]))
    >>> vertebra_mrf.write_volume("masks/vertebrae_L3.nii.gz", block)
    >>> int(vertebra_mrf.read_label_map("masks").voxels_kji.max())
    22
    """
    return read_named_segments(source) or labels_in(read_volume(source), source)


def read_named_segments(source: ImageSource) -> Volume | None:
    """The label map of TotalSegmentator's folder or of a segmentation file. None, at no cost, for other sources."""
    if not isinstance(source, str | os.PathLike):
        return None
    path, name = Path(source), name_of(source)
    with reading(name):
        if path.is_dir():
            files = totalsegmentator.structure_files(path)
            return _with_vertebrae(_from_files(files), name) if files else None
        if suffix_of(path, (".nrrd", ".nhdr")) and path.stat().st_size and (file := read_segmentation_file(path)):
            return _from_segments(file, name)
    return None


def labels_in(volume: Volume, source: ImageSource) -> Volume:
    """The label map of a volume that was read from `source`, whose name or header may say what its ids are."""
    name, volume = name_of(source), _with_whole_ids(volume, name_of(source))
    if isinstance(source, str | os.PathLike) and suffix_of(path := Path(source), totalsegmentator.SUFFIXES):
        # A file of one structure has the value 1, and still the table of the whole task.
        structure = totalsegmentator.structure_in(path) if volume.voxels_kji.max() == 1 else ""
        if names := {1: structure} if structure else totalsegmentator.label_table(path):
            bones = {label: mask_id_of(text) for label, text in names.items() if label < _MOST_IDS}
            return _with_vertebrae(translated(volume, bones), name)
    scheme = scheme_of(volume, name)
    labels = translated(volume, scheme.bones)
    if scheme in (VERSE, PARTS):
        return labels
    return replace(labels, notes=(*labels.notes, f"The label map has no table; its ids were read as {scheme.name}."))


def with_verse_ids(labels: Volume, source: str) -> Volume:
    """The label map of a volume that is known to have VerSe's ids."""
    return _with_vertebrae(translated(_with_whole_ids(labels, source), VERSE.bones), source)


def looks_like_labels(volume: Volume) -> bool:
    """Whether a sample of its rows holds runs of whole numbers from 0 up, as no scan does."""
    rows = volume.voxels_kji[::3, ::5]
    if rows.min() < 0 or (rows.dtype.kind == "f" and (rows != np.rint(rows)).any()):
        return False
    labelled = rows[..., 1:] != 0
    return bool(2 * np.count_nonzero(labelled & (rows[..., 1:] == rows[..., :-1])) >= np.count_nonzero(labelled))


def _with_whole_ids(volume: Volume, source: str) -> Volume:
    voxels = volume.voxels_kji
    if voxels.dtype in (np.uint8, np.uint16):
        return volume
    if float(voxels.min()) >= 0 and float(voxels.max()) < _MOST_IDS:
        whole = voxels.astype(np.uint16)
        if voxels.dtype.kind != "f" or all(map(np.array_equal, whole, voxels)):
            return replace(volume, voxels_kji=whole)
    raise InputError(f"{source} is not a label map; give each vertebra one whole number, and the rest 0.")


def translated(volume: Volume, ids: Mapping[int, int]) -> Volume:
    """As uint8, with the new id for each old one. All others become 0."""
    table = np.zeros(_MOST_IDS, np.uint8)
    table[list(ids)] = list(ids.values())
    voxels, box = np.zeros(volume.voxels_kji.shape, np.uint8), filled_box(volume.voxels_kji)
    for old, new in zip(volume.voxels_kji[box], voxels[box], strict=True):  # at once, indices take 8 bytes a voxel
        new[...] = table.take(old, mode="clip")
    return replace(volume, voxels_kji=voxels)


def _with_vertebrae(labels: Volume, source: str) -> Volume:
    if not any(((plane > 0) & (plane < min(HIP_IDS.values()))).any() for plane in labels.voxels_kji):
        raise InputError(f"{source} names no vertebra; label them with VerSe's ids (C2 = 2, T1 = 8, L1 = 20).")
    return labels


def _from_files(files: list[Path]) -> Volume:
    labels = None
    for path in files:
        mask = read_volume(path)
        labels = labels or replace(mask, voxels_kji=np.zeros(mask.voxels_kji.shape, np.uint8))
        if mask.voxels_kji.shape != labels.voxels_kji.shape or np.abs(mask.ijk_to_lps - labels.ijk_to_lps).max() > 0.01:
            raise InputError(f"'{path}' is not on the grid of '{files[0].name}'; keep each scan's masks in a folder.")
        if label := mask_id_of(totalsegmentator.structure_in(path)):
            np.putmask(labels.voxels_kji, mask.voxels_kji > 0.5, label)
    assert labels is not None
    return labels


def _from_segments(file: SegmentationFile, source: str) -> Volume:
    ids = {segment: mask_id_of(segment.name, segment.terminology) for segment in file.segments}
    layers = [_with_whole_ids(layer, source) for layer in file.layers]
    if not any(ids.values()):
        if len(layers) == 1 and all(s.name.rpartition("_")[2] == str(s.value) for s in file.segments):
            return labels_in(file.uncropped(layers[0]), layers[0])  # a label map that Slicer has only imported
        raise InputError(f"No segment of {source} is named after a level; name them like L3 or vertebrae_L3.")
    labels = None
    for n, layer in enumerate(layers):
        own = translated(layer, {s.value: ids[s] for s in ids if s.layer == n and 0 < s.value < _MOST_IDS})
        if labels:
            np.copyto(labels.voxels_kji, own.voxels_kji, where=labels.voxels_kji == 0)
        labels = labels or own
    assert labels is not None
    others = [f"'{s.name}'" for s in file.segments if not part_id_of(s.name, s.terminology)]
    listed = ", ".join(others[:_MOST_NAMED]) + (" and more" if others[_MOST_NAMED:] else "")
    notes = (f"Segments that are not named after a level were left out: {listed}.",) if others else ()
    return replace(file.uncropped(_with_vertebrae(labels, source)), notes=notes)
