"""A scan's result as files: the one sequence behind the command line, cohorts and Slicer's export."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.centroids import encode_centroids
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.report import encode_report
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.results import Measurements
from vertebra_mrf.measurements.run import measure_landmarks
from vertebra_mrf.segmentation.results import Segmentation
from vertebra_mrf.segmentation.writing import encode_segmentation


@dataclass(frozen=True, eq=False)
class ScanResult:
    """A scan with its landmarks, and its masks if it was segmented. A `name` goes into the report."""

    volume: Volume
    localization: Localization
    segmentation: Segmentation | None = None
    name: str | None = None

    @cached_property
    def reviewed(self) -> Localization:
        """The landmarks with the masks' reasons for review and notes too."""
        if self.segmentation is None:
            return self.localization
        reasons = {vertebra.level: vertebra.review_reasons for vertebra in self.segmentation.vertebrae}
        return replace(
            self.localization,
            vertebrae=tuple(v.with_reasons(reasons.get(v.level, ())) for v in self.localization.vertebrae),
            notes=tuple(dict.fromkeys((*self.localization.notes, *self.segmentation.notes))),
        )

    @cached_property
    def measurements(self) -> Measurements:
        return measure_landmarks(self.reviewed, self.volume)

    def outputs(
        self,
        *,
        landmarks: PathLike | None = None,
        report: PathLike | None = None,
        picture: PathLike | None = None,
        masks: PathLike | None = None,
        centroids: PathLike | None = None,
        picture_height: int = 900,
    ) -> dict[Path, Output]:
        """The contents of each file that is named. Landmarks and masks are left out if there are none."""
        outputs = {}
        if landmarks and self.localization.vertebrae:
            outputs[Path(landmarks)] = encode_landmarks(self.localization)
        if centroids and self.localization.vertebrae:
            outputs[Path(centroids)] = encode_centroids(self.localization, self.volume)
        if report:
            outputs[Path(report)] = encode_report(self.reviewed, self.measurements, self.name)
        if picture:
            from vertebra_mrf.files.picture import encode_picture

            outputs[Path(picture)] = encode_picture(picture, self.volume, self.reviewed, height=picture_height)
        if masks and self.segmentation is not None:
            outputs[Path(masks)] = encode_segmentation(masks, self.segmentation, self.volume)
        return outputs
