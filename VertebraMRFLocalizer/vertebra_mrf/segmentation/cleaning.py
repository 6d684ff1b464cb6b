"""Making each segment one solid piece, clear of the next body. On thick slices, filling a surface does not."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.mesh import nearest_vertices
from vertebra_mrf.geometry.volume import Volume, filled_box, places_kji
from vertebra_mrf.segmentation.bones import Bone, neighbours_of
from vertebra_mrf.segmentation.labelling import fill_free, label_map

_SMALLEST_PIECE_MM3, _SMALLEST_RIM_MM3 = 30.0, 600.0
_LONGEST_BRIDGE_MM = 12.0
_MOST_STARTS = 2000
_DISC_MARGIN_MM = 6.0
_BIASES_MM = (0.0, 0.7, -0.7, 100.0, -100.0)
_FACES = [[(slice(None),) * axis + (part,) for part in (slice(None, -1), slice(1, None))] for axis in range(3)]
"""For each axis, the voxels before and after each face that two share."""


def segments_of(grid: Volume, bones: Sequence[Bone]) -> Volume:
    """The label map of some bones on a grid."""
    labels = label_map(grid, {VERSE_IDS[bone.level]: bone.surface for bone in bones})
    for bone in bones:
        _close_tunnels(labels, bone)
    for upper, lower in neighbours_of(bones):
        _free_disc(labels, upper, lower)
    for bone in bones:
        _make_one_piece(labels, bone)
    return labels


def _close_tunnels(labels: Volume, bone: Bone) -> None:
    """A body that is thinner than a slice is still whole, so it gets the voxels that its middle passes through."""
    up = bone.axes[:, 2]
    step_mm = np.abs(up @ labels.ijk_to_lps[:3, :3]).sum()
    if (vertices := bone.marks.with_plates_apart(bone.vertices_lps, up, step_mm)) is not bone.vertices_lps:
        fill_free(labels, (vertices, bone.triangles), VERSE_IDS[bone.level])


def _free_disc(labels: Volume, upper: Bone, lower: Bone) -> None:
    """Of two voxels of the bodies that share a face, the one that lies less deep in its bone is disc."""
    if "I" not in upper.marks.plates:
        return
    box = labels.crop(upper.vertices_lps[upper.marks.plates["I"]], _DISC_MARGIN_MM)
    voxels, ids = box.voxels_kji, (VERSE_IDS[upper.level], VERSE_IDS[lower.level])
    above, below = (voxels == label for label in ids)
    pairs = []
    for (first, second), step in zip(_FACES, np.eye(3, dtype=int), strict=True):
        for a, b, offsets in ((above, below, (0, 1)), (below, above, (1, 0))):
            if (touching := a[first] & b[second]).any():
                pairs.append(places_kji(touching) + np.outer(offsets, step)[:, None])
    if pairs:
        kji = np.concatenate(pairs, axis=1)
        (depth_above, body_above), (depth_below, body_below) = (
            _depths(bone, box.to_lps(own[:, ::-1])) for bone, own in zip((upper, lower), kji, strict=True)
        )
        if not (is_body := body_above | body_below).any():
            return
        before, options = np.array([_loops(above), _loops(below)]), []
        for bias_mm in _BIASES_MM:  # taking single voxels from a thin rim can pierce it
            shallower, option = np.where((depth_above < depth_below + bias_mm)[:, None], *kji), voxels.copy()
            option[tuple(shallower[is_body].T)] = 0
            after = np.array([_loops(option == label) for label in ids])
            options.append((after.sum(), option))
            if (after <= before).all():
                break
        voxels[...] = min(options, key=lambda option: option[0])[1]


def _loops(inside: np.ndarray) -> int:
    """The tunnels through some voxels less their cavities, from their pieces and Euler's number."""
    inside = inside[filled_box(inside)]
    cells = [(np.pad(inside, 1), -1)]
    for first, second in _FACES:
        cells += [(own[first] | own[second], -sign) for own, sign in cells]
    euler = sum(sign * np.count_nonzero(own) for own, sign in cells)
    return ndimage.label(inside, np.ones((3, 3, 3)))[1] - euler


def _depths(bone: Bone, points_lps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far points lie inside a surface, and whether its nearest part is the body."""
    nearest = nearest_vertices(bone.vertices_lps, points_lps)
    return ((bone.vertices_lps[nearest] - points_lps) * bone.normals[nearest]).sum(axis=1), bone.marks.body[nearest]


def _make_one_piece(labels: Volume, bone: Bone) -> None:
    """Crumbs go. A larger piece is joined on, unless it is the scan's border that parts it from the rest."""
    box, label = labels.crop(bone.vertices_lps, 1), VERSE_IDS[bone.level]
    inside = box.voxels_kji == label
    pieces, count = ndimage.label(inside)
    if count < 2:
        return
    sizes_mm3 = np.bincount(pieces[inside]) * abs(np.linalg.det(box.ijk_to_lps))
    main, *others = np.argsort(-sizes_mm3)[:count]
    loose = places_kji(inside & (pieces != main))
    owners = pieces[tuple(loose.T)]
    for piece, where in ((piece, loose[owners == piece]) for piece in others):
        points_lps = box.to_lps(where[:, ::-1])
        is_rim = _depths(bone, points_lps[:1])[1][0]  # joining that on would fill the disc again
        is_large = sizes_mm3[piece] >= (_SMALLEST_RIM_MM3 if is_rim else _SMALLEST_PIECE_MM3)
        if is_large and labels.depth_mm(points_lps).min() < 0.51 * labels.spacing_mm.max():
            continue
        if is_large and len(bridge := _bridge(box, where, pieces == main)):
            box.voxels_kji[tuple(bridge.T)] = label
            pieces[tuple(np.vstack([where, bridge]).T)] = main
        else:
            box.voxels_kji[tuple(where.T)] = 0


def _bridge(box: Volume, piece_kji: np.ndarray, main: np.ndarray) -> np.ndarray:
    """The voxels on the shortest way from a piece to the main one, each sharing a face with the next. None if far."""
    steps_mm = box.spacing_mm[::-1]
    reach = np.ceil(_LONGEST_BRIDGE_MM / steps_mm).astype(int)
    low = np.maximum(piece_kji.min(axis=0) - reach, 0)
    near = places_kji(_rim(main[tuple(map(slice, low, piece_kji.max(axis=0) + reach + 1))])) + low
    piece_kji = piece_kji[:: 1 + len(piece_kji) // _MOST_STARTS]
    if not len(near):
        return near
    partners = near[nearest_vertices(near * steps_mm, piece_kji * steps_mm)]
    gaps_mm = np.linalg.norm((partners - piece_kji) * steps_mm, axis=1)
    if gaps_mm.min() > _LONGEST_BRIDGE_MM:
        return np.empty((0, 3), int)
    start = piece_kji[gaps_mm.argmin()]
    way = partners[gaps_mm.argmin()] - start
    axes = np.repeat(np.arange(3), np.abs(way))
    order = np.argsort(np.concatenate([(np.arange(n) + 0.5) / max(n, 1) for n in np.abs(way)]))
    return start + np.cumsum(np.diag(np.sign(way))[axes[order]], axis=0)


def _rim(inside: np.ndarray) -> np.ndarray:
    """The voxels with a face on one that is not inside."""
    core = inside.copy()
    for first, second in _FACES:
        core[first] &= inside[second]
        core[second] &= inside[first]
    return inside ^ core
