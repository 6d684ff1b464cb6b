"""Changes of shape, which are planned on the unchanged patient so that several cost one resampling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from vertebra_mrf.anatomy.landmarks import carried
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.joints import Cut, Joint, cut_through_body, cut_through_disc
from vertebra_mrf.learning.simulation.patient import Patient, PointMap
from vertebra_mrf.learning.simulation.shapes import Disc, Shape, shapes_of
from vertebra_mrf.learning.simulation.trunk import Trunk
from vertebra_mrf.learning.simulation.warping import Detail, Warp, following_grid


@dataclass(frozen=True, eq=False)
class Deformation:
    """`finish` gets the deformed patient and the map of points, to paint and to record what it measures.

    `foot_turn_lps` turns what is below the lowest joint; by default the spine as a whole keeps its direction.
    `levels` are the vertebrae that are directly affected.
    """

    joints: tuple[Joint, ...]
    finish: Callable[[Patient, PointMap], Patient]
    levels: tuple[str, ...] = ()
    details: tuple[Detail, ...] = ()
    foot_turn_lps: np.ndarray | None = None


def disc_cut(disc: Disc) -> Cut:
    return cut_through_disc(disc, LEVELS.index(disc.upper.level) + 0.5)


def body_cut(shape: Shape) -> Cut:
    return cut_through_body(shape, LEVELS.index(shape.level))


def deformed(patient: Patient, deformations: Sequence[Deformation]) -> Patient:
    if not deformations:
        return patient
    shapes = shapes_of(patient)
    joints = sorted((joint for each in deformations for joint in each.joints), key=lambda joint: joint.cut.place)
    details = [detail for each in deformations for detail in each.details]
    centres = np.array([shape.centre_lps for shape in shapes])
    turn = np.eye(3)
    for each in deformations:
        turn = turn @ (_balancing_turn(each.joints, shapes) if each.foot_turn_lps is None else each.foot_turn_lps)

    trunk = Trunk(shapes, joints, turn)
    grid = following_grid(patient.volume, centres, trunk.forward(centres))
    warp = Warp(patient, grid, trunk.backward, details)

    def move(points_lps: np.ndarray) -> np.ndarray:
        for detail in reversed(details):
            points_lps = detail.forward(points_lps)
        return warp.settled(points_lps, trunk.forward(points_lps))

    voxels, labels = warp.slices(0, len(grid.voxels_kji))
    result = replace(
        patient,
        volume=Volume(voxels, grid.ijk_to_lps),
        mask=None if labels is None else Volume(labels, grid.ijk_to_lps),
        vertebrae=carried(patient.vertebrae, move),
    ).seen_in(grid.contains)
    for each in deformations:
        result = each.finish(result, move)
    return result


def _balancing_turn(joints: Sequence[Joint], shapes: list[Shape]) -> np.ndarray:
    places = np.array([LEVELS.index(shape.level) for shape in shapes])
    mean_rad = np.zeros(3)
    for joint in joints:
        mean_rad += Rotation.from_matrix(joint.turn_lps).as_rotvec() * np.mean(places < joint.cut.place)
    return Rotation.from_rotvec(-mean_rad).as_matrix()
