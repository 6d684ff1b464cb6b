"""Writing all of one scan's results to a folder."""

from dataclasses import dataclass, replace
from pathlib import Path

from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress
from vertebra_mrf.segmentation.results import Segmentation
from VertebraMRFLocalizerLib.worker.analysis import Analyse, fittedTo

EXPORTED_FILES = (
    "landmarks.mrk.json",
    "points.mrk.json",
    "measurements.csv",
    "report.json",
    "picture.png",
    "segmentation.seg.nrrd",
    "seeds",
)


@dataclass(frozen=True)
class Export:
    folder: str
    analyse: Analyse
    segmentation: Segmentation | None
    seeds: bool
    overwrite: bool

    def run(self, volume: Volume, progress: Progress) -> list[str]:
        """Gives the names of the files that are left from an earlier export."""
        from vertebra_mrf.api.exporting import ScanResult
        from vertebra_mrf.files.markups import encode_landmarks
        from vertebra_mrf.files.ownership import write_outputs
        from vertebra_mrf.files.tables import encode_csv
        from vertebra_mrf.measurements.results import COLUMNS
        from vertebra_mrf.segmentation.writing import encode_seeds

        landmarks, points, table, report, picture, masks, seeds = (Path(self.folder, name) for name in EXPORTED_FILES)
        analysis = self.analyse.run(volume, progress)
        assert analysis.whole is not None
        measured, allPoints = analysis.whole
        edited = self.segmentation and onGridOf(volume, self.segmentation)
        result = ScanResult(volume, analysis.landmarks, edited, measured=measured)
        outputs = result.outputs(landmarks=landmarks, report=report, picture=picture, masks=masks)
        outputs |= {points: encode_landmarks(allPoints), table: encode_csv(COLUMNS, measured.rows())}
        if masks in outputs:  # Segment Editor may have changed it
            outputs[masks] = replace(outputs[masks], computed=False)
        if self.seeds:
            outputs |= encode_seeds(seeds, fittedTo(volume, analysis.landmarks, self.analyse.model, progress).seeds())
        write_outputs(outputs, "replace" if self.overwrite else "refuse")
        unwritten = ((masks, self.segmentation is None), (seeds, not self.seeds))
        return [path.name for path, isOld in unwritten if isOld and path.exists()]


def onGridOf(volume: Volume, segmentation: Segmentation) -> Segmentation:
    import SimpleITK as sitk

    from vertebra_mrf.files.images import to_sitk

    image = sitk.Resample(to_sitk(segmentation.labels), to_sitk(volume), sitk.Transform(), sitk.sitkNearestNeighbor)
    return replace(segmentation, labels=Volume(sitk.GetArrayFromImage(image), volume.ijk_to_lps))
