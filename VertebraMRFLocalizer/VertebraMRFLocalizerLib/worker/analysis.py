"""Segments and findings for a scan's landmarks. A worker keeps the fit, so that a correction redoes only its part."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Point, Vertebra, as_point
from vertebra_mrf.anatomy.parts import part_of
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress, part
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, VertebraSeed
from VertebraMRFLocalizerLib.worker.findings import Findings, findingsOf
from VertebraMRFLocalizerLib.worker.given import GivenMasks
from VertebraMRFLocalizerLib.worker.masks import Mask, Masks, masksOf
from VertebraMRFLocalizerLib.worker.memory import MEMORY, modelAt

if TYPE_CHECKING:
    from vertebra_mrf.measurements.results import Measurements
    from vertebra_mrf.segmentation.scan import FittedScan


@dataclass(frozen=True, eq=False)
class Analysis:
    """`landmarks` are those that it rests on. What was not asked for, or cannot be had from this scan, is None.

    `whole` has the engine's own measurements and all points, which would load the engine into the window's process.
    """

    landmarks: Localization
    findings: Findings
    segments: Masks | None = None
    parts: Masks | None = None
    whole: "tuple[Measurements, Localization] | None" = None


@dataclass(frozen=True, eq=False)
class Analyse:
    """With `masks`, those are measured and the scan is not fitted. Without `landmarks`, they are found first."""

    model: str | None
    landmarks: Localization | None
    masks: GivenMasks | None = None
    segments: bool = False
    parts: bool = False
    measurements: bool = False
    mustSegment: bool = False

    def run(self, volume: Volume, progress: Progress) -> Analysis:
        from vertebra_mrf.measurements.run import measure_landmarks

        landmarks = self.landmarks
        if self.masks is not None:
            skeleton = self.masks.skeleton(volume, landmarks, progress)
            return self._analysis(skeleton.localization, skeleton.points, skeleton.measurements())
        if landmarks is None:
            landmarks, progress = _localized(volume, self.model, progress)
        if not self.mustSegment and not _canBeFitted(volume, landmarks):
            return self._analysis(landmarks, landmarks, measure_landmarks(landmarks, volume))
        fitted = fittedTo(volume, landmarks, self.model, progress)
        with ThreadPoolExecutor(1) as beside:
            segments = beside.submit(_segments, fitted) if self.segments else None
            analysis = self._analysis(landmarks, fitted.points, fitted.measurements())
        parts = _parts(fitted.parts) if self.parts else None
        return replace(analysis, segments=segments.result() if segments else None, parts=parts)

    def _analysis(self, landmarks: Localization, points: Localization, measured: "Measurements") -> Analysis:
        findings = findingsOf(measured, points)
        return Analysis(landmarks, findings, whole=(measured, points) if self.measurements else None)


@dataclass(frozen=True)
class FitAhead:
    model: str | None
    landmarks: Localization

    def run(self, volume: Volume, progress: Progress) -> None:
        if _canBeFitted(volume, self.landmarks):
            Analyse(self.model, self.landmarks, segments=True).run(volume, progress)


@dataclass(frozen=True)
class MakeSeeds:
    model: str | None
    landmarks: Localization | None

    def run(self, volume: Volume, progress: Progress) -> tuple[Localization, tuple[VertebraSeed, ...], Masks]:
        landmarks = self.landmarks
        if landmarks is None:
            landmarks, progress = _localized(volume, self.model, progress)
        seeds = fittedTo(volume, landmarks, self.model, progress).seeds()
        masks = [*(Mask(seed.label, seed.level) for seed in seeds.vertebrae), Mask(BACKGROUND_LABEL, "")]
        return landmarks, seeds.vertebrae, masksOf(seeds.labels, masks)


def _canBeFitted(volume: Volume, landmarks: Localization) -> bool:
    from vertebra_mrf.files.hounsfield import is_ct

    return is_ct(volume) and all(vertebra.level for vertebra in landmarks.vertebrae[:1])  # free names come last


def _rounded(landmarks: Localization) -> Localization:
    """Work is kept only for the very same landmarks, and a scene changes their last digits."""

    def at(point_lps: Point | None) -> Point | None:
        return point_lps and as_point(np.round(point_lps, 5))

    def point(mark: Landmark) -> Landmark:
        return replace(
            mark, position_lps=at(mark.position_lps), confidence=mark.confidence and round(mark.confidence, 3)
        )

    def vertebra(own: Vertebra) -> Vertebra:
        shares = {name: round(getattr(own, name), 3) for name in ("confidence", "level_confidence")}
        return replace(
            own, landmarks=tuple(map(point, own.landmarks)), pose_centre_lps=at(own.pose_centre_lps), **shares
        )

    return replace(landmarks, vertebrae=tuple(map(vertebra, landmarks.vertebrae)))


def _localized(volume: Volume, model: str | None, progress: Progress) -> tuple[Localization, Progress]:
    from vertebra_mrf.api.localizing import localize

    return localize(volume, modelAt(model), progress=part(progress, 0, 0.3)), part(progress, 0.3, 1)


def fittedTo(volume: Volume, landmarks: Localization, modelPath: str | None, progress: Progress) -> "FittedScan":
    from vertebra_mrf.api.fitting import fit_landmarks

    model, landmarks = modelAt(modelPath), _rounded(landmarks)
    if earlier := MEMORY.recall(volume, model):
        return MEMORY.keep(volume, model, earlier.updated(landmarks, progress))
    return MEMORY.keep(volume, model, fit_landmarks(volume, landmarks, model, progress))


def _segments(fitted: "FittedScan") -> Masks:
    segmentation, surfaces = fitted.segmentation(), {fit.level: fit.surface for fit in fitted.fits}
    masks = [Mask(v.label, v.level, surface_lps=surfaces[v.level]) for v in segmentation.vertebrae if v.volume_ml]
    return replace(masksOf(segmentation.labels, masks), vertebrae=segmentation.vertebrae, notes=segmentation.notes)


def _parts(labels: Volume) -> Masks:
    masks = masksOf(labels, [])
    voxels = masks.labels.voxels_kji
    found = ((label, part_of(label)) for label in np.flatnonzero(np.bincount(voxels[voxels > 0])).tolist())
    return replace(masks, masks=tuple(Mask(label, *names) for label, names in found if names))
