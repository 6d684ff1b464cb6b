"""A scan's result as files: the one sequence behind the command line, cohorts and Slicer's export."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vertebra_mrf.anatomy.doubts import Doubt, doubts_about_values
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.centroids import encode_centroids
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.report import encode_report
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.results import Segmentation
from vertebra_mrf.segmentation.writing import encode_segmentation

if TYPE_CHECKING:  # measuring loads scipy, which landmarks alone do not need
    from vertebra_mrf.measurements.results import Measurements


@dataclass(frozen=True, eq=False)
class ScanResult:
    """A scan with its landmarks, and its masks and what was `measured` on them. A `name` goes into the report."""

    volume: Volume
    localization: Localization
    segmentation: Segmentation | None = None
    name: str | None = None
    measured: "Measurements | None" = None

    @cached_property
    def is_ct(self) -> bool:
        return is_ct(self.volume)

    @cached_property
    def doubts(self) -> dict[str, tuple[Doubt, ...]]:
        """By level, those of landmarks and masks. That the scan ends somewhere is none: its values are withheld."""
        pairs = [(v.level, v.review_reasons) for v in self.localization.vertebrae]
        pairs += [(v.level, v.review_reasons) for v in self.segmentation.vertebrae] if self.segmentation else []
        doubts: dict[str, tuple[Doubt, ...]] = {}
        for level, reasons in pairs:
            doubts[level] = doubts_about_values((*doubts.get(level, ()), *reasons))
        return doubts

    @cached_property
    def reviewed(self) -> Localization:
        """The landmarks with the masks' reasons for review and notes too."""
        if self.segmentation is None:
            return self.localization
        return replace(
            self.localization,
            vertebrae=tuple(v.with_reasons(self.doubts[v.level]) for v in self.localization.vertebrae),
            notes=tuple(dict.fromkeys((*self.localization.notes, *self.segmentation.notes))),
        )

    @cached_property
    def measurements(self) -> "Measurements":
        from vertebra_mrf.measurements.run import measure_landmarks

        if self.measured is None:
            return measure_landmarks(self.reviewed, self.volume)
        return replace(self.measured, review_reasons={level: self.doubts[level] for level in self.doubts if level})

    def outputs(
        self,
        *,
        landmarks: PathLike | None = None,
        report: PathLike | None = None,
        picture: PathLike | None = None,
        masks: PathLike | None = None,
        centroids: PathLike | None = None,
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

            outputs[Path(picture)] = encode_picture(picture, self.volume, self.reviewed)
        if masks and self.segmentation is not None:
            outputs[Path(masks)] = encode_segmentation(masks, self.segmentation, self.volume)
        return outputs
