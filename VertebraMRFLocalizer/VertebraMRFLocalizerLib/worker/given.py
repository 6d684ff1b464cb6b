"""Measuring masks that the user already has."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.anatomy.parts import LEVELS_BY_ID, SACRUM_LEVEL
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress
from VertebraMRFLocalizerLib.worker.masks import checksumOf
from VertebraMRFLocalizerLib.worker.memory import MEMORY

if TYPE_CHECKING:
    from vertebra_mrf.segmentation.skeleton import Skeleton

_WITHOUT_BODY = ("C1", SACRUM_LEVEL)


@dataclass(frozen=True, eq=False)
class GivenMasks:
    """A label map in the world. Unless it `hasVerseIds`, its ids have to be told from how its vertebrae lie."""

    labels: Volume
    hasVerseIds: bool

    def skeleton(self, volume: Volume, landmarks: Localization | None, progress: Progress) -> "Skeleton":
        """`landmarks` are those that the masks gave earlier, as the user has corrected and renamed them since."""
        from vertebra_mrf.api.fitting import fit_mask
        from vertebra_mrf.files.label_maps import labels_in

        labels = self.labels if self.hasVerseIds else labels_in(self.labels, self.labels)
        if landmarks is not None:
            labels = _namedAs(labels, landmarks)
        key = checksumOf(labels.voxels_kji), labels.ijk_to_lps.tobytes()
        skeleton = MEMORY.recall(volume, key) or MEMORY.keep(volume, key, fit_mask(labels, volume, progress))
        return skeleton if landmarks is None else replace(skeleton, localization=landmarks)


def _namedAs(labels: Volume, landmarks: Localization) -> Volume:
    """Each vertebra's mask takes the name of the landmarks that lie in it. One that has none is left out."""
    ids = np.arange(256, dtype=np.uint8)
    ids[[label for label, level in LEVELS_BY_ID.items() if level not in _WITHOUT_BODY]] = 0
    for vertebra in landmarks.vertebrae:
        if vertebra.level not in ("", *_WITHOUT_BODY) and (centre_lps := vertebra.centre_lps) is not None:
            near = labels.crop(centre_lps, 4.0).voxels_kji
            found = np.bincount(near[near > 0], minlength=1).argmax()
            ids[found or VERSE_IDS[vertebra.level]] = VERSE_IDS[vertebra.level]
    return replace(labels, voxels_kji=ids[labels.voxels_kji])
