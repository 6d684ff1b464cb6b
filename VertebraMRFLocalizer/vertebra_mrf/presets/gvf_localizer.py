"""Searching an image with a model of the `gvf` preset."""

import time
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.renaming import NAME_DOUBT
from vertebra_mrf.descriptors.gvf import GvfPatch
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.flow import Flow
from vertebra_mrf.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.matching.anchors import Anchors, climb, proposals
from vertebra_mrf.matching.examples import Candidates, Points
from vertebra_mrf.matching.sparse_model import Match, SparseModel, Target
from vertebra_mrf.presets.gvf_images import interest_points, working_flow
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.request import Request
from vertebra_mrf.volume.grid import Volume, box_corners

_CLICK_VOXELS = 8  # how far a landmark may be from where a click expects it,
_CLICK_SHARE = 0.2  # plus this share of its distance from the centre
_DOUBTFUL_LIKENESS = 0.5


@dataclass(frozen=True, eq=False)
class GvfLocalizer:
    """Finds the one best match of its structure.

    `shape_mm` is each landmark's mean offset from the centre. `levels` counts the examples by level; free names have "".
    """

    model: SparseModel
    anchors: dict[str, Anchors]
    shape_mm: dict[str, np.ndarray]
    step_mm: float
    is_2d: bool
    levels: dict[str, int]

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(self.anchors)

    def localize(self, volume: Volume, request: Request, progress: Progress = silent) -> Localization:
        if volume.is_2d != self.is_2d:
            kinds = ("a 3D volume", "a 2D image")
            raise InputError(
                f"This is {kinds[volume.is_2d]} but the model needs {kinds[self.is_2d]}; use another model."
            )
        settings, times = self.model.settings, [time.perf_counter()]
        pins = {code: self._flat(point) for code, point in request.pins_lps.items()}
        regions = self._regions(volume, request.near_lps, pins)
        progress(0, "Gradient vector flow")
        around = [box_corners(centre - radius, centre + radius) for centre, radius in regions.values()]
        flow = working_flow(volume, self.step_mm, settings.gvf_mu, np.vstack(around) if around else None)
        times.append(time.perf_counter())
        progress(0.4, "Interest points and candidates")
        candidates = self._candidates(volume, flow, self._interest_points(flow, request), regions)
        times.append(time.perf_counter())
        progress(0.8, "Solving the MRF")
        match = self.model.match(Target(flow, candidates).with_pins(pins))
        times.append(time.perf_counter())
        seconds = dict(zip(("flow", "candidates", "mrf"), np.diff(times).tolist(), strict=True))
        if not match.points_lps:
            return Localization((), ("Nothing in the image resembles the model's examples.",), seconds=seconds)
        return Localization((self._structure(match, request),), stages=(match.stages,), seconds=seconds)

    def _flat(self, points_lps: np.ndarray) -> np.ndarray:
        return np.asarray(points_lps, float) * (1, 1, not self.is_2d)

    def _regions(
        self, volume: Volume, near_lps: np.ndarray | None, pins: Points
    ) -> dict[str, tuple[np.ndarray, float]]:
        """By code, the centre and radius of the ball in which a click or pins expect it; nothing without either."""
        clicks = [(point, self.shape_mm[code]) for code, point in pins.items() if code in self.shape_mm]
        if not clicks and near_lps is not None:
            clicks = [(self._flat(near_lps), np.zeros(3))]
            if not volume.contains(clicks[0][0]):
                raise InputError("The point to search near lies outside the image; give it in RAS millimetres.")
        if not clicks:
            return {}
        click, place = np.mean(clicks, axis=0)
        turns = self.model.settings.patch_frame != "upright"
        regions = {}
        for code, own in self.shape_mm.items():
            offset = self._flat(own - place)
            radius = _CLICK_VOXELS * self.step_mm + (_CLICK_SHARE + turns) * float(np.linalg.norm(offset))
            regions[code] = (click if turns else click + offset, radius)
        return regions

    def _interest_points(self, flow: Flow, request: Request) -> np.ndarray:
        if request.interest_points_lps is None:
            return interest_points(flow, self.model.settings.interest_points)
        given = np.asarray(request.interest_points_lps, float)
        if given.ndim != 2 or given.shape[1] not in (flow.dimensions, 3) or not np.isfinite(given).all():
            raise InputError("Interest points must be finite LPS coordinates, in an array of shape (n, 3).")
        given = self._flat(np.pad(given, ((0, 0), (0, 3 - given.shape[1]))))
        if not (inside := flow.depth_mm(given) >= -self.step_mm).any():
            raise InputError("No interest point lies in the searched part of the image; give them in LPS millimetres.")
        return given[inside]

    def _candidates(
        self, volume: Volume, flow: Flow, interest_lps: np.ndarray, regions: dict[str, tuple[np.ndarray, float]]
    ) -> dict[str, Candidates]:
        settings = self.model.settings
        patch = GvfPatch(settings.gvf_mu, settings.patch_frame)
        candidates = {}
        for code, points in proposals(patch, flow, interest_lps, self.anchors).items():
            if regions:
                points = points[np.linalg.norm(points - regions[code][0], axis=1) <= regions[code][1]]
            points, likeness = climb(patch, flow, points[: settings.candidates], self.anchors[code].mean_patch)
            kept = volume.contains(points) & (likeness > settings.min_posterior)
            candidates[code] = Candidates(points[kept], likeness[kept].clip(max=1).astype(float))
        return candidates

    def _structure(self, match: Match, request: Request) -> Vertebra:
        landmarks = tuple(
            Landmark(code, as_point(match.points_lps[code]), "placed", pinned=True)
            if code in request.pins_lps
            else Landmark(code, as_point(match.points_lps[code]), "predicted", match.posteriors[code])
            if code in match.points_lps
            else Landmark(code, None, "predicted")
            for code in self.codes
        )
        likeness = sum(match.posteriors.values()) / len(self.codes)
        level = max(self.levels, key=self.levels.__getitem__)
        share = self.levels[level] / sum(self.levels.values())
        if level and request.level:
            level, share = request.level, 1.0
        reasons = {
            "The match is only weakly like the examples.": likeness < _DOUBTFUL_LIKENESS,
            "Some landmarks were not found.": len(match.points_lps) < len(self.codes),
            "The solver ended undecided, so the points are means of several.": not match.stages.decided,
            f"{NAME_DOUBT}: this model does not count levels.": bool(level) and not request.level,
        }
        return Vertebra(
            level, landmarks, likeness, share, review_reasons=tuple(r for r, holds in reasons.items() if holds)
        )
