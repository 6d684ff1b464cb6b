"""A chosen vertebra's landmarks: the sparse MRF picks among candidates, and regression refines its choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import MatchStages
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.sampling import resample_box, sample
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.matching.matcher import Matcher
from vertebra_mrf.methods.spine.point_regression import PointGroup, Refined, refine_points
from vertebra_mrf.methods.spine.tips import separated

_BOX_STEP_MM = 2.0
_BOX_MARGIN_MM = 16.0
_BOX_SIZE = 1.2  # the matcher's radii suit a vertebra of about T12's size
_PIN_REACH_MM = 25.0
_AROUND_MM = np.vstack([np.zeros(3), 2 * np.eye(3), -2 * np.eye(3), 4.0 * (np.indices((5, 5, 5)).reshape(3, -1).T - 2)])


@dataclass(frozen=True, eq=False)
class Box:
    """The voxels round a vertebra in its own frame, so that the matcher sees every one upright and equally large."""

    volume: Volume
    pose: Pose

    def inward(self, points_lps: np.ndarray) -> np.ndarray:
        return self.pose.to_canonical(np.reshape(points_lps, (-1, 3))).reshape(np.shape(points_lps))

    def outward(self, points: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {code: self.pose.to_lps(np.reshape(p, (-1, 3))).reshape(np.shape(p)) for code, p in points.items()}


def box_round(fine: Volume, expected_lps: np.ndarray) -> Box:
    pose = poses_of(expected_lps)
    pose = replace(pose, scale=pose.scale / _BOX_SIZE)
    expected_mm = pose.to_canonical(expected_lps).clip(-120, 120)
    low_mm, high_mm = expected_mm.min(axis=0) - _BOX_MARGIN_MM, expected_mm.max(axis=0) + _BOX_MARGIN_MM
    sampled = resample_box(fine, pose.centre_lps, pose.scaled_axes, low_mm, high_mm, _BOX_STEP_MM)
    return Box(Volume(sampled.voxels_kji, from_matvec(_BOX_STEP_MM * np.eye(3), low_mm)), pose)


@dataclass(frozen=True, eq=False)
class Placement:
    """(n, codes, 3) points as the pose expected them and as the MRF matched them, then the refined result.

    `around_hu` is the image at `_AROUND_MM` from each refined point: first seven values close by, then a wider shell.
    """

    expected_lps: np.ndarray
    matched_lps: np.ndarray
    refined: Refined
    around_hu: np.ndarray
    stages: tuple[MatchStages, ...]


@dataclass(frozen=True, eq=False)
class Placer:
    codes: tuple[str, ...]
    matcher: Matcher
    groups: tuple[PointGroup, ...]

    def match(
        self, fine: Volume, expected_lps: np.ndarray, wanted: Sequence[str], pins_lps: Mapping[str, np.ndarray]
    ) -> MatchStages:
        """One vertebra's MRF, in the patient's frame."""
        box = box_round(fine, expected_lps)
        expected = dict(zip(self.codes, box.inward(expected_lps), strict=True))
        pins = {code: box.inward(point) for code, point in pins_lps.items()}
        stages = self.matcher.match(box.volume, {code: expected[code] for code in (*wanted, *pins)}, pins).stages
        return replace(
            stages, candidates_lps=box.outward(stages.candidates_lps), matched_lps=box.outward(stages.matched_lps)
        )

    def place(
        self,
        fine: Volume,
        expected_lps: np.ndarray,
        wanted: Sequence[Sequence[str]],
        pins_lps: Mapping[str, np.ndarray],
    ) -> Placement:
        """All vertebrae at once. Pins are for a single vertebra, and draw its other points' expected places along."""
        fixed = np.tile([code in pins_lps for code in self.codes], (len(expected_lps), 1))
        if pins_lps:
            pinned_lps = np.array([pins_lps[code] for code in self.codes if code in pins_lps])
            expected_lps = drawn_to(expected_lps[0], fixed[0], pinned_lps)[None]
        stages = [self.match(fine, p, codes, pins_lps) for p, codes in zip(expected_lps, wanted, strict=True)]
        matched_lps = np.array(
            [
                [stage.matched_lps.get(code, point) for code, point in zip(self.codes, points, strict=True)]
                for stage, points in zip(stages, expected_lps, strict=True)
            ]
        )
        refined = refine_points(self.groups, fine, np.stack([matched_lps, expected_lps]), fixed)
        refined = separated(self.groups, fine, refined, expected_lps)
        around_hu = sample(fine, refined.points_lps[:, :, None] + _AROUND_MM)
        return Placement(expected_lps, matched_lps, refined, around_hu, tuple(stages))


def drawn_to(points_lps: np.ndarray, pinned: np.ndarray, pinned_lps: np.ndarray) -> np.ndarray:
    """(codes, 3) points with the `pinned` ones moved, and the others following the more, the nearer they lie."""
    kernel = np.exp(-np.linalg.norm(points_lps[:, None] - points_lps[pinned], axis=2) / _PIN_REACH_MM)
    moved_lps = points_lps + kernel @ np.linalg.lstsq(kernel[pinned], pinned_lps - points_lps[pinned])[0]
    moved_lps[pinned] = pinned_lps
    return moved_lps
