"""Training scans, read once and kept at the working resolutions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.grids import COARSE_MM, fine_volume, medium_pyramid
from vertebra_mrf.methods.spine.training.labels import Labels, labels_of


@dataclass(frozen=True, eq=False)
class TrainingScan:
    labels: Labels
    pyramid: Pyramid
    fine: Volume

    @cached_property
    def bone_lps(self) -> np.ndarray:
        """Bright voxels that are surely no vertebra's centre: ribs, hips, sternum, contrast in vessels."""
        coarse = self.pyramid.at(COARSE_MM)
        points_lps = coarse.to_lps(np.argwhere(coarse.voxels_kji > 90)[:, ::-1])
        return points_lps[self.labels.surely_no_centre(points_lps)]


def read_scan(case: Case, codes: tuple[str, ...], shapes_mm: np.ndarray) -> TrainingScan:
    volume = case.read_volume()
    try:
        require_ct(volume)
    except InputError as error:
        raise InputError(f"Case '{case.name}': {error}") from error
    labels = labels_of(case, codes, shapes_mm)
    return TrainingScan(labels, medium_pyramid(volume), fine_volume(volume, labels.points_lps))


def draw_rows(scan: TrainingScan, count: float, rng: np.random.Generator) -> np.ndarray:
    """`count` draws per vertebra of the scan, with more of the rare levels at both ends of the spine."""
    places = scan.labels.level_indices
    weights = np.where((places <= 6) | (places >= 22), 2.0, 1.0)
    return rng.choice(len(places), int(np.ceil(count * weights.sum())), p=weights / weights.sum())


def per_vertebra(scans: list[TrainingScan], most: int, each: int) -> float:
    """Draws per vertebra: `each` in a small data set, and about `most` in all in a large one."""
    return min(each, most / sum(len(scan.labels.levels) for scan in scans))
