"""What a study takes away: measurements, exported files and whole folders of scans."""

from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.measurements.results import Measurements
from vertebra_mrf.segmentation.results import Segmentation
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, blocking
from VertebraMRFLocalizerLib.logic.segmenting import Segmenting
from VertebraMRFLocalizerLib.scene.nodes import Node, addNode, nodesOf
from VertebraMRFLocalizerLib.scene.segments import readSegmentation
from VertebraMRFLocalizerLib.scene.tables import fillTable
from VertebraMRFLocalizerLib.scene.volumes import scanOf
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import EXPORTED_FILES, Batch, Export, Report

_MARGIN_MM = 20.0
_TABLE = "measurements"


class Reporting(Segmenting):
    def measure(self, volumeNode: Node) -> Measurements:
        """Heights, angles and densities from the landmarks as they now are. It also fills the volume's table node."""
        from vertebra_mrf.measurements.run import measure_landmarks

        localization = self._begun(volumeNode)
        points_lps = np.array(list(localization.points_lps.values()))
        image = scanOf(volumeNode, points_lps, _MARGIN_MM).in_world() if len(points_lps) else None
        measurements = measure_landmarks(localization, image)
        tableNode = self.getMeasurementsTable(volumeNode)
        if tableNode is None:
            tableNode = addNode("vtkMRMLTableNode", _TABLE, volumeNode, _TABLE)
        fillTable(tableNode, measurements.rows())
        return measurements

    def getMeasurementsTable(self, volumeNode: Node) -> Node:
        """None until `measure` has been called."""
        return next(iter(nodesOf(volumeNode, _TABLE)), None)

    def exportJob(self, volumeNode: Node, folder: PathLike, *, overwrite: bool = False) -> Job[Report]:
        """Write the landmarks, the report with its measurements, a picture, and any segmentation and seeds."""
        scan, localization = scanOf(volumeNode), self._begun(volumeNode)
        if not localization.vertebrae:
            raise InputError("This scan has no landmarks yet; localise or annotate it first.")
        node, seeds = self.getSegmentation(volumeNode), self.getSeedSegments(volumeNode) is not None
        segmentation = None if node is None else readSegmentation(node)
        if segmentation is not None:
            _requireSameNames(localization, segmentation)
        if not overwrite and any(Path(folder, name).exists() for name in EXPORTED_FILES):
            raise OverwriteError(f"This replaces an earlier export in '{folder}'")
        task = Export(str(folder), localization, segmentation, self._modelPath(), seeds, overwrite)
        return Job(Order(task, scan), lambda report: report)

    export = blocking(exportJob)

    def runBatchJob(self, folder: PathLike, output: PathLike, *, segment: bool = False) -> Job[Report]:
        """Process every scan in a folder, as `vertebra-mrf batch` does. Running it again resumes."""
        return Job(Order(Batch(str(folder), str(output), self._modelPath(), segment)), lambda report: report)

    runBatch = blocking(runBatchJob)


def _requireSameNames(localization: Localization, segmentation: Segmentation) -> None:
    """Vertebrae may have been renamed since they were segmented, and one export must not name them in two ways."""
    labels, levels = segmentation.labels, {v.label: v.level for v in segmentation.vertebrae}
    for vertebra in localization.vertebrae:
        if not vertebra.level or not set(CORNERS) <= set(vertebra.points_lps):
            continue
        ijk = np.rint(labels.to_ijk(np.mean([vertebra.points_lps[code] for code in CORNERS], axis=0))).astype(int)
        label = labels.voxels_kji[tuple(ijk[::-1])] if np.all((ijk >= 0) & (ijk < labels.size_ijk)) else 0
        if levels.get(label, vertebra.level) != vertebra.level:
            raise InputError(
                f"The landmarks of {vertebra.level} lie in the segment {levels[label]}; "
                "segment again, or rename the segments in Segment Editor to keep your edits."
            )
