"""Reading a case's label map, and refusing one that does not fit its CT."""

import numpy as np

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.label_maps import with_verse_ids
from vertebra_mrf.geometry.volume import Volume, box_corners, from_matvec

_BODY_MM = 5.0


def checked_labels(labels: Volume, source: str) -> Volume:
    """A data set's label map, which has VerSe's ids. Those of other structures than spine and pelvis become 0."""
    return with_verse_ids(labels, f"'{source}'")


def checked_mask(case: Case, volume: Volume) -> Volume | None:
    """The case's label map, if it has one, on the CT's grid, having checked it against that and the landmarks."""
    mask = case.read_mask()
    if mask is None:
        return None
    mask = _in_axis_order_of(volume, mask)
    corners_ijk = box_corners(np.zeros(3), volume.size_ijk - 1)
    drift = np.abs(mask.to_ijk(volume.to_lps(corners_ijk)) - corners_ijk).max()
    if mask.voxels_kji.shape != volume.voxels_kji.shape or drift > 0.25:
        raise InputError(
            f"The mask '{case.mask_path}' is not on the grid of its CT; export it with that CT as the reference volume."
        )
    labels = checked_labels(Volume(np.ascontiguousarray(mask.voxels_kji), volume.ijk_to_lps), str(case.mask_path))
    for vertebra in case.vertebrae:
        centre, label = vertebra.centre_lps, VERSE_IDS.get(vertebra.level)
        if centre is None or label is None or not {"AS", "PI"} <= set(vertebra.points_lps):
            continue
        body = labels.crop(centre, _BODY_MM).voxels_kji
        if not (body == label).any() and ((body > 0).mean() > 0.5 or (labels.voxels_kji == label).any()):
            raise InputError(
                f"The mask '{case.mask_path}' does not have {vertebra.level} (id {label}) where the landmarks do; "
                "check that both belong to this scan and name its levels alike."
            )
    return labels


def _in_axis_order_of(volume: Volume, mask: Volume) -> Volume:
    """The mask's voxels, turned and flipped to run as the volume's do. As it is, if its axes are not the volume's."""
    steps = np.rint((mask.lps_to_ijk @ volume.ijk_to_lps)[:3, :3])
    if not np.array_equal(steps.T @ steps, np.eye(3)):
        return mask
    flipped = steps.sum(axis=1) < 0
    voxels_ijk = np.flip(mask.voxels_kji.T, tuple(np.flatnonzero(flipped))).transpose(np.abs(steps).argmax(axis=0))
    return Volume(voxels_ijk.T, mask.ijk_to_lps @ from_matvec(steps, flipped * (mask.size_ijk - 1)))
