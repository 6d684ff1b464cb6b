"""Which patients of a data set the further label maps come from, so that no fold learns its test patients' shapes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.case_facts import folded_name
from vertebra_mrf.files.dataset import Case, read_shapes
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.masks import checked_labels

_FEWEST_VOXELS = 200  # smaller specks may be alike by chance

_Fingerprint = tuple[tuple[int, ...], ...]


def shape_owners(folder: PathLike, cases: Sequence[Case]) -> dict[Path, set[str]]:
    """Find each label map's patients: by its name, by a cases.json, or by a vertebra that a case's mask has too."""
    prints = [_fingerprints(mask, case.mask_path) if (mask := case.read_mask()) else set() for case in cases]
    owners = {}
    for shape in read_shapes(folder, cases[0].landmarks_path.parent):
        names = {shape.name, *map(folded_name, shape.patients)}
        own = _fingerprints(read_volume(shape.path), shape.path) if any(prints) else set()
        owners[shape.path] = {
            case.patient
            for case, theirs in zip(cases, prints, strict=True)
            if names & {folded_name(case.name), folded_name(case.patient)} or own & theirs
        }
    return owners


def _fingerprints(mask: Volume, path: Path | None) -> set[_Fingerprint]:
    """Each vertebra's voxels per slice along all axes, which no format, crop, axis order or renaming changes."""
    voxels, prints = checked_labels(mask, str(path)).voxels_kji, set()
    for label, box in enumerate(ndimage.find_objects(voxels, max(VERSE_IDS.values())), 1):
        if box and np.count_nonzero(inside := voxels[box] == label) >= _FEWEST_VOXELS:
            counts = (tuple(inside.sum(axis=others).tolist()) for others in ((1, 2), (0, 2), (0, 1)))
            prints.add(tuple(sorted(min(row, row[::-1]) for row in counts)))
    return prints
