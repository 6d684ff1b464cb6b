"""Drawing a mesh onto one vertebra of a label map, by iterated closest points in both directions."""

import numpy as np
from scipy.spatial import KDTree

from vertebra_mrf.geometry.pose import similarity
from vertebra_mrf.geometry.topology import Topology
from vertebra_mrf.geometry.volume import apply_affine
from vertebra_mrf.segmentation.specimens import Specimen

_NORMAL_MM = 5.0  # in matching, opposite normals count as twice this distance: the sides of a thin process stay apart
_RIGID_STEPS, _RIGID_STRIDE = 8, 5
_STIFFNESSES = (30.0, 15.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.2)


class Registration:
    def __init__(self, topology: Topology, specimen: Specimen) -> None:
        self._topology, self._specimen = topology, specimen
        self._targets = np.hstack([specimen.points_lps, _NORMAL_MM * specimen.normals])
        self._tree = KDTree(self._targets)

    def aligned(self, start: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """A mesh in its own frame, turned to `axes` and then moved onto the specimen without changing its shape."""
        points = self._specimen.points_lps
        centred = (start - start.mean(axis=0)) @ axes.T
        vertices = centred * np.sqrt(points.var(axis=0).sum() / centred.var(axis=0).sum()) + points.mean(axis=0)
        for _ in range(_RIGID_STEPS):
            source, target = self._pairs(vertices, self._topology.normals(vertices), _RIGID_STRIDE)
            vertices = apply_affine(similarity(vertices[source], points[target]), vertices)
        return vertices

    def gap_mm(self, vertices: np.ndarray) -> float:
        source, target = self._pairs(vertices, self._topology.normals(vertices), _RIGID_STRIDE)
        return float(np.linalg.norm(self._specimen.points_lps[target] - vertices[source], axis=1).mean())

    def drawn(self, vertices: np.ndarray) -> np.ndarray:
        """An aligned mesh after it has followed the specimen as an ever softer membrane."""
        topology = self._topology
        for stiffness in _STIFFNESSES:
            normals, stride = topology.normals(vertices), 3 if stiffness > 3 else 1
            source, target = self._pairs(vertices, normals, stride)
            gaps = self._specimen.points_lps[target] - vertices[source]
            counts = np.bincount(source, minlength=len(vertices))
            sums = np.stack([np.bincount(source, gap, len(vertices)) for gap in gaps.T], axis=1)
            wanted = sums / np.maximum(counts, 1)[:, None]
            vertices = vertices + topology.displacement(wanted, normals, counts * stride / 2, stiffness, 0.3)
            slide = topology.smoothed(vertices) - vertices  # keeps the triangles even without shrinking the surface
            vertices += 0.5 * (slide - normals * (slide * normals).sum(axis=1, keepdims=True))
        return vertices

    def _pairs(self, vertices: np.ndarray, normals: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
        seen = np.flatnonzero(self._specimen.mask.depth_mm(vertices) > 1)[::stride]
        if not len(seen):  # a scan that is thinner than two slices
            seen = np.arange(0, len(vertices), stride)
        own = np.hstack([vertices, _NORMAL_MM * normals])[seen]
        back = np.arange(len(self._targets) // stride)
        forth = self._tree.query(own, eps=0.5)[1]
        nearest = KDTree(own, balanced_tree=False).query(self._targets[back], eps=0.5)[1]
        return np.r_[seen, seen[nearest]], np.r_[forth, back]
