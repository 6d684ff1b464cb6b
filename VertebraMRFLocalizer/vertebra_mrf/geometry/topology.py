"""The links of a triangle mesh: its normals, smoothing over it, and its deformation as a membrane."""

import numpy as np

from vertebra_mrf.geometry.frames import cross, unit

_SOLVER_STEPS = 30
_SOLVER_TOLERANCE = 0.01


class Topology:
    """What meshes with the same triangles share, prepared once."""

    def __init__(self, triangles: np.ndarray) -> None:
        from scipy import sparse  # not at the top: loading a model to localise must stay quick

        self.triangles = triangles.astype(np.intp)
        corners, count = self.triangles.ravel(), int(triangles.max()) + 1
        ones = np.ones(len(corners))
        self._faces = sparse.csr_array((ones, (corners, np.arange(len(corners)) // 3)))
        links = sparse.csr_array((ones, (corners, self.triangles[:, [1, 2, 0]].ravel())), shape=(count, count))
        links = ((links + links.T) > 0).astype(float)
        self._degree = np.maximum(links.sum(axis=1), 1)[:, None]
        self._laplacian = sparse.csr_array(sparse.diags_array(self._degree[:, 0]) - links)

    def normals(self, vertices: np.ndarray) -> np.ndarray:
        """Outward unit normals, averaged over the neighbours so that one crooked triangle does not turn them."""
        a, b, c = (vertices.take(corner, axis=0) for corner in self.triangles.T)
        return unit(self.smoothed(self._faces @ cross(b - a, c - a)))

    def connected(self, chosen: np.ndarray, vertex: int) -> np.ndarray:
        """Which of the `chosen` vertices are joined to `vertex` through one another."""
        from scipy.sparse.csgraph import connected_components

        rows, pieces = np.flatnonzero(chosen), np.full(len(chosen), -1)
        pieces[rows] = connected_components(self._laplacian[rows][:, rows], directed=False)[1]
        return chosen & (pieces == pieces[vertex])

    def smoothed(self, values: np.ndarray, rounds: int = 1) -> np.ndarray:
        """Smooth (n, k) values over the mesh: each round moves one halfway to the mean of its neighbours."""
        for _ in range(rounds):
            values = values - 0.5 * (self._laplacian @ values) / self._degree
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
        from scipy.sparse.linalg import LinearOperator, cg

        weights = weights[:, None]
        scale = (stiffness * self._degree + weights * (0.5 + friction)) ** -0.5  # Jacobi's, on both sides

        def pull(field: np.ndarray) -> np.ndarray:
            return weights * (normals * np.einsum("ij,ij->i", normals, field)[:, None] + friction * field)

        def response(scaled: np.ndarray) -> np.ndarray:
            field = scale * scaled.reshape(-1, 3)
            return (scale * (pull(field) + stiffness * (self._laplacian @ field))).ravel()

        system = LinearOperator((wanted.size, wanted.size), response, dtype=float)
        forces = pull(wanted) - (0 if strain is None else stiffness * (self._laplacian @ strain))
        solution, _ = cg(system, (scale * forces).ravel(), rtol=_SOLVER_TOLERANCE, maxiter=_SOLVER_STEPS)
        return scale * solution.reshape(-1, 3)
