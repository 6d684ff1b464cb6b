"""Boosting trees that propose each landmark's candidates (section 4.3.2), joined to the model that picks one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vertebra_mrf.detection.detector import Detector, DetectorSettings, Example, train_detector
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import Candidates, MatchExample, Points, codes_of
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.matching.sparse_model import Match, SparseModel, Target
from vertebra_mrf.progress import Progress, part, silent

_WALLS = (("PS", "PI"), ("AS", "AI"))
_POSITIVE_MM = 1.75  # every point has a voxel this near, on a grid of 2 mm
_NEGATIVE_MM = 3.0

_SEARCH_MM = 9.0
_TRAINING_SEARCH_MM = 15.0  # rival places, such as a rib, are judged too
_NEAR_EXPECTED = DetectorSettings(
    reach_voxels=6, haar_features=400, rounds=(10, 60), positives=8000, negatives=70_000, hard_negatives=0
)

_BONE_HU = 40  # a search of the whole volume skips what is darker than any bone
_EVERYWHERE = DetectorSettings(
    reach_voxels=14,
    haar_features=400,
    rounds=(8, 20, 40, 60),
    positives=6000,
    negatives=15_000,
    hard_negatives=15_000,
    mined_voxels=1_000_000,
)


@dataclass(frozen=True, eq=False)
class LandmarkDetector:
    """Finds the landmarks `codes` without telling them apart."""

    codes: tuple[str, ...]
    detector: Detector


@dataclass(frozen=True, eq=False)
class Matcher:
    """Volumes must be sampled as the training examples were. If those had expected points, give them here too."""

    detectors: tuple[LandmarkDetector, ...]
    model: SparseModel

    def match(self, volume: Volume, expected: Points | None = None, pins: Points | None = None) -> Match:
        """Find the landmarks: only those in `expected`, and near there, if it is given. `pins` are kept."""
        return self.model.match(self.target(volume, expected, pins))

    def target(self, volume: Volume, expected: Points | None = None, pins: Points | None = None) -> Target:
        """The candidates. `self.model.problem(target)` is the MRF over them."""
        settings, pins = self.model.settings, pins or {}
        candidates: dict[str, Candidates] = {}
        for entry in self.detectors:
            wanted = [code for code in entry.codes if code not in pins and (expected is None or code in expected)]
            if wanted:
                found = entry.detector.candidates(
                    volume,
                    _searched(volume, wanted, expected, _SEARCH_MM),
                    cap=settings.candidates,
                    spacing_mm=settings.candidate_spacing_mm,
                    floor=settings.min_posterior,
                )
                candidates.update(dict.fromkeys(wanted, Candidates(*found)))
        return Target(volume, candidates, expected).with_pins(pins)

    def posterior_field(
        self, volume: Volume, code: str, expected: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 3) voxels near where a landmark is expected or at (m, 3) other places, and the posterior of each."""
        balls = [_ball(volume, expected, _SEARCH_MM), *(_ball(volume, place, _NEGATIVE_MM) for place in others)]
        voxels = np.unique(np.concatenate(balls))
        detector = next(entry.detector for entry in self.detectors if code in entry.codes)
        ijk = np.column_stack(np.unravel_index(voxels, volume.voxels_kji.shape)[::-1])
        return volume.to_lps(ijk), detector.posterior(volume, voxels)

    def with_settings(self, **overrides: Any) -> "Matcher":
        """A copy with other weights, caps or solver. Descriptors and detectors stay as they were trained."""
        return replace(self, model=replace(self.model, settings=self.model.settings.updated(overrides)))


def train_matcher(
    examples: Sequence[MatchExample], settings: MatchSettings, rng: np.random.Generator, progress: Progress = silent
) -> Matcher:
    """Detectors and a sparse model for whichever codes the examples have."""
    model = build_sparse_model(examples, settings)
    return Matcher(train_landmark_detectors(examples, settings, rng, progress), model)


def train_landmark_detectors(
    examples: Sequence[MatchExample], settings: MatchSettings, rng: np.random.Generator, progress: Progress = silent
) -> tuple[LandmarkDetector, ...]:
    """One for each code, or for each wall's two corners if the settings share detectors."""
    codes = codes_of(examples)
    walls = [wall for wall in _WALLS if settings.shared_detectors and set(wall) <= set(codes)]
    groups = [*walls, *((code,) for code in codes if not any(code in wall for wall in walls))]
    detectors = []
    for n, group in enumerate(groups):
        # Where a point is absent its place is unknown, so no voxel is a safe negative.
        usable = [_voxels_of(e, group) for e in examples if all(code in e.points_lps for code in group)]
        step = part(progress, n / len(groups), (n + 1) / len(groups), f"{'/'.join(group)}: ")
        detector_settings = _NEAR_EXPECTED if examples[0].expected_lps else _EVERYWHERE
        detectors.append(LandmarkDetector(group, train_detector(usable, detector_settings, rng, step)))
    return tuple(detectors)


def _voxels_of(example: MatchExample, codes: tuple[str, ...]) -> Example:
    volume = example.volume
    points = [example.points_lps[code] for code in codes]
    allowed = np.ones(volume.voxels_kji.size, bool)
    unknown = [ball for code in codes for ball in example.unknown_lps.get(code, ())]
    for *centre, radius_mm in [*([*point, _NEGATIVE_MM] for point in points), *unknown]:
        allowed[_ball(volume, np.array(centre), max(radius_mm, _NEGATIVE_MM))] = False
    searched = _searched(volume, codes, example.expected_lps, _TRAINING_SEARCH_MM)
    positives = np.concatenate([_ball(volume, point, _POSITIVE_MM) for point in points])
    if example.expected_lps is None:
        positives = np.intersect1d(positives, searched)
    return Example(volume, positives, searched[allowed[searched]].astype(np.int32))


def _searched(volume: Volume, codes: Sequence[str], expected: Points | None, radius_mm: float) -> np.ndarray:
    if expected is None:
        return np.flatnonzero(volume.voxels_kji > _BONE_HU)
    balls = [_ball(volume, expected[code], radius_mm) for code in codes]
    return np.unique(np.concatenate(balls)) if len(balls) > 1 else balls[0]


def _ball(volume: Volume, centre_lps: np.ndarray, radius_mm: float) -> np.ndarray:
    """Flat indices of the voxels of an isotropic volume within a distance of a point."""
    centre_kji, radius = volume.to_ijk(centre_lps)[::-1], radius_mm / volume.spacing_mm[0]
    shape = volume.voxels_kji.shape
    low, high = np.maximum(np.ceil(centre_kji - radius), 0), np.minimum(centre_kji + radius, np.array(shape) - 1)
    k, j, i = (np.arange(int(first), int(np.floor(last)) + 1) for first, last in zip(low, high, strict=True))
    k, j = k[:, None, None], j[:, None]
    inside = (k - centre_kji[0]) ** 2 + (j - centre_kji[1]) ** 2 + (i - centre_kji[2]) ** 2 <= radius**2
    return ((k * shape[1] + j) * shape[2] + i)[inside]
