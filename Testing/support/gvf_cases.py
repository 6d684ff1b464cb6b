"""Images and free landmarks for the gvf preset."""

import numpy as np
from scipy.spatial.transform import Rotation

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.volume import AIR_HU, Volume, from_matvec
from vertebra_mrf.methods.gvf.plane import moved_volume

CHAIN = ("T9", "T10", "T11", "T12", "L1")
SLICE_PIXELS = 512


def true_centres(case):
    """By level, from head to foot: the mean of the corners, or else the rough centre."""
    whole = {v.level: v.centre_lps for v in case.vertebrae if set(CORNERS) <= set(v.points_lps)}
    return dict(sorted((case.rough_centres_lps | whole).items(), key=lambda item: -item[1][2]))


def sagittal_slice(volume, centres_lps, levels=CHAIN):
    """The whole scan's 512 x 512 section through the chain, as a 2D image, and every centre's place in it."""
    chain = np.array([centres_lps[level] for level in levels])
    lean = np.polyfit(chain[:, 2], chain[:, 0], 1)[0]
    back, down = np.array([0.0, 1, 0]), -np.array([lean, 0, 1]) / np.hypot(lean, 1)
    axes, origin = np.column_stack([back, down, np.cross(back, down)]), chain.mean(axis=0)
    extent = (volume.bounds_lps - origin)[:, 1:] * (1, -1)
    step_mm = np.ptp(extent, axis=0).max() / (SLICE_PIXELS - 1)
    half = np.array([1, 1, 0]) * step_mm * (SLICE_PIXELS - 1) / 2
    low = np.append(extent.mean(axis=0), 0) - half
    section = resample_box(volume, origin, axes, low, low + 2 * half, step_mm, outside=AIR_HU)
    places = {level: ((point - origin) @ axes - low) * (1, 1, 0) for level, point in centres_lps.items()}
    return Volume(section.voxels_kji, np.diag([step_mm, step_mm, 1, 1])), places


def free_points(points_lps):
    return Localization((Vertebra("", tuple(Landmark(name, as_point(p)) for name, p in points_lps.items())),))


def turned(volume, degrees):
    """The volume rotated about the z axis, and the rotation."""
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    return moved_volume(volume, from_matvec(turn, np.zeros(3))), turn
