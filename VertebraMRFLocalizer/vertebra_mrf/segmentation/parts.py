"""Dividing the segments into bodies and arches, and adding the discs and the canal between them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.anatomy.parts import part_id
from vertebra_mrf.geometry.mesh import Surface, enclosed
from vertebra_mrf.geometry.volume import Volume, filled_box
from vertebra_mrf.measurements.canal import Canal
from vertebra_mrf.segmentation.bones import Bone, neighbours_of
from vertebra_mrf.segmentation.ends import SACRUM
from vertebra_mrf.segmentation.labelling import empty_labels, fill_free
from vertebra_mrf.threads import thread_map

_INTO_BONE_MM = 1.0  # so that no voxel is left between a disc and its endplates
_CRUMB_MM3 = 60.0


def part_labels(labels: Volume, bones: Sequence[Bone], canals: Mapping[str, Canal]) -> Volume:
    """Bodies and arches together are exactly `labels`. Discs and canal take only voxels that those leave free."""
    parts = empty_labels(labels, np.uint16)

    def divide(bone: Bone) -> None:  # no two bones write to one voxel
        own = labels.crop(bone.vertices_lps, 1).voxels_kji == VERSE_IDS[bone.level]
        box = parts.crop(bone.vertices_lps, 1)
        box.voxels_kji[own] = part_id(bone.level, "body" if bone.level == SACRUM else "arch")
        if bone.level != SACRUM and bone.marks.body.any():
            box.voxels_kji[_body(bone, box, own)] = part_id(bone.level, "body")

    thread_map(divide, bones)
    pairs = neighbours_of(bones)
    for upper, lower in pairs:
        if "I" in upper.marks.plates and "S" in lower.marks.plates:
            fill_free(parts, _disc(upper, lower), part_id(upper.level, "disc"))
    above = {lower.level: canals.get(upper.level) for upper, lower in pairs}
    below = {upper.level: canals.get(lower.level) for upper, lower in pairs}
    for bone in (bone for bone in bones if bone.level in canals):
        tube = _tube(bone, canals[bone.level], above.get(bone.level), below.get(bone.level))
        fill_free(parts, tube, part_id(bone.level, "canal"))
    return parts


def _body(bone: Bone, grid: Volume, segment: np.ndarray) -> np.ndarray:
    """One piece of a segment. Its surface is moved out a little, to take in the voxels that cleaning added."""
    vertices, triangles = bone.solid.body
    inside = segment & enclosed(vertices + _INTO_BONE_MM * bone.normals * bone.marks.body[:, None], triangles, grid)
    body, pieces = np.zeros_like(inside), _pieces(inside)
    body[inside] = pieces == np.bincount(pieces, minlength=1).argmax()
    pieces = _pieces(rest := segment & ~body)
    is_crumb = np.bincount(pieces, minlength=1) * abs(np.linalg.det(grid.ijk_to_lps)) < _CRUMB_MM3
    body[rest] = is_crumb[pieces] & body.any()
    return body


def _pieces(chosen: np.ndarray) -> np.ndarray:
    """The number of the piece that each chosen voxel belongs to."""
    filled = chosen[filled_box(chosen)]
    return ndimage.label(filled)[0][filled]


def _disc(upper: Bone, lower: Bone) -> Surface:
    """The convex hull of the two endplates that face each other."""
    from scipy.spatial import ConvexHull  # slow to import, and masks alone do not need it

    plates = [(upper, upper.marks.plates["I"]), (lower, lower.marks.plates["S"])]
    points = np.concatenate([(bone.vertices_lps - _INTO_BONE_MM * bone.normals)[plate] for bone, plate in plates])
    hull = ConvexHull(points, qhull_options="QJ")
    a, b, c = points[hull.simplices.T]
    outwards = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) > 0
    return points, np.where(outwards[:, None], hull.simplices, hull.simplices[:, ::-1])


def _tube(bone: Bone, canal: Canal, above: Canal | None, below: Canal | None) -> Surface:
    """From the disc above to that below. Neighbours share the ring at which they meet; an end runs straight on."""
    own, up = canal.outline_lps, canal.axes[:, 2]
    heights_mm = (bone.vertices_lps[bone.marks.body if bone.marks.plates else slice(None)] - canal.centre_lps) @ up
    top = _shared_ring(above.outline_lps, own) if above else own + up * max(heights_mm.max(), 1)
    foot = _shared_ring(own, below.outline_lps) if below else own + up * min(heights_mm.min(), -1)
    count = len(own)
    rings = [np.tile(foot.mean(axis=0), (count, 1)), foot, own, top, np.tile(top.mean(axis=0), (count, 1))]
    here = np.arange(4 * count)
    onward = here - here % count + (here + 1) % count
    quads = np.column_stack([here, onward, onward + count, here + count])
    return np.concatenate(rings), quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _shared_ring(upper_lps: np.ndarray, lower_lps: np.ndarray) -> np.ndarray:
    """The pedicles leave the upper half of a body, so the disc lies nearer to the lower vertebra's."""
    return 0.33 * upper_lps + 0.67 * lower_lps
