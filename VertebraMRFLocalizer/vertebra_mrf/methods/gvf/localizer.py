"""Searching an image with a model of the `gvf` preset."""

import time
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.descriptors.gvf import GvfPatch
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.flow import Flow
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.volume import Volume, apply_affine, box_corners, from_matvec
from vertebra_mrf.matching.anchors import Anchors, climb, proposals
from vertebra_mrf.matching.examples import Candidates, Points
from vertebra_mrf.matching.geometry import edge_lengths
from vertebra_mrf.matching.sparse_model import Match, SparseModel, Target
from vertebra_mrf.methods.gvf.images import interest_points, working_flow
from vertebra_mrf.methods.gvf.plane import all_moved, flattening, moved_volume, onto_image
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.structure import StructureLocalizer, structure_of
from vertebra_mrf.progress import Progress, part, silent

_CLICK_VOXELS = 8  # how far a landmark may be from where a click expects it,
_CLICK_SHARE = 0.2  # plus this share of its distance from the centre
_TILT_STEP_DEGREES = 12
_NOISE_SIMILARITY = 0.28  # about what white noise reaches against anatomy
_WEAKER = 0.7  # of the median similarity of a match's points

Regions = dict[str, tuple[np.ndarray, float]]
"""By code, the centre and radius of the ball in which the user's clicks expect a landmark."""


@dataclass(frozen=True, eq=False)
class GvfLocalizer(StructureLocalizer):
    """Finds the one best match of its structure.

    `shape_mm` is each landmark's mean offset from the centre. `levels` counts the examples by level ("" if free).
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
        request, turns, started = self._checked(volume, request), self._turns(), time.perf_counter()
        matches = [
            self._match(
                volume,
                request,
                from_matvec(turn, np.zeros(3)) @ flattening(volume),
                part(progress, n / len(turns), (n + 1) / len(turns)),
            )
            for n, turn in enumerate(turns)
        ]
        match, seconds = max(matches, key=self._similarity), {"match": time.perf_counter() - started}
        if self._similarity(match) < _NOISE_SIMILARITY and not request.pins_lps:
            return Localization((), ("Nothing in the image resembles the model's examples.",), seconds=seconds)
        found = structure_of(match, self.codes, self.levels, request)
        return Localization((found,), stages=(match.stages,), seconds=seconds)

    def _checked(self, volume: Volume, request: Request) -> Request:
        """The request with every point as three coordinates, in the image's plane if it is 2D."""
        near, given = request.near_lps, request.interest_points_lps
        if given is not None:
            given = np.asarray(given, float)
            if given.ndim != 2 or given.shape[1] not in (3 - self.is_2d, 3) or not np.isfinite(given).all():
                raise InputError("Interest points must be finite LPS coordinates, in an array of shape (n, 3).")
            given = onto_image(volume, np.pad(given, ((0, 0), (0, 3 - given.shape[1]))))
            if not len(given := given[volume.contains(given)]):
                raise InputError("No interest point lies inside the image; give them in LPS millimetres.")
        pins = {code: onto_image(volume, point) for code, point in request.pins_lps.items()}
        return replace(
            request,
            near_lps=near if near is None else onto_image(volume, near),
            pins_lps=pins,
            interest_points_lps=given,
        )

    def _turns(self) -> np.ndarray:
        """(n, 3, 3) rotations of the image to try. An upright patch tolerates only a few degrees on its own."""
        settings = self.model.settings
        most = settings.max_tilt_degrees if self.is_2d and settings.patch_frame == "upright" else 0
        degrees = np.linspace(-most, most, 2 * int(np.ceil(most / _TILT_STEP_DEGREES)) + 1)
        return rotations(np.outer(np.radians(sorted(degrees, key=abs)), [0, 0, 1]))

    def _match(self, volume: Volume, request: Request, move: np.ndarray, progress: Progress) -> Match:
        """The best match in the image as a rigid 4 x 4 `move` places it, given in the image's own coordinates."""
        settings = self.model.settings
        volume, back = moved_volume(volume, move), np.linalg.inv(move)
        pins, given = all_moved(request.pins_lps, move), request.interest_points_lps
        regions = self._regions(None if request.near_lps is None else apply_affine(move, request.near_lps), pins)
        progress(0, "Gradient vector flow")
        around = [box_corners(centre - radius, centre + radius) for centre, radius in regions.values()]
        flow = working_flow(volume, self.step_mm, settings.gvf_mu, np.vstack(around) if around else None)
        progress(0.4, "Interest points and candidates")
        interest_lps = interest_points(flow, settings.interest_points) if given is None else apply_affine(move, given)
        candidates = self._candidates(volume, flow, interest_lps, regions)
        progress(0.8, "Solving the MRF")
        match = self._without_cut_off(self.model.match(Target(flow, candidates).with_pins(pins)), volume, pins)
        points = all_moved(match.points_lps, back) | dict(request.pins_lps)
        stages = replace(match.stages, candidates_lps=all_moved(match.stages.candidates_lps, back), matched_lps=points)
        return replace(match, points_lps=points, stages=stages)

    def _similarity(self, match: Match) -> float:
        """The mean cosine between the match's patches and the examples'. A missing point counts 0 and a pin 1."""
        return sum(match.posteriors.values()) / len(self.codes)

    def _regions(self, near_lps: np.ndarray | None, pins: Points) -> Regions:
        """Nothing without a click or pins."""
        clicks = [(point, self.shape_mm[code]) for code, point in pins.items() if code in self.shape_mm]
        if not clicks and near_lps is not None:
            clicks = [(near_lps, np.zeros(3))]
        if not clicks:
            return {}
        click, place = np.mean(clicks, axis=0)
        turns = self.model.settings.patch_frame != "upright"
        regions = {}
        for code, own in self.shape_mm.items():
            offset = own - place
            radius = _CLICK_VOXELS * self.step_mm + (_CLICK_SHARE + turns) * float(np.linalg.norm(offset))
            regions[code] = (click if turns else click + offset, radius)
        return regions

    def _candidates(
        self, volume: Volume, flow: Flow, interest_lps: np.ndarray, regions: Regions
    ) -> dict[str, Candidates]:
        settings = self.model.settings
        patch = GvfPatch(settings.gvf_mu, settings.patch_frame)
        candidates = {}
        for code, points in proposals(patch, flow, interest_lps, self.anchors).items():
            if regions:
                points = points[np.linalg.norm(points - regions[code][0], axis=1) <= regions[code][1]]
            points, similarity = climb(patch, flow, points[: settings.candidates], self.anchors[code].mean_patch)
            kept = volume.contains(points) & (similarity > settings.min_posterior)
            kept &= _is_best_nearby(points, similarity * kept, max(settings.candidate_spacing_mm, self.step_mm / 2))
            candidates[code] = Candidates(points[kept], similarity[kept].clip(max=1).astype(float))
        return candidates

    def _without_cut_off(self, match: Match, volume: Volume, pins: Points) -> Match:
        """Leave out a weak point that the others place outside the image: it is only the best that was on offer."""
        if not match.points_lps or self.model.settings.patch_frame != "upright":
            return match
        centre = np.median([point - self.shape_mm[code] for code, point in match.points_lps.items()], axis=0)
        weak = _WEAKER * np.median(list(match.posteriors.values()))
        posteriors = {
            code: similarity
            for code, similarity in match.posteriors.items()
            if code in pins or similarity >= weak or volume.contains(centre + self.shape_mm[code])
        }
        return replace(match, points_lps={code: match.points_lps[code] for code in posteriors}, posteriors=posteriors)


def _is_best_nearby(points_lps: np.ndarray, scores: np.ndarray, radius_mm: float) -> np.ndarray:
    """Several proposals often climb the same hill."""
    rank = np.argsort(np.argsort(-scores, kind="stable"))
    return np.asarray(~((edge_lengths(points_lps, points_lps) < radius_mm) & (rank < rank[:, None])).any(axis=1))
