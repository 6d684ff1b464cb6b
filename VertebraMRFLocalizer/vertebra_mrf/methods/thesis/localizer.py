"""Searching a scan with a model of the `thesis` preset."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.checks import annotation_warnings
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization, MatchStages, Vertebra
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.sparse_model import SparseModel, Target
from vertebra_mrf.methods.protocol import Localizer, Request
from vertebra_mrf.methods.structure import StructureLocalizer, structure_of
from vertebra_mrf.methods.thesis.crops import crop_at
from vertebra_mrf.methods.thesis.detectors import CropDetectors
from vertebra_mrf.progress import Progress, silent

_ONE_VERTEBRA_MM = 80.0  # a scan no taller is one of the thesis's volumes already
_FEWEST_POINTS = 4
_LEAST_EVIDENCE = 0.35  # few crops beside the spine reach it, and vertebrae had 0.49 or more


@dataclass(frozen=True, eq=False)
class ThesisLocalizer(StructureLocalizer):
    """Matches one vertebra at a time in a crop. In a taller scan, its `guide` says where they are and which.

    `shape_mm` is each landmark's mean offset from the body's centre. `levels` counts the examples by level.
    """

    detectors: CropDetectors
    model: SparseModel
    shape_mm: dict[str, np.ndarray]
    levels: dict[str, int]
    guide: Localizer | None = None

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(self.shape_mm)

    def completed_by(self, bundled: Callable[[], Localizer]) -> Localizer:
        return replace(self, guide=bundled())

    def localize(self, volume: Volume, request: Request, progress: Progress = silent) -> Localization:
        require_ct(volume)
        start = time.perf_counter()
        centre_lps = self._centre(request)
        is_tall = np.ptp(volume.bounds_lps[:, 2]) > _ONE_VERTEBRA_MM
        guides = self.guide.localize(volume, request).vertebrae if self.guide and is_tall and not request.level else ()
        searches: list[tuple[np.ndarray | None, Vertebra | None]] = [(centre_lps, guides[0] if guides else None)]
        notes: tuple[str, ...] = ()
        if centre_lps is None and is_tall:
            searches = [(guide.centre_lps, guide) for guide in guides if guide.level in self.levels]
            notes = (f"The bundled model found and named the vertebrae; this one knows {', '.join(self.levels)}.",)
        found = []
        for n, (centre_lps, guide) in enumerate(searches):
            progress(n / len(searches), f"Matching vertebra {n + 1} of {len(searches)}")
            found += self._search(volume, centre_lps, guide, request)
        seconds = {"matching": time.perf_counter() - start}
        return Localization(tuple(v for v, _ in found), notes, tuple(stages for _, stages in found), seconds)

    def target(self, volume: Volume, near_lps: np.ndarray | None) -> Target:
        """The crop at a point, or the whole scan, with its candidates."""
        crop = crop_at(volume, near_lps)
        return Target(crop, self.detectors.candidates(crop, self.model.settings, near_lps))

    def _centre(self, request: Request) -> np.ndarray | None:
        centres = [point - self.shape_mm.get(code, 0) for code, point in request.pins_lps.items()]
        return np.mean(centres, axis=0) if centres and request.near_lps is None else request.near_lps

    def _search(
        self, volume: Volume, centre_lps: np.ndarray | None, guide: Vertebra | None, request: Request
    ) -> list[tuple[Vertebra, MatchStages]]:
        """The vertebra in one crop, or nothing."""
        target = self.target(volume, centre_lps)
        match = self.model.match(target.with_pins(request.pins_lps))
        # The crop of an oblique scan reaches beyond it.
        points = {c: p for c, p in match.points_lps.items() if c in request.pins_lps or volume.contains(p)}
        if (len(points) < _FEWEST_POINTS or _evidence(target) < _LEAST_EVIDENCE) and not request.pins_lps:
            return []
        match = replace(match, points_lps=points, posteriors={code: match.posteriors[code] for code in points})
        named = replace(request, level=guide.level) if guide else request
        vertebra = structure_of(match, self.codes, self.levels, named)
        reasons = [*vertebra.review_reasons, *annotation_warnings(vertebra.level, points)]
        if vertebra.level not in self.levels:
            reasons.append(Doubt("unseen-level", level=vertebra.level))
        if guide:
            reasons += guide.level_doubts
            vertebra = replace(vertebra, level_confidence=guide.level_confidence, runner_up_level=guide.runner_up_level)
        return [(replace(vertebra, review_reasons=tuple(reasons)), match.stages)]


def _evidence(target: Target) -> float:
    """The mean of each landmark's best posterior."""
    posteriors = [found.posteriors for found in target.candidates.values()]
    return float(np.mean([0 if own is None else own.max(initial=0) for own in posteriors]))
