"""The default preset: a whole scan in, named vertebrae out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from vertebra_mrf.anatomy.codes import TRANSVERSE_TIPS, are_corners, rows_of
from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.levels import codes_at, usual_index
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.spine.bone import far_from_bone
from vertebra_mrf.methods.spine.chain import Chain, best_chain
from vertebra_mrf.methods.spine.confidence import RIGHT_WITHIN_MM, Calibration, indicators_of
from vertebra_mrf.methods.spine.counting import Name, count_of, names_of
from vertebra_mrf.methods.spine.extension import Extension
from vertebra_mrf.methods.spine.grids import COARSE_MM, fine_volume, levelled_pyramid
from vertebra_mrf.methods.spine.naming import Namer
from vertebra_mrf.methods.spine.numbering import Evidence, Numbering, number
from vertebra_mrf.methods.spine.picking import guess_at_click, guess_from_pins, row_at_click, row_at_pins
from vertebra_mrf.methods.spine.placing import Placement, Placer
from vertebra_mrf.methods.spine.pose_regression import Guesses
from vertebra_mrf.methods.spine.review import Found, gap_notes, posture_notes, reviewed, why_nothing
from vertebra_mrf.methods.spine.search import TURNS, Finder
from vertebra_mrf.progress import Progress, Stopwatch, silent

_SOME_SPINE = 5.0  # chain scores: one clear vertebra whose neighbours lie outside the scan
_SURELY_SPINE = 14.0  # three clear vertebrae in a row, after which no other turn is tried
_CLEAR_LOG_ODDS = 8.0
_RIGHT_WAY_UP_LOG_ODDS = 12.0  # lumbar vertebrae that stand on their heads reach 11
# The quarter turns, then head and feet exchanged, and what each must outscore the header by.
_WAYS = np.concatenate([TURNS, TURNS[:2] * (-1, 1, -1)])
_WAY_COSTS, _EXCHANGED = (0, 3, 3, 3, 10, 10), (4, 5)
_MOST_OFF_BONE = 0.9  # of a chain's points
_CENTRE_SLACK_MM = 2.0
_NEAR_REACH_MM = (85, 85, 110)  # a few neighbours help to name the vertebra
_GUESS_REACH_MM = 70.0
_TIP_BORDER_MM = (2.5, 1.2)  # where the pose expects the tip outside the scan, and inside
_SEED_REACH_MM = (80, 80, 30)


@dataclass(frozen=True, eq=False)
class SpineLocalizer:
    """`only_levels`, if given, are the only ones that a whole scan's result holds."""

    finder: Finder
    namer: Namer
    placer: Placer
    calibration: Calibration
    only_levels: tuple[str, ...] | None = None
    extension: Extension | None = None
    evidence: Evidence = field(default_factory=Evidence)

    @property
    def codes(self) -> tuple[str, ...]:
        return (self.extension or self.placer).codes

    @property
    def caveats(self) -> tuple[str, ...]:
        if self.extension:
            return ("The data set cannot teach a whole spine, so the model extends the bundled one and its patients.",)
        borrowed = "There were too few examples to learn names from, so the bundled model gave the names."
        return () if self.namer.levels else (borrowed,)

    def completed_by(self, bundled: Callable[[], "SpineLocalizer"]) -> "SpineLocalizer":
        if self.namer.levels and self.namer.ribs:
            return self
        lent = bundled().namer
        return replace(self, namer=replace(self.namer, levels=self.namer.levels or lent.levels, ribs=lent.ribs))

    def localize(self, volume: Volume, request: Request, progress: Progress = silent) -> Localization:
        if request.near_lps is not None or request.pins_lps:
            return self._localize_one(volume, request, progress)
        watch = Stopwatch(progress)
        with watch.stage("Shrinking the scan", 0.0):
            require_ct(volume)
            pyramid = levelled_pyramid(volume)
        with watch.stage("Finding and naming vertebrae", 0.2):
            chain = self.find_chain(pyramid)
        if not _is_spine(chain, pyramid.base):
            return Localization((), (why_nothing(pyramid.base, chain),), seconds=watch.seconds)

        numbering, attachments = self.number(pyramid.base, chain)
        levels, centred = numbering.levels, _centred(chain.guesses, volume)
        rows = [n for n, level in enumerate(levels) if centred[n] and level in (self.only_levels or levels)]
        names = names_of(numbering, count_of(numbering, attachments, rows), chain.steps)
        with watch.stage("Placing landmarks", 0.55):
            result = self._solve(volume, chain.guesses[rows], [names[n] for n in rows], {})
        rows = [row for row, vertebra in zip(rows, result.vertebrae, strict=True) if vertebra.points_lps]
        count = count_of(numbering, attachments, rows)
        notes = posture_notes(chain) + gap_notes(levels, chain.steps) + [count.text()] * bool(count.variants)
        if self.only_levels and not rows:
            notes.append(f"The scan shows a spine, but this model gives only {', '.join(self.only_levels)}.")
        if not count.counted_from:
            notes.append("Neither the sacrum nor a first or last rib is in view, so every name may be off by a level.")
        return replace(_shown(result), notes=tuple(notes), count=count, seconds=watch.seconds)

    def refit(self, volume: Volume, vertebra: Vertebra) -> Vertebra:
        """Solve again round the pinned points. The name, and any point that the model does not know, stay."""
        _require_landmarks_at(vertebra.level)
        given_lps = {code: point for code, point in vertebra.points_lps.items() if code in self.codes}
        if not given_lps:
            raise InputError(f"{vertebra.level} has no point to start from; place one first.")
        guess = self._guess_near(volume, given_lps, np.asarray(vertebra.centre_lps))
        pins_lps = {m.code: given_lps[m.code] for m in vertebra.landmarks if m.pinned and m.code in given_lps}
        name = Name(vertebra.level, vertebra.level_confidence, vertebra.runner_up_level, vertebra.level_doubts)
        return vertebra.with_unpinned_from(self._solve(volume, guess, [name], pins_lps).vertebrae[0])

    def points_near(
        self, volume: Volume, level: str, given_lps: Mapping[str, np.ndarray], spot_lps: np.ndarray
    ) -> np.ndarray:
        """(codes, 3) points of the vertebra that some landmarks or else a spot pick out. None of them is kept."""
        guess = self._guess_near(volume, given_lps, spot_lps)
        return self.place(fine_volume(volume, guess.points_lps), guess, [level], {}).refined.points_lps[0]

    def number(
        self, medium: Volume, chain: Chain, given: tuple[int, str] | None = None
    ) -> tuple[Numbering, np.ndarray]:
        """The chain's names, and the probabilities of what is attached to each vertebra whose sides are in view."""
        attachments = self.namer.attachment_probabilities(medium, chain.guesses.poses)
        numbering = number(chain.log_looks, attachments, chain.steps, chain.end_costs, self.evidence, given)
        sides_in_view = medium.depth_mm(chain.guesses.points_lps[:, rows_of(*TRANSVERSE_TIPS)]).max(axis=1) > 0
        return numbering, attachments * sides_in_view[:, None]

    def find_chain(self, pyramid: Pyramid, seeds_between_lps: np.ndarray | None = None) -> Chain:
        """The best chain over the ways that the patient may lie."""
        coarse = pyramid.at(COARSE_MM)
        coarse = coarse if seeds_between_lps is None else coarse.crop(seeds_between_lps, 0)
        chains: dict[int, Chain] = {}
        untried = list(range(len(_WAYS)))
        while untried:
            way = untried.pop(0)
            chain = chains[way] = self._chain_of(
                pyramid.base, self.finder.find(pyramid.base, coarse, _WAYS[way]), _WAYS[way]
            )
            if chain.score > _SURELY_SPINE and _clarity(chain) > _CLEAR_LOG_ODDS:
                # Part of a spine shows even a quarter turn off, and tells which way will show all of it.
                fitting = int(np.argmax((_WAYS * chain.guesses.poses.axes.mean(axis=0)).sum(axis=(1, 2))))
                rivals = _EXCHANGED if _clarity(chain) < _RIGHT_WAY_UP_LOG_ODDS else ()
                untried = [other for other in dict.fromkeys((fitting, *rivals)) if other not in chains]
        return chains[max(chains, key=lambda way: chains[way].score + _clarity(chains[way]) / 2 - _WAY_COSTS[way])]

    def place(self, fine: Volume, guesses: Guesses, levels: list[str], pins_lps: Mapping[str, np.ndarray]) -> Placement:
        codes = self.placer.codes
        own_pins_lps = {code: point for code, point in pins_lps.items() if code in codes}
        placement = self.placer.place(
            fine, guesses.points_lps, [codes_at(level, codes) for level in levels], own_pins_lps
        )
        return self.extension.extend(placement, fine, levels, pins_lps) if self.extension else placement

    def _guess_near(self, volume: Volume, given_lps: Mapping[str, np.ndarray], spot_lps: np.ndarray) -> Guesses:
        medium = levelled_pyramid(volume.crop(np.array([spot_lps, *given_lps.values()]), _GUESS_REACH_MM)).base
        if known_lps := {code: point for code, point in given_lps.items() if code in self.placer.codes}:
            return guess_from_pins(self.finder, medium, self.placer.codes, known_lps)
        if not len(guess := guess_at_click(self.finder, medium, spot_lps)):
            raise InputError("No vertebra was found at those points; place one of its corners as well.")
        return guess

    def _chain_of(self, medium: Volume, guesses: Guesses, way: np.ndarray) -> Chain:
        neighbours_in_view = medium.depth_mm(guesses.neighbours_lps) > 8
        return best_chain(
            guesses, self.namer.level_log_probabilities(medium, guesses.poses), neighbours_in_view, way[:, 2]
        )

    def _localize_one(self, volume: Volume, request: Request, progress: Progress) -> Localization:
        pins_lps = request.pins_lps
        if unknown := sorted(set(pins_lps) - set(self.codes)):
            raise InputError(f"The model has no landmark {unknown[0]}; it knows {', '.join(self.codes)}.")
        if request.level:
            _require_landmarks_at(request.level)
        spot_lps = np.mean(list(pins_lps.values()), axis=0) if request.near_lps is None else request.near_lps
        known_lps = {code: point for code, point in pins_lps.items() if code in self.placer.codes}
        watch = Stopwatch(progress)
        with watch.stage("Shrinking the scan", 0.0):
            require_ct(volume)
            pyramid = levelled_pyramid(volume.crop(spot_lps + np.outer([-1, 1], _NEAR_REACH_MM), 0))
        with watch.stage("Finding and naming vertebrae", 0.2):
            # Seeds are needed only at the spot, as the vertebra there leads to its neighbours.
            chain = self.find_chain(pyramid, spot_lps + np.outer([-1, 1], _SEED_REACH_MM))
            row = (
                row_at_pins(chain.guesses, self.codes, known_lps)
                if known_lps
                else row_at_click(chain.guesses, spot_lps)
            )
            if row is None or not _is_spine(chain, pyramid.base):
                # The user sees a vertebra that the chain passed over, so look there alone.
                guess = (
                    guess_from_pins(self.finder, pyramid.base, self.placer.codes, known_lps)
                    if known_lps
                    else guess_at_click(self.finder, pyramid.base, spot_lps)
                )
                if not len(guess):
                    return Localization((), seconds=watch.seconds)
                chain, row = self._chain_of(pyramid.base, guess, TURNS[0]), 0
        numbering, attachments = self.number(pyramid.base, chain, (row, request.level) if request.level else None)
        count = count_of(numbering, attachments, [row])
        name = Name(request.level) if request.level else names_of(numbering, count, chain.steps)[row]
        with watch.stage("Placing landmarks", 0.7):
            result = _shown(self._solve(volume, chain.guesses[[row]], [name], pins_lps))
        return replace(result, notes=tuple(posture_notes(chain)), seconds=watch.seconds)

    def _solve(
        self, volume: Volume, guesses: Guesses, names: list[Name], pins_lps: Mapping[str, np.ndarray]
    ) -> Localization:
        if not names:
            return Localization(())
        fine = fine_volume(volume, guesses.points_lps)
        placement = self.place(fine, guesses, [name.level for name in names], pins_lps)
        points_lps = placement.refined.points_lps
        errors_mm = self.calibration.point_errors_mm(indicators_of(placement, guesses.log_odds, volume, fine))
        # Too rare for the calibration to learn: a point in soft tissue is at best as likely wrong as right.
        errors_mm = np.maximum(errors_mm, RIGHT_WITHIN_MM * far_from_bone(fine, points_lps))
        in_view = ~placement.absent & _in_view(placement, are_corners(self.codes), volume)
        trained = [self.namer.examples[usual_index(name.level)] > 0 for name in names]
        rows = zip(points_lps, errors_mm, in_view, placement.margins, guesses.log_odds, trained, strict=True)
        found = [Found(self.codes, *row) for row in rows]
        vertebrae = (reviewed(f, name, pins_lps, self.calibration) for f, name in zip(found, names, strict=True))
        return Localization(tuple(vertebrae), stages=placement.stages)


def _shown(result: Localization) -> Localization:
    """Without the vertebrae of which the scan shows no point."""
    shown = [n for n, vertebra in enumerate(result.vertebrae) if vertebra.points_lps]
    return Localization(tuple(result.vertebrae[n] for n in shown), stages=tuple(result.stages[n] for n in shown))


def _in_view(placement: Placement, is_corner: np.ndarray, volume: Volume) -> np.ndarray:
    """A process that leaves the scan seems to end on its border, so a tip there is not believed."""
    depths_mm = volume.depth_mm(placement.refined.points_lps)
    slack_mm = np.where(volume.depth_mm(placement.expected_lps) < 0, *_TIP_BORDER_MM)
    return depths_mm >= np.where(is_corner, 0, slack_mm)


def _require_landmarks_at(level: str) -> None:
    if not level:
        raise InputError("This model places only the points of vertebrae; label them with a level, as in L3-PS.")
    if not codes_at(level):
        raise InputError(f"{level} has no body and so no landmarks; choose a level from C2 down.")


def _clarity(chain: Chain) -> float:
    """The median log odds of its vertebrae, which tells the right way up better than the score does."""
    return float(np.median(chain.guesses.log_odds)) if len(chain.guesses) else 0.0


def _is_spine(chain: Chain, medium: Volume) -> bool:
    """A few ribs in a row can pass for a short, weak chain, but hardly ever for one clear vertebra."""
    clear = chain.score > _SOME_SPINE and chain.guesses.log_odds.max() > _CLEAR_LOG_ODDS
    if not (clear or chain.score > _SURELY_SPINE):
        return False
    # The regressors judge shapes, and can see a weak chain along the edge of a block of water.
    return bool(far_from_bone(medium, chain.guesses.points_lps).mean() < _MOST_OFF_BONE)


def _centred(guesses: Guesses, volume: Volume) -> np.ndarray:
    """Whose centre surely lies in the scan. That of a body cut in half is an extrapolation, and needs some slack."""
    return volume.depth_mm(guesses.poses.centre_lps) > _CENTRE_SLACK_MM
