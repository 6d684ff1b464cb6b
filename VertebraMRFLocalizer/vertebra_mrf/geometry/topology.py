"""The links of a triangle mesh: its normals, smoothing over it, and its deformation as a membrane."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from vertebra_mrf.geometry.frames import cross, unit

_SOLVER_STEPS = 30
_SOLVER_TOLERANCE = 0.03


class Topology:
    """What meshes with the same triangles share, prepared once."""

    def __init__(self, triangles: np.ndarray) -> None:
        from scipy import sparse  # not at the top: loading a model to localise must stay quick

        self.triangles = np.asfortranarray(triangles, np.intp)  # each corner is read for all triangles at once
        corners, count = self.triangles.ravel(), int(triangles.max()) + 1
        ones = np.ones(len(corners))
        self._faces = sparse.csr_array((ones, (corners, np.arange(len(corners)) // 3)))
        links = sparse.csr_array((ones, (corners, self.triangles[:, [1, 2, 0]].ravel())), shape=(count, count))
        links = ((links + links.T) > 0).astype(float)
        self._degree = np.maximum(links.sum(axis=1), 1)
        self._laplacian = sparse.csr_array(sparse.diags_array(self._degree) - links)
        self._smoothing = sparse.csr_array(sparse.eye_array(count) - self._laplacian * (0.5 / self._degree[:, None]))

    def normals(self, vertices: np.ndarray) -> np.ndarray:
        """Outward unit normals, averaged over the neighbours so that one crooked triangle does not turn them."""
        a, b, c = np.ascontiguousarray(vertices.T).take(self.triangles.T, axis=1).swapaxes(0, 1)
        return unit(self.smoothed(self._faces @ cross(b - a, c - a, axis=0).T))

    def connected(self, chosen: np.ndarray, vertex: int) -> np.ndarray:
        """Which of the `chosen` vertices are joined to `vertex` through one another."""
        reached = chosen & (np.arange(len(chosen)) == vertex)
        while ((wider := chosen & (self._smoothing @ reached > 0)) != reached).any():
            reached = wider
        return reached

    def smoothed(self, values: np.ndarray, rounds: int = 1) -> np.ndarray:
        """Smooth (n, k) values over the mesh: each round moves one halfway to the mean of its neighbours."""
        for _ in range(rounds):
            values = self._smoothing @ values
        return values

    def displacement(
        self,
        wanted: np.ndarray,
        normals: np.ndarray,
        weights: np.ndarray,
        stiffness: float,
        friction: float,
        strain: np.ndarray | None = None,
    ) -> np.ndarray:
        """Deform an elastic membrane whose vertices are pulled towards `wanted` (n, 3) displacements.

        A pull has its full weight along the normal and `friction` times that in any direction, so the surface slides.
        `strain` is a displacement that the membrane has already undergone, and tries to undo.
        """
        # Fields are (3, n), and all forces are divided by the stiffness.
        along = np.ascontiguousarray(normals.T * np.sqrt(weights / stiffness), np.float32)
        drag = (friction / stiffness * weights).astype(np.float32)

        def pull(field: np.ndarray) -> np.ndarray:
            return along * np.einsum("cn,cn->n", along, field) + drag * field

        def tension(field: np.ndarray) -> np.ndarray:
            return (self._laplacian_by_axis @ field.ravel()).reshape(3, -1)

        forces = pull(wanted.T) - (0 if strain is None else tension(strain.T.astype(np.float32)))
        diagonal = self._degree + weights / stiffness * (0.5 + friction)
        return _conjugate_gradients(lambda field: pull(field) + tension(field), forces, diagonal).T.astype(float)

    @cached_property
    def _laplacian_by_axis(self) -> Any:
        from scipy import sparse

        return sparse.block_diag([self._laplacian] * 3, "csr", np.float32)


def _conjugate_gradients(
    response: Callable[[np.ndarray], np.ndarray], forces: np.ndarray, diagonal: np.ndarray
) -> np.ndarray:
    """With Jacobi's preconditioner. Importing and calling scipy's took twice as long as solving."""
    residual, inverse = np.array(forces, np.float32, order="C"), (1 / diagonal).astype(np.float32)
    solution, direction = np.zeros_like(residual), residual * inverse
    energy = first_energy = np.vdot(residual, direction)
    for _ in range(_SOLVER_STEPS):
        if energy <= _SOLVER_TOLERANCE**2 * first_energy:
            break
        change = response(direction)
        step = energy / np.vdot(direction, change)
        solution += step * direction
        residual -= step * change
        steepest, before = residual * inverse, energy
        energy = np.vdot(residual, steepest)
        direction = steepest + energy / before * direction
    return solution
