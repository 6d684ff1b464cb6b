"""The candidates of the landmarks in a crop (section 4.3.2).

A corner looks like the facing corner of the next vertebra, mirrored. So the tree that top and bottom share sees the
crop upside down when it seeks the bottom one: the body then always lies below, and the neighbour's corner is a
negative. The MRF is not told which run gave a candidate. One tree likewise finds both transverse tips.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, WALLS
from vertebra_mrf.detection.detector import Detector, DetectorSettings, Example, train_detector
from vertebra_mrf.detection.peaks import ranked_peaks, support
from vertebra_mrf.detection.regions import ball, positions_lps
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.matching.examples import Candidates, MatchExample, codes_of
from vertebra_mrf.matching.geometry import Gaussian, edge_lengths, fit_gaussian
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.methods.thesis.centres import find_centre, train_centre_tree
from vertebra_mrf.methods.thesis.crops import centre_of
from vertebra_mrf.progress import Progress, part

TREE = DetectorSettings(
    reach_voxels=14, rounds=(30, 60, 100), positives=6000, negatives=20_000, hard_negatives=8000, mined_voxels=400_000
)
_PROCESS_REACH_VOXELS = 18  # as far as the arch, which tells a process from a rib or the hip
_MIRROR_AXES: dict[tuple[str, ...], int] = {**dict.fromkeys(WALLS, 2), ("LT", "RT"): 0}
_BONE_HU = 40  # what is darker than any bone is skipped
_POSITIVE_MM, _NEGATIVE_MM = 1.75, 3.0

_CENTRE_ERROR_MM, _PRIOR_SPREAD_MM = 2.5, 4.0
_SEARCH_SIGMAS = 4.0
_PLACE_WEIGHT = 0.2  # of the usual place against the tree's posterior, which should lead
_CUT_OFF_POSTERIOR = 0.5
_SUPPORT_SIGMA_MM, _RANKED_VOXELS = 1.5, 250


@dataclass(frozen=True, eq=False)
class Search:
    """One run of a tree, on the crop mirrored along an axis or as it is, and the landmarks that it finds.

    `offset` says where they lie from the body's centre. Without it, all bone is searched.
    """

    codes: tuple[str, ...]
    mirror_axis: int | None
    offset: Gaussian | None

    def view(self, crop: Volume) -> Volume:
        """The crop with its voxels in another order, in the same place."""
        if self.mirror_axis is None:
            return crop
        along = np.eye(3)[self.mirror_axis]
        mirror = from_matvec(np.diag(1 - 2 * along), along * (crop.size_ijk - 1))
        return Volume(np.flip(crop.voxels_kji, 2 - self.mirror_axis), crop.ijk_to_lps @ mirror)


@dataclass(frozen=True, eq=False)
class SharedTree:
    tree: Detector
    searches: tuple[Search, ...]


@dataclass(frozen=True, eq=False)
class CropDetectors:
    """The tree for the body's centre, if the searches need one, and those for the landmarks."""

    centre: Detector | None
    landmarks: tuple[SharedTree, ...]

    def candidates(self, crop: Volume, settings: MatchSettings, near_lps: np.ndarray | None) -> dict[str, Candidates]:
        """By code, for the vertebra at a point or else at the crop's middle height."""
        centre_lps = find_centre(self.centre, crop, near_lps) if self.centre else None
        candidates: dict[str, Candidates] = {}
        for shared in self.landmarks:
            found = {search.codes: _run(shared.tree, search, crop, centre_lps, settings) for search in shared.searches}
            if settings.shared_detectors and (wall := sum(found, ())) in WALLS:
                points_lps, posteriors = map(np.concatenate, zip(*found.values(), strict=True))
                found = {wall: (points_lps, posteriors)}
            candidates |= {code: Candidates(*own) for codes, own in found.items() for code in codes}
        return candidates


def train_crop_detectors(
    examples: Sequence[MatchExample], rng: np.random.Generator, progress: Progress
) -> CropDetectors:
    """For whichever codes the examples have besides the thesis's six."""
    groups = [*_MIRROR_AXES, *((code,) for code in codes_of(examples) if code not in sum(_MIRROR_AXES, ()))]
    steps = [part(progress, n / (len(groups) + 1), (n + 1) / (len(groups) + 1)) for n in range(len(groups) + 1)]
    centre = train_centre_tree(examples, rng, part(steps[0], 0, 1, "Centre: "))
    shared = [
        _train_shared(examples, codes, rng, part(step, 0, 1, f"{'/'.join(codes)}: "))
        for codes, step in zip(groups, steps[1:], strict=True)
    ]
    return CropDetectors(centre, tuple(shared))


def _train_shared(
    examples: Sequence[MatchExample], codes: tuple[str, ...], rng: np.random.Generator, progress: Progress
) -> SharedTree:
    searches, voxels = [], []
    for code, axis in zip(codes, (None, _MIRROR_AXES.get(codes)), strict=False):
        own = [example for example in examples if code in example.points_lps]
        points_lps = np.array([example.points_lps[code] for example in own])
        centres_lps = rng.normal(list(map(centre_of, own)), _CENTRE_ERROR_MM)
        offset = fit_gaussian(points_lps - centres_lps, _PRIOR_SPREAD_MM)
        searches.append(Search((code,), axis, offset))
        for example, point_lps, centre_lps in zip(own, points_lps, centres_lps, strict=True):
            view = searches[-1].view(example.volume)
            region = _region(view, centre_lps, offset)[0]
            on, near = (np.isin(region, ball(view, point_lps, mm)) for mm in (_POSITIVE_MM, _NEGATIVE_MM))
            voxels.append(Example(view, region[on], region[~near]))
    settings = TREE if codes[0] in CORNERS else replace(TREE, reach_voxels=_PROCESS_REACH_VOXELS)
    return SharedTree(train_detector(voxels, settings, rng, progress), tuple(searches))


def _run(
    tree: Detector, search: Search, crop: Volume, centre_lps: np.ndarray | None, settings: MatchSettings
) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) candidates, best first, and their posteriors."""
    view, cap, spacing_mm = search.view(crop), settings.candidates, settings.candidate_spacing_mm
    if search.offset is None or centre_lps is None:
        bone = np.flatnonzero(view.voxels_kji > _BONE_HU)
        return tree.candidates(view, bone, cap=cap, spacing_mm=spacing_mm, floor=settings.min_posterior)
    voxels, squared_sigmas = _region(view, centre_lps, search.offset)
    posteriors = tree.posterior(view, voxels)
    scores = posteriors * np.exp(-_PLACE_WEIGHT * squared_sigmas / 2)
    best, floor = np.argsort(-scores, kind="stable"), settings.min_posterior
    if not crop.contains(centre_lps + search.offset.mean):  # most likely cut off, and the stump is no tip
        floor = max(floor, _CUT_OFF_POSTERIOR)
    if not len(best := best[posteriors[best] > floor][: max(_RANKED_VOXELS, cap)]):
        return np.empty((0, 3)), np.empty(0)
    best_lps = positions_lps(view, voxels[best])
    supported = support(best_lps, scores[best], _SUPPORT_SIGMA_MM).sum(axis=1)
    points_lps = ranked_peaks(view, voxels[best], supported, cap=cap, spacing_mm=spacing_mm)[0]
    return points_lps, posteriors[best][edge_lengths(points_lps, best_lps).argmin(axis=1)]


def _region(view: Volume, centre_lps: np.ndarray, offset: Gaussian) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of bone where a landmark may lie, and their squared distances from its usual place in sigmas."""
    widest_mm = float(np.linalg.norm(np.linalg.inv(offset.whitening), 2))
    voxels = ball(view, centre_lps + offset.mean, _SEARCH_SIGMAS * widest_mm)
    voxels = voxels[view.voxels_kji.reshape(-1)[voxels] > _BONE_HU]
    squared = offset.squared_scores(positions_lps(view, voxels), centre_lps[None])[0]
    inside = squared < _SEARCH_SIGMAS**2
    return voxels[inside], squared[inside]
