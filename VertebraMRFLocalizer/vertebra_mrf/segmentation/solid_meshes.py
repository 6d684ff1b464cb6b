"""Surfaces that can be printed and meshed. A fitted one may fold over itself, enter its neighbour or leave the scan."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import ndimage

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.mesh import Surface, isosurface
from vertebra_mrf.geometry.topology import Topology
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.segmentation.bones import Bone
from vertebra_mrf.segmentation.cleaning import segments_of
from vertebra_mrf.threads import thread_map

_VOXELS_ACROSS = 90  # of a bone's longest side, so about 1 mm for a lumbar vertebra
_BLUR_VOXELS, _LEVEL, _CLEAR = 0.8, 0.48, 0.03
_SMOOTHING_ROUNDS = 3


def solid_meshes(bones: Sequence[Bone], scan: Volume) -> dict[str, Surface]:
    """By level: one closed, manifold surface of the part of each bone that is in the scan."""
    meshes = thread_map(lambda n: _mesh(bones[n], bones[max(n - 1, 0) : n + 2], scan), range(len(bones)))
    return {bone.level: mesh for bone, mesh in zip(bones, meshes, strict=True) if mesh}


def _mesh(bone: Bone, with_neighbours: Sequence[Bone], scan: Volume) -> Surface | None:
    # Along the scan's own axes, so that its border is a plane of the grid.
    ijk = scan.to_ijk(bone.vertices_lps)
    low, high = np.maximum(ijk.min(axis=0), -0.5), np.minimum(ijk.max(axis=0), scan.size_ijk - 0.5)
    if (high <= low).any():
        return None
    size = np.ceil((high - low) * scan.spacing_mm / np.ptp(bone.vertices_lps, axis=0).max() * _VOXELS_ACROSS)
    steps = (high - low) / size
    grid = Volume(
        np.empty(size[::-1].astype(int), bool), scan.ijk_to_lps @ from_matvec(np.diag(steps), low + steps / 2)
    )
    own = segments_of(grid, with_neighbours).voxels_kji == VERSE_IDS[bone.level]
    values = ndimage.gaussian_filter(np.pad(own, 3).astype(np.float32), _BLUR_VOXELS, truncate=2.5)
    pieces, count = ndimage.label(values > _LEVEL)
    if not count:
        return None
    inside = _well_composed(pieces == np.bincount(pieces[pieces > 0]).argmax())
    values = np.where(inside, np.maximum(values, _LEVEL + _CLEAR), np.minimum(values, _LEVEL - _CLEAR))
    vertices, triangles = isosurface(Volume(values, grid.ijk_to_lps @ from_matvec(np.eye(3), np.full(3, -3))), _LEVEL)
    topology = Topology(triangles)
    for _ in range(_SMOOTHING_ROUNDS):  # Taubin's: a step in and a step out, which keeps the volume
        vertices = topology.smoothed(vertices)
        vertices += 1.06 * (vertices - topology.smoothed(vertices))
    return vertices, triangles


def _well_composed(inside: np.ndarray) -> np.ndarray:
    """Fill cavities, and wherever two voxels of a kind meet only at an edge or a corner, as no manifold does."""
    while True:
        outside = ndimage.label(~inside)[0]
        inside = outside != outside[0, 0, 0]
        cubes = np.lib.stride_tricks.sliding_window_view(inside, (2, 2, 2), writeable=True)
        corners = [cubes[..., k, j, i].view(np.uint8) for k, j, i in np.ndindex(2, 2, 2)]
        critical = _CRITICAL[sum(corner << n for n, corner in enumerate(corners))]
        if not critical.any():
            return inside
        cubes[critical] = True


def _is_critical(pattern: int) -> bool:
    """For the bits of a cube of eight voxels. Two corners differ in as many axes as their numbers do in bits."""
    for kind in (pattern, 255 - pattern):
        for a, b in combinations([n for n in range(8) if kind >> n & 1], 2):
            between = [n for n in range(8) if n not in (a, b) and not (n ^ a) & ~(a ^ b)]
            if between and not any(kind >> n & 1 for n in between):
                return True
    return False


_CRITICAL = np.array([_is_critical(pattern) for pattern in range(256)])
