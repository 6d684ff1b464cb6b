"""A scan with its vertebrae fitted, from which masks, parts, points, findings and seeds are made."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.mesh import Surface
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.results import Measurements
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel
from vertebra_mrf.segmentation.cleaning import segments_of
from vertebra_mrf.segmentation.fitting import Fit, fit_vertebrae
from vertebra_mrf.segmentation.parts import part_labels
from vertebra_mrf.segmentation.results import Seeds, Segmentation, SegmentedVertebra
from vertebra_mrf.segmentation.review import fit_doubts
from vertebra_mrf.segmentation.seeds import seed_labels, vertebra_seed
from vertebra_mrf.segmentation.skeleton import Skeleton
from vertebra_mrf.segmentation.solid_meshes import solid_meshes


@dataclass(frozen=True, eq=False)
class FittedScan:
    """A CT, its landmarks, a fit for each of its vertebrae from head to foot, and what the user should know."""

    volume: Volume
    localization: Localization
    appearance: AppearanceModel
    fits: tuple[Fit, ...]
    notes: tuple[str, ...] = ()

    @cached_property
    def skeleton(self) -> Skeleton:
        return Skeleton(self.fits, self.localization, self.volume, doubts={f.level: fit_doubts(f) for f in self.fits})

    @cached_property
    def labels(self) -> Volume:
        return segments_of(self.volume, self.fits)

    @cached_property
    def parts(self) -> Volume:
        return part_labels(self.labels, self.fits, self.skeleton.canals)

    @property
    def points(self) -> Localization:
        return self.skeleton.points

    @cached_property
    def meshes(self) -> dict[str, Surface]:
        return solid_meshes(self.fits, self.volume)

    def measurements(self) -> Measurements:
        return self.skeleton.measurements()

    def updated(self, localization: Localization, progress: Progress = silent) -> "FittedScan":
        """For corrected landmarks. A vertebra whose name and learned points are as they were keeps its surface."""
        if (localization, localization.count) == (self.localization, self.localization.count):
            return self
        fits = fit_vertebrae(self.volume, self.appearance, localization.vertebrae, progress, self.fits)
        return replace(self, localization=localization, fits=fits)

    def segmentation(self) -> Segmentation:
        return Segmentation(self.labels, tuple(map(self._segmented, self.fits)), self.notes, self)

    def seeds(self) -> Seeds:
        doubts = [f"Check the seeds of {fit.level}: {' '.join(why)}" for fit in self.fits if (why := _reasons(fit))]
        vertebrae = tuple(replace(vertebra_seed(fit), review_reasons=_reasons(fit)) for fit in self.fits)
        return Seeds(seed_labels(self.labels, self.fits), vertebrae, (*self.notes, *doubts))

    def _segmented(self, fit: Fit) -> SegmentedVertebra:
        level = fit.level
        voxels = np.count_nonzero(self.labels.crop(fit.vertices_lps, 1).voxels_kji == VERSE_IDS[level])
        volume_ml = float(voxels * abs(np.linalg.det(self.labels.ijk_to_lps)) / 1000)
        return SegmentedVertebra(level, VERSE_IDS[level], volume_ml, fit.texture_error, fit.agreement, _reasons(fit))


def _reasons(fit: Fit) -> tuple[Doubt, ...]:
    """A doubt about the landmarks or the name is one about the segment too."""
    return (*fit.vertebra.review_reasons, *fit_doubts(fit))
