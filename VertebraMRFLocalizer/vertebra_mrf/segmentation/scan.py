"""A scan with its vertebrae fitted, from which both masks and seeds are made."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.fitting import Fit
from vertebra_mrf.segmentation.labelling import label_map
from vertebra_mrf.segmentation.results import Seeds, Segmentation, SegmentedVertebra
from vertebra_mrf.segmentation.review import fit_doubts
from vertebra_mrf.segmentation.seeds import seed_labels, vertebra_seed


@dataclass(frozen=True, eq=False)
class FittedScan:
    """A CT, a fit for each of its vertebrae from head to foot, and what the user should know about them."""

    volume: Volume
    fits: tuple[Fit, ...]
    notes: tuple[str, ...] = ()

    @cached_property
    def labels(self) -> Volume:
        return label_map(self.volume, {VERSE_IDS[f.vertebra.level]: (f.vertices_lps, f.triangles) for f in self.fits})

    def segmentation(self) -> Segmentation:
        return Segmentation(self.labels, tuple(map(self._segmented, self.fits)), self.notes)

    def seeds(self) -> Seeds:
        doubts = [f"Check the seeds of {f.vertebra.level}: {' '.join(why)}" for f in self.fits if (why := _reasons(f))]
        vertebrae = tuple(replace(vertebra_seed(fit), review_reasons=_reasons(fit)) for fit in self.fits)
        return Seeds(seed_labels(self.labels, self.fits), vertebrae, (*self.notes, *doubts))

    def _segmented(self, fit: Fit) -> SegmentedVertebra:
        level = fit.vertebra.level
        voxels = np.count_nonzero(self.labels.crop(fit.vertices_lps, 0).voxels_kji == VERSE_IDS[level])
        volume_ml = float(voxels * abs(np.linalg.det(self.labels.ijk_to_lps)) / 1000)
        return SegmentedVertebra(level, VERSE_IDS[level], volume_ml, fit.texture_error, fit.agreement, _reasons(fit))


def _reasons(fit: Fit) -> tuple[Doubt, ...]:
    """A doubt about the landmarks or the name is one about the segment too."""
    return (*fit.vertebra.review_reasons, *fit_doubts(fit))
