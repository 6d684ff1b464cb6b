"""The last step: each vertex moves to the bone's edge, beyond what the shape modes can express.

The strongest gradient is often the neighbour's cortex or a rib's. So a small network reads the image round the
vertex's normal and gives the probability that this vertebra's own edge lies at each distance along it.
"""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.geometry.frames import cross, unit
from vertebra_mrf.geometry.sampling import sample, sample_patches
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.learning.network import Network, NetworkSettings, fit_network
from vertebra_mrf.progress import Progress
from vertebra_mrf.segmentation.marks import marks_of
from vertebra_mrf.segmentation.shape import Shape

_DISTANCES_MM = np.arange(-6, 6.1, 0.75)
_POWERS = _DISTANCES_MM ** np.arange(3)[:, None]
_ROUNDS = ((1.2, 4), (0.4, 2), (0.15, 1), (0.06, 1))  # the stiffness, and every how many vertices read the image
_REREAD_MM = 0.3
_FREE_RISE_MM, _HELD_BACK = 0.5, 0.65
_SHRINKAGE_MM = 0.14  # flat triangles and the membrane cut every ridge short
_SETTINGS = NetworkSettings(components=128, hidden=(192, 128), epochs=10, batch=256, weight_decay=0.1, input_noise=0.07)


def _rays(radius_mm: float, turn: float, heights_mm: np.ndarray) -> list[tuple[float, float, float]]:
    angles = (np.arange(4 if radius_mm else 1) + turn) * np.pi / 2
    return [(radius_mm * np.cos(angle), radius_mm * np.sin(angle), z) for angle in angles for z in heights_mm]


_PATCH_MM = np.array(
    _rays(0, 0, np.arange(-9, 9.1, 1))
    + _rays(2, 0.5, np.arange(-7.2, 7.3, 1.2))
    + _rays(4.5, 0, np.arange(-6, 6.1, 1.5))
    + _rays(8, 0.5, np.arange(-6, 6.1, 4))
)


def fit_edges(image: Volume, network: Network, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Move the vertices onto the bone's edge, and give the network's standard deviation of each, in millimetres.

    Those of which it is unsure follow their neighbours, and keep to the shape that the search found.
    """
    topology, vertices, discwards = shape.model.topology, shape.vertices_lps, _discwards(shape)
    read_at_lps, edges_lps = np.full((2, *vertices.shape), np.inf)
    weights, spreads_mm = np.zeros((2, len(vertices)))
    for stiffness, stride in _ROUNDS:
        normals = topology.normals(vertices)
        # What a vertex has read holds while it stays near that place.
        rows = stride * np.flatnonzero(_dots(vertices - read_at_lps, vertices - read_at_lps)[::stride] > _REREAD_MM**2)
        probabilities = softmax(network(edge_features(image, shape, vertices, normals, rows)))[:, :-1]
        found, first, second = _POWERS @ probabilities.T + [[1e-6], [0], [0]]
        distances_mm, variances = first / found, np.maximum(second / found - (first / found) ** 2, 0)
        read_at_lps[rows], edges_lps[rows] = vertices[rows], vertices[rows] + normals[rows] * distances_mm[:, None]
        weights[rows] = image.contains(vertices[rows]) * found / (0.5 + variances)
        spreads_mm[rows] = np.sqrt(variances * found + (1 - found) * _DISTANCES_MM[-1] ** 2)

        wanted = normals * _dots(np.where(weights[:, None], edges_lps - vertices, 0), normals)[:, None]
        moved = vertices - shape.vertices_lps
        moved += topology.displacement(wanted, normals, stride * weights, stiffness, 0.05, moved)
        excess_mm = np.maximum(_dots(moved, discwards) - _FREE_RISE_MM, 0)
        vertices = shape.vertices_lps + moved - discwards * (_HELD_BACK * excess_mm[:, None])
    return vertices + _SHRINKAGE_MM * normals, spreads_mm


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def _discwards(shape: Shape) -> np.ndarray:
    """For each vertex of a body, the unit vector towards its disc, and zero for the others.

    Where slices blur two rims into one, the edge seems to lie in the next vertebra. The landmarks know better.
    """
    marks = marks_of(shape.model, shape.level)
    up = marks.axes[:, 2]
    sides = np.sign(shape.model.mean(shape.level)[: len(marks.body)] @ up) * marks.body * (len(marks.plates) == 2)
    return np.outer(sides, shape.pose.axes @ up)


def edge_features(
    image: Volume,
    shape: Shape,
    vertices_lps: np.ndarray,
    normals: np.ndarray,
    rows: np.ndarray | slice,
) -> np.ndarray:
    """(rows, features): the image in a patch along each normal, and where on which vertebra that is.

    The right side is read as in a mirror, so that one network serves both.
    """
    places = shape.model.mean(shape.level)[: len(vertices_lps)][rows]
    normals, side = normals[rows], np.where(places[:, :1] < 0, -1.0, 1.0)
    own_normals = normals @ shape.pose.axes
    across = unit(cross(normals, shape.pose.axes[:, 2] + 0.5 * shape.pose.axes[:, 1]))
    axes = np.stack([across * side, cross(normals, across), normals], axis=2)
    values = sample_patches(image, vertices_lps[rows], axes, _PATCH_MM)
    values.clip(-200, 1500, out=values)
    values *= np.float32(1 / 250)
    mirror = np.column_stack([side, np.ones((len(side), 2))])
    blur_mm = np.linalg.norm(normals @ image.ijk_to_lps[:3, :3], axis=1)
    level = np.full(len(side), usual_index(shape.level) / 6)
    where = np.column_stack([own_normals * mirror, places * mirror / 20, blur_mm / 2, level])
    return np.hstack([np.arcsinh(values, out=values), where], dtype=np.float32)


def edge_targets(mask: Volume, vertices_lps: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Distance along each normal to the nearest place where it leaves the mask; NaN if there is none in reach."""
    values = sample(mask, vertices_lps[:, None] + normals[:, None] * _DISTANCES_MM[:, None]) - 0.5
    before, after = values[:, :-1], values[:, 1:]
    crossings = _DISTANCES_MM[:-1] + np.diff(_DISTANCES_MM) * before / np.maximum(before - after, 1e-6)
    crossings[(before <= 0) | (after > 0)] = np.inf
    nearest = crossings[np.arange(len(values)), np.abs(crossings).argmin(axis=1)]
    return np.where(np.isfinite(nearest), nearest, np.nan)


def train_edges(
    features: Sequence[np.ndarray], targets_mm: Sequence[np.ndarray], rng: np.random.Generator, progress: Progress
) -> Network:
    """Train the edge network, which has a class for each distance and a last one for no edge in reach."""
    distances = np.concatenate(targets_mm).astype(np.float32)[:, None]
    shares = np.nan_to_num(np.maximum(1 - np.abs(distances - _DISTANCES_MM) / np.diff(_DISTANCES_MM)[0], 0))
    wanted = np.hstack([shares, np.isnan(distances)]).astype(np.float32)
    inputs = np.concatenate(features)
    return fit_network(inputs, wanted.shape[1], lambda out, rows: softmax(out) - wanted[rows], _SETTINGS, rng, progress)
