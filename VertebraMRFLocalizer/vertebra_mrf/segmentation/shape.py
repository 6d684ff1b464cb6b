"""The statistical shape model of a region of the spine, and how it is fitted to landmarks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.geometry.frames import cross, rotations, unit
from vertebra_mrf.geometry.pose import Pose, similarity
from vertebra_mrf.geometry.topology import Topology
from vertebra_mrf.learning.activations import softmax

_PARAMETER_STARTS = (3, 6, 7)  # after the shift: the rotation, the logarithm of the scale, and the modes
_LANDMARK_MM = 1.5
_TURN_RADIANS = 0.4
_LOG_SCALE = 0.1
_POSE_PRECISION = np.array([1e-4] * 3 + [_TURN_RADIANS**-2] * 3 + [_LOG_SCALE**-2])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """Mean shapes by level, and their modes of variation.

    Points are a mesh's vertices and then the landmarks `codes`, in millimetres.

    `means` is (levels, points, 3), from the level whose `usual_index` is `first_index`. `modes` is (modes, points, 3).
    """

    first_index: int
    codes: tuple[str, ...]
    triangles: np.ndarray
    means: np.ndarray
    modes: np.ndarray

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.triangles)

    @cached_property
    def basis(self) -> np.ndarray:
        """The modes as float32 (points, 3, modes)."""
        return np.ascontiguousarray(self.modes.transpose(1, 2, 0), np.float32)

    @cached_property
    def _means(self) -> np.ndarray:
        means = self.means.astype(float)
        means.flags.writeable = False
        return means

    def knows(self, level: str) -> bool:
        return 0 <= usual_index(level) - self.first_index < len(self.means)

    def mean(self, level: str) -> np.ndarray:
        return self._means[min(max(usual_index(level) - self.first_index, 0), len(self.means) - 1)]

    def landmarks_on(self, level: str, vertices_lps: np.ndarray) -> dict[str, np.ndarray]:
        """The landmarks of any surface on this mesh. Each keeps its place by the vertices that are nearest to it."""
        vertices, landmarks = np.split(self.mean(level), [-len(self.codes)])
        weights = softmax(-np.linalg.norm(vertices - landmarks[:, None], axis=2))
        offsets = (landmarks - weights @ vertices) @ similarity(vertices, vertices_lps)[:3, :3].T
        return dict(zip(self.codes, weights @ vertices_lps + offsets, strict=True))

    def place(self, level: str, centre_lps: np.ndarray, axes: np.ndarray) -> "Shape":
        """The level's mean shape, with the centre of its body at a point."""
        return Shape(self, level, Pose(centre_lps, axes), np.zeros(len(self.modes)), axes)

    def placed_on(self, level: str, vertices_lps: np.ndarray) -> "Shape":
        """The level's mean shape, lying as a surface on this mesh does."""
        matrix = similarity(self.mean(level)[: len(vertices_lps)], vertices_lps)
        return self.place(level, matrix[:3, 3], unit(matrix[:3, :3]))


@dataclass(frozen=True, eq=False)
class Shape:
    """An instance of a model. `coefficients` are in standard deviations; `expected_axes` is the pose first assumed."""

    model: ShapeModel
    level: str
    pose: Pose
    coefficients: np.ndarray
    expected_axes: np.ndarray

    @cached_property
    def points(self) -> np.ndarray:
        """Its vertices and then its landmarks, in the model's frame."""
        basis = self.model.basis
        change = basis.reshape(3 * len(basis), len(self.coefficients)) @ self.coefficients.astype(np.float32)
        return self.model.mean(self.level) + change.reshape(-1, 3)

    @cached_property
    def vertices_lps(self) -> np.ndarray:
        return self.pose.to_lps(self.points[: -len(self.model.codes)])

    @property
    def landmarks_lps(self) -> dict[str, np.ndarray]:
        codes = self.model.codes
        return dict(zip(codes, self.pose.to_lps(self.points[-len(codes) :]), strict=True))

    def jacobian(self, rows: np.ndarray | slice, directions_lps: np.ndarray) -> np.ndarray:
        """(n, parameters): how far each parameter moves the points `rows` along (n, 3) directions."""
        along, points = directions_lps @ self.pose.scaled_axes, self.points[rows]
        modes = (along[:, None].astype(np.float32) @ self.model.basis[rows])[:, 0]
        return np.hstack(
            [along, cross(points, along), np.einsum("ij,ij->i", points, along)[:, None], modes], dtype=np.float32
        )

    def improved(
        self, landmarks_lps: Mapping[str, np.ndarray], curvature: np.ndarray | float = 0, slope: np.ndarray | float = 0
    ) -> "Shape":
        """Move the shape one step towards the landmarks and the image.

        One Gauss-Newton step on the priors, the landmarks and a further cost, given by its normal equations.
        """
        turn = cross(np.eye(3), (self.expected_axes.T @ self.pose.axes).T).sum(axis=0) / 2  # axis times sine
        state = np.concatenate([np.zeros(3), turn, [np.log(self.pose.scale)], self.coefficients])
        precision = np.concatenate([_POSE_PRECISION, np.ones(len(self.coefficients))])
        codes, own = self.model.codes, self.landmarks_lps
        known = [code for code in codes if code in landmarks_lps]
        rows = np.repeat([codes.index(code) - len(codes) for code in known], 3).astype(int)
        jacobian = self.jacobian(rows, np.tile(np.eye(3), (len(known), 1))) / _LANDMARK_MM
        gaps = np.ravel([landmarks_lps[code] - own[code] for code in known]) / _LANDMARK_MM
        step = np.linalg.solve(
            curvature + jacobian.T @ jacobian + np.diag(precision), slope + jacobian.T @ gaps - precision * state
        )
        shift, rotation, (log_scale,), modes = np.split(step, _PARAMETER_STARTS)
        move = Pose(shift, rotations(rotation[None])[0], np.exp(np.clip(log_scale, -0.2, 0.2)))
        return Shape(self.model, self.level, self.pose.moved(move), self.coefficients + modes, self.expected_axes)

    def turned(self, turn_rad: tuple[float, float, float]) -> "Shape":
        """The same shape turned about its own axes, and expected to lie so."""
        pose = self.pose.moved(Pose(np.zeros(3), rotations(np.array([turn_rad], float))[0]))
        return Shape(self.model, self.level, pose, self.coefficients, pose.axes)

    def warped_to(self, landmarks_lps: Mapping[str, np.ndarray]) -> "Shape":
        """The most likely shape that has these landmarks."""
        shape = self
        for _ in range(4):
            shape = shape.improved(landmarks_lps)
        return shape
