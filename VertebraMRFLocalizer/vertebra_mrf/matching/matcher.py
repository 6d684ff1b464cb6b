"""Boosting trees that judge the voxels near where each landmark is expected, joined to a sparse model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.codes import WALLS
from vertebra_mrf.detection.detector import Detector, DetectorSettings, Example, train_detector
from vertebra_mrf.detection.regions import ball, positions_lps
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import MatchExample, Points, codes_of
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.matching.sparse_model import SparseModel
from vertebra_mrf.progress import Progress, part, silent

_POSITIVE_MM = 1.75  # every point has a voxel this near, on a grid of 2 mm
_NEGATIVE_MM = 3.0

_SEARCH_MM = 9.0
_TRAINING_SEARCH_MM = 15.0  # rival places, such as a rib, are judged too
_NEAR_EXPECTED = DetectorSettings(
    reach_voxels=6, haar_features=400, rounds=(10, 60), positives=8000, negatives=70_000, hard_negatives=0
)


@dataclass(frozen=True, eq=False)
class LandmarkDetector:
    """Finds the landmarks `codes` without telling them apart."""

    codes: tuple[str, ...]
    detector: Detector


@dataclass(frozen=True, eq=False)
class Matcher:
    """Volumes must be sampled as the training examples were."""

    detectors: tuple[LandmarkDetector, ...]
    model: SparseModel

    def posterior_fields(
        self, code: str, volumes: Sequence[Volume], places: Sequence[np.ndarray]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each volume, the (n, 3) voxels near its (m, 3) places and the landmark's posterior at each.

        The first place is where the landmark is expected, and the search is widest there.
        """
        voxels = [
            ball(volume, own, np.where(np.arange(len(own)), _NEGATIVE_MM, _SEARCH_MM))
            for volume, own in zip(volumes, places, strict=True)
        ]
        detector = next(entry.detector for entry in self.detectors if code in entry.codes)
        return list(zip(map(positions_lps, volumes, voxels), detector.posteriors(volumes, voxels), strict=True))

    def with_settings(self, **overrides: Any) -> "Matcher":
        """A copy with other weights, caps or solver. Descriptors and detectors stay as they were trained."""
        return replace(self, model=replace(self.model, settings=self.model.settings.updated(overrides)))


def train_matcher(
    examples: Sequence[MatchExample], settings: MatchSettings, rng: np.random.Generator, progress: Progress = silent
) -> Matcher:
    """Train on examples with expected points: a tree for each code, or for each wall if the settings share them."""
    model, codes = build_sparse_model(examples, settings), codes_of(examples)
    walls = [wall for wall in WALLS if settings.shared_detectors and set(wall) <= set(codes)]
    groups = [*walls, *((code,) for code in codes if not any(code in wall for wall in walls))]
    detectors = []
    for n, group in enumerate(groups):
        # Where a point is absent its place is unknown, so no voxel is a safe negative.
        usable = [_voxels_of(e, group) for e in examples if all(code in e.points_lps for code in group)]
        step = part(progress, n / len(groups), (n + 1) / len(groups), f"{'/'.join(group)}: ")
        detectors.append(LandmarkDetector(group, train_detector(usable, _NEAR_EXPECTED, rng, step)))
    return Matcher(tuple(detectors), model)


def _voxels_of(example: MatchExample, codes: tuple[str, ...]) -> Example:
    def near(points: Points, radius_mm: float) -> np.ndarray:
        return np.concatenate([ball(example.volume, points[code], radius_mm) for code in codes])

    searched = near(example.expected_lps or example.points_lps, _TRAINING_SEARCH_MM)
    negatives = np.setdiff1d(searched, near(example.points_lps, _NEGATIVE_MM))
    return Example(example.volume, near(example.points_lps, _POSITIVE_MM), negatives.astype(np.int32))
