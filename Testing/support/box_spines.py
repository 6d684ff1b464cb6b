"""Spines of boxes, whose every measurement is known."""

from scipy.spatial.transform import Rotation

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.measurements.run import measure_landmarks

BOX = {"PS": (0, 15, 12), "AS": (0, -15, 12), "PI": (0, 15, -12), "AI": (0, -15, -12)}
BOX |= {"LT": (35, 35, 5), "RT": (-35, 35, 5)}


def vertebra(level, centre=(0, 0, 0), turn=(0, 0, 0), world=(0, 0, 0), **changed):
    """A box turned by degrees about x, y and z. About x, a positive turn lowers its front."""
    own, outer = (Rotation.from_euler("xyz", angles, degrees=True) for angles in (turn, world))
    points = {code: p and as_point(outer.apply(own.apply(p) + centre)) for code, p in (BOX | changed).items()}
    return Vertebra(level, tuple(Landmark(code, point) for code, point in points.items()))


def measured(*vertebrae, image=None):
    return measure_landmarks(Localization(vertebrae), image)
