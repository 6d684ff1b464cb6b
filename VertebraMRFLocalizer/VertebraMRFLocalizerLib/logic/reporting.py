"""What a study takes away from one scan."""

from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.segmentation.results import Segmentation
from VertebraMRFLocalizerLib.logic.analysing import Analysing
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, blocking, fullPath
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.segments import readSegmentation
from VertebraMRFLocalizerLib.scene.volumes import scanOf
from VertebraMRFLocalizerLib.worker.analysis import Analyse
from VertebraMRFLocalizerLib.worker.exporting import EXPORTED_FILES, Export
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import Report


class Reporting(Analysing):
    def exportJob(self, volumeNode: Node, folder: PathLike, *, overwrite: bool = False) -> Job[Report]:
        """Write the landmarks, all points, the measurements, a report, a picture, and any segmentation and seeds."""
        scan, localization = scanOf(volumeNode), self._begun(volumeNode)
        if not localization.vertebrae:
            raise InputError(_("This scan has no landmarks yet; localise or annotate it first."))
        segmentation, seeds = self._segmentsFor(volumeNode), self.getSeedSegments(volumeNode) is not None
        if not overwrite and any(Path(folder, name).exists() for name in EXPORTED_FILES):
            raise OverwriteError(_("This replaces an earlier export in '{folder}'").format(folder=folder))

        def finish(leftOver: list[str]) -> Report:
            left = _("'{name}' there is left from an earlier export, and may not fit.")
            notes = [*(segmentation.notes if segmentation else ()), *(left.format(name=name) for name in leftOver)]
            return Report(" ".join([_("Exported to {folder}.").format(folder=folder), *notes]))

        analyse = Analyse(self._modelPath(), localization, self._measuredMasks(volumeNode), measurements=True)
        task = Export(fullPath(folder), analyse, segmentation, seeds, overwrite)
        return Job(Order(task, scan), finish)

    export = blocking(exportJob)

    def _segmentsFor(self, volumeNode: Node) -> Segmentation | None:
        node = self.getSegmentation(volumeNode)
        segmentation = None if node is None else readSegmentation(node)
        if segmentation is not None:
            _requireSameNames(self._begun(volumeNode), segmentation)
        return segmentation


def _requireSameNames(localization: Localization, segmentation: Segmentation) -> None:
    """Vertebrae may have been renamed since they were segmented, and one export must not name them in two ways."""
    labels, levels = segmentation.labels, {v.label: v.level for v in segmentation.vertebrae}
    for vertebra in localization.vertebrae:
        if not vertebra.level or not set(CORNERS) <= set(vertebra.points_lps):
            continue
        ijk = np.rint(labels.to_ijk(np.mean([vertebra.points_lps[code] for code in CORNERS], axis=0))).astype(int)
        label = labels.voxels_kji[tuple(ijk[::-1])] if np.all((ijk >= 0) & (ijk < labels.size_ijk)) else 0
        if levels.get(label, vertebra.level) != vertebra.level:
            text = _(
                "The landmarks of {level} lie in the segment {segment}; "
                "segment again, or rename the segments in Segment Editor to keep your edits."
            )
            raise InputError(text.format(level=vertebra.level, segment=levels[label]))
