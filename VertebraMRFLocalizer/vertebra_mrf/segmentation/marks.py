"""The parts and points of a template. They are marked once on a level's mean shape, and every fit inherits them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vertebra_mrf.anatomy.levels import region_of, usual_index
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.sections import RAYS, radii_mm, section
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.segmentation.ends import ATLAS, AXIS, SACRUM
from vertebra_mrf.segmentation.isthmus import entry_of, narrowest
from vertebra_mrf.segmentation.shape import ShapeModel

_LEFT, _BACK, _UP = np.eye(3)
# A body's back corners lie behind the middle of its wall, most of all where the ribs join them.
_BEHIND_WALL, _DEEPEST_WALL = {"cervical": 0.12, "thoracic": 0.25, "lumbar": 0.12, "sacral": 0.12}, 0.45
_BESIDE_WALL = {"cervical": 1.0, "thoracic": 1.4, "lumbar": 1.1, "sacral": 1.0}
_WIDEST = {"cervical": 1.6, "thoracic": 1.9, "lumbar": 1.7, "sacral": 1.55}  # half width over half depth
_MIDDLE = 0.15  # of the half depth
_FLAT = 0.7  # cosine between an endplate's normals and up
_RING_MM, _INTO_PEDICLE_MM = 2.0, 2.5
# The direction in which the section of the mean shape's pedicle is smallest.
_PEDICLE_ANGLES_DEG = {"C6": 46, "C7": 36, "T1": 28, "T4": 10, "T8": 9, "T11": 3, "T12": 3, "L3": 14, "L5": 27}


@dataclass(frozen=True, eq=False)
class Marks:
    """Sets of vertices as booleans, and places as weights over the vertices that sum to one.

    `axes` is the level's own frame within the model's. `plates` is by "S" and "I", and `facets` by "L" and "R".
    Each vertex of the arch belongs to one of two `roots`, where it joins the body. `places` has the endplates' points
    by code, and the front of the `"lamina"`. A level lacks the keys of parts that it does not have.
    """

    axes: np.ndarray
    body: np.ndarray
    is_left: np.ndarray
    roots: np.ndarray
    plates: dict[str, np.ndarray]
    places: dict[str, np.ndarray]
    facets: dict[str, np.ndarray]

    def with_plates_apart(self, vertices_lps: np.ndarray, up: np.ndarray, least_mm: float) -> np.ndarray:
        """The same array, or a copy in which the body is nowhere thinner than `least_mm`."""
        if len(self.plates) < 2:
            return vertices_lps
        upper, lower = (vertices_lps[self.plates[end]] for end in "SI")
        if (upper @ up).min() - (lower @ up).max() > least_mm:
            return vertices_lps
        offsets = upper[:, None] - lower
        heights_mm = offsets @ up
        asides = (offsets**2).sum(axis=2) - heights_mm**2
        moved = vertices_lps.copy()
        for end, axis, sign in (("S", 1, 1), ("I", 0, -1)):
            gaps_mm = np.take_along_axis(heights_mm, asides.argmin(axis, keepdims=True), axis).ravel()
            moved[self.plates[end]] += np.outer(np.maximum(least_mm - gaps_mm, 0) / 2, sign * up)
        return moved


@lru_cache(64)
def marks_of(model: ShapeModel, level: str) -> Marks:
    (axes, points, corners), topology = _upright(model, level), model.topology
    normals, (x, y, z) = topology.normals(points), points.T
    half_depth = float(corners["PI"][1] - corners["AI"][1]) / 2
    half_width = min(np.abs(x[y < 0]).max(), _WIDEST[region_of(level)] * half_depth)
    behind = y - np.interp(z, (corners["PI"][2], corners["PS"][2]), (corners["PI"][1], corners["PS"][1]))

    height = (z - corners["PI"][2]) / (corners["PS"][2] - corners["PI"][2])
    arch = topology.connected(_is_off_body(x / half_width, behind / half_depth, height, level), y.argmax())
    body = np.full(len(x), level == SACRUM) if level in (ATLAS, SACRUM) else ~arch
    rim = topology.smoothed(body[:, None] * 1.0)[:, 0] * ~body * (y > 0) > 0
    sides = {"L": x > 0, "R": x < 0}
    roots = np.array([(rim & side) / max(1, (rim & side).sum()) for side in sides.values()])

    plates, places = {}, {}
    for end in {ATLAS: "", AXIS: "I", SACRUM: "S"}.get(level, "SI"):
        back, front, sign = corners[f"P{end}"], corners[f"A{end}"], 1 if end == "S" else -1
        middle = (back + front) / 2
        reach = np.hypot(x / half_width, (y - middle[1]) / half_depth)
        height = z - np.interp(y, (front[1], back[1]), (front[2], back[2]))
        plates[end] = body & (sign * normals[:, 2] > _FLAT) & (np.abs(height) < 0.3 * half_depth + 1) & (reach < 1.15)
        edge_mm = 0.8 * np.abs(x[plates[end]]).max(initial=0)
        for name, side in (("L", 1), ("R", -1)):
            gaps = ((x - side * edge_mm) / (0.15 * half_width)) ** 2 + ((y - middle[1]) / (0.4 * half_depth)) ** 2
            places[name + end] = softmax(-np.where(plates[end], gaps / 2, 1e6))
        gaps = (x / half_depth) ** 2 + ((y - middle[1]) / half_depth) ** 2
        places[f"M{end}"] = softmax(-np.where(plates[end], gaps / (2 * _MIDDLE**2), 1e6))
    if level == SACRUM:
        return Marks(axes, body, sides["L"], roots, plates, places, {})

    lamina = (np.abs(x) < 3) & ~body & (behind > 5)
    places["lamina"] = softmax(np.where(lamina, -y, -1e6))
    lamina_y = places["lamina"] @ y
    by_joint = ~body & (np.abs(x) > 0.45 * half_width) & (y < lamina_y + 1.2 * half_depth)
    facets = {name: side & by_joint & ((behind > 0) | (level in (ATLAS, AXIS))) for name, side in sides.items()}
    return Marks(axes, body, sides["L"], roots, plates, places, facets)


def _upright(model: ShapeModel, level: str) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The axes of a level's own frame, and its mean vertices and landmarks in that frame."""
    pose = pose_of(dict(zip(model.codes, model.mean(level)[-len(model.codes) :], strict=True)))
    assert pose is not None  # no shape model is trained without the corners
    vertices, landmarks = np.split((model.mean(level) - pose.centre_lps) @ pose.axes, [-len(model.codes)])
    return pose.axes, vertices, dict(zip(model.codes, landmarks, strict=True))


def _is_off_body(aside: np.ndarray, behind: np.ndarray, height: np.ndarray, level: str) -> np.ndarray:
    """From places in half widths, in half depths behind the back wall, and in heights above the lower endplate."""
    aside, region = np.abs(aside), region_of(level)
    # The further out a lumbar pedicle points, the further forward it leaves the body.
    behind = behind + (region == "lumbar") * 1.4 * np.tan(_pedicle_angle_rad(level)) * np.maximum(aside - 0.45, 0)
    is_wall = (behind < _DEEPEST_WALL) & ((aside < 0.35) | (height < 0.3))
    return ((behind > _BEHIND_WALL[region]) | (aside > _BESIDE_WALL[region])) & ~(is_wall & (aside < 1.1))


def _pedicle_angle_rad(level: str) -> float:
    known = [usual_index(name) for name in _PEDICLE_ANGLES_DEG]
    return np.radians(np.interp(usual_index(level), known, list(_PEDICLE_ANGLES_DEG.values())))


@lru_cache(64)
def pedicles_of(model: ShapeModel, level: str) -> dict[str, np.ndarray]:
    """As `Marks.places`: the ring round each pedicle's narrowest place, and where its axis enters the arch."""
    if level in (ATLAS, AXIS, SACRUM):
        return {}
    _, vertices, corners = _upright(model, level)
    surface, lamina_y = (vertices, model.topology.triangles), marks_of(model, level).places["lamina"] @ vertices[:, 1]
    canal = np.array([0, (corners["PS"][1] + lamina_y) / 2, 0.7 * corners["PS"][2] + 0.3 * corners["PI"][2]])
    angle = _pedicle_angle_rad(level)
    axis, outwards = np.array([-np.sin(angle), -np.cos(angle), 0]), np.array([np.cos(angle), -np.sin(angle), 0])
    radii = radii_mm(section(surface, canal, _LEFT, _BACK))
    wall = (np.where(radii < 2 * np.median(radii), radii, 0)[:, None] * RAYS) @ np.array([_LEFT, _BACK])
    centre = canal + wall[(wall @ outwards).argmax()] + _INTO_PEDICLE_MM * outwards
    for offsets_mm in (np.arange(-3, 3.1), np.arange(-1, 1.1)):  # only from its centre is the outline traced evenly
        if not (found := narrowest(surface, centre, axis, _UP, offsets_mm)):
            return {}
        centre, outline = found
    if np.isnan(entry := entry_of(surface, centre, axis, _UP)).any():
        return {}
    places = {}
    for side, mirror in (("L", 1), ("R", (-1, 1, 1))):  # the mean is symmetric
        marks = np.vstack([outline[::2], entry]) * mirror
        weights = softmax((2 * marks @ vertices.T - (vertices**2).sum(axis=1)) / (2 * _RING_MM**2))  # Gaussians
        places[f"{side}PED"], places[f"{side}ENT"] = weights[:-1].mean(axis=0), weights[-1]
    return places
