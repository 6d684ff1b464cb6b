"""From interest points to the candidates of landmarks that need not lie on any.

In each example, the interest points nearest to a landmark are its anchors. In a new image, an interest point that looks
like an anchor proposes the place where the landmark lay from there. The proposal then climbs to where the flow is most
like the landmark's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.descriptors.gvf import GvfPatch
from vertebra_mrf.features.flow import Flow
from vertebra_mrf.matching.examples import Points

_PER_EXAMPLE = 3
_MOST_ANCHORS = 200  # per landmark
_CLIMB_VOXELS = (2.0, 1.0, 0.5)
_CHUNK_POINTS = 2048


@dataclass(frozen=True, eq=False)
class Anchors:
    """(a, values) patches, (a, 3) offsets to the landmark in each patch's frame, and the landmark's own mean patch."""

    patches: np.ndarray
    offsets_mm: np.ndarray
    mean_patch: np.ndarray


def learn_anchors(
    patch: GvfPatch, examples: Sequence[tuple[Flow, np.ndarray, Points]], code: str, rng: np.random.Generator
) -> Anchors:
    """Collect the patches from which a landmark's place can be predicted.

    From each example's flow, (n, 3) interest points and landmarks. The landmark itself is an anchor too.
    """
    patches, offsets = [], []
    for flow, interest_lps, points in examples:
        if code in points:
            nearest = np.argsort(np.linalg.norm(interest_lps - points[code], axis=1), kind="stable")[:_PER_EXAMPLE]
            places = np.vstack([points[code], interest_lps[nearest]])
            patches.append(_rows(patch, flow, places))
            offsets.append(np.linalg.solve(patch.axes(flow, places), (points[code] - places)[:, :, None])[:, :, 0])
    mean = np.mean([own[0] for own in patches], axis=0)
    kept = np.sort(rng.permutation(sum(map(len, patches)))[:_MOST_ANCHORS])
    return Anchors(np.vstack(patches)[kept], np.vstack(offsets)[kept], mean / max(float(np.linalg.norm(mean)), 1e-12))


def proposals(
    patch: GvfPatch, flow: Flow, interest_lps: np.ndarray, anchors: dict[str, Anchors]
) -> dict[str, np.ndarray]:
    """Predict each landmark's place from each interest point.

    By code, the (n, 3) place that each interest point proposes, from the most to the least like an anchor.
    """
    places = {code: np.empty((len(interest_lps), 3)) for code in anchors}
    similarity = {code: np.empty(len(interest_lps)) for code in anchors}
    for start in range(0, len(interest_lps), _CHUNK_POINTS):
        chunk = slice(start, start + _CHUNK_POINTS)
        rows, axes = _rows(patch, flow, interest_lps[chunk]), patch.axes(flow, interest_lps[chunk])
        for code, known in anchors.items():
            cosines = rows @ known.patches.T
            similarity[code][chunk] = cosines.max(axis=1)
            places[code][chunk] = (
                interest_lps[chunk] + (axes @ known.offsets_mm[cosines.argmax(axis=1), :, None])[..., 0]
            )
    return {code: places[code][np.argsort(-similarity[code], kind="stable")] for code in anchors}


def climb(patch: GvfPatch, flow: Flow, points_lps: np.ndarray, mean_patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refine points by hill climbing on their patches' similarity to the landmark's.

    The points after a few ever shorter steps uphill, and the cosine between their patches and `mean_patch`.
    """
    points, cosines = points_lps.copy(), _rows(patch, flow, points_lps) @ mean_patch
    for step_voxels in _CLIMB_VOXELS:
        for move in np.eye(3)[: flow.dimensions] * step_voxels * flow.step_mm:
            for moved in (points + move, points - move):
                there = _rows(patch, flow, moved) @ mean_patch
                better = there > cosines
                points[better], cosines[better] = moved[better], there[better]
    return points, cosines


def _rows(patch: GvfPatch, flow: Flow, points_lps: np.ndarray) -> np.ndarray:
    patches = patch.describe(flow, points_lps)
    return patches.reshape(-1, patches.shape[1] * patches.shape[2])
