"""The one vertebra that a user means by a click, or by the points they have placed."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS, rows_of
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.frames import nearest_rotation
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.pose_regression import Guesses
from vertebra_mrf.methods.spine.search import TURNS, Finder

# In canonical mm.
_CLICK_REACH = 14.0
_PIN_REACH = 9.0
_CANAL_DEPTH = 14.0


def row_at_click(guesses: Guesses, click_lps: np.ndarray) -> int | None:
    """The guess whose body or processes lie at the click, if any."""
    if not len(guesses):
        return None
    poses = guesses.poses
    shapes = poses.to_canonical(guesses.points_lps)
    click = poses.to_canonical(np.tile(click_lps, (len(guesses), 1, 1)))
    # A vertebra as sticks: from the centre to each corner, and from the arch behind the canal to each tip.
    roots = np.zeros_like(shapes)
    roots[..., 1] = shapes[:, rows_of("PS", "PI"), 1].mean(axis=1, keepdims=True) + _CANAL_DEPTH
    roots[:, CORNER_ROWS] = 0
    sticks = shapes - roots
    along = (((click - roots) * sticks).sum(axis=2) / (sticks**2).sum(axis=2)).clip(0, 1)
    gaps = np.linalg.norm(roots + along[..., None] * sticks - click, axis=2).min(axis=1)
    # Within the column of bodies, the nearest centre decides, or a corner could claim a click in the next body.
    from_centre = np.linalg.norm(click[:, 0], axis=1)
    gaps = np.minimum(gaps + 4, from_centre - 6)
    return int(gaps.argmin()) if gaps.min() < _CLICK_REACH else None


def row_at_pins(guesses: Guesses, codes: tuple[str, ...], pins_lps: Mapping[str, np.ndarray]) -> int | None:
    if not len(guesses):
        return None
    gaps = _pin_gaps(guesses, codes, pins_lps)
    return int(gaps.argmin()) if gaps.min() < _PIN_REACH else None


def guess_at_click(finder: Finder, medium: Volume, click_lps: np.ndarray) -> Guesses:
    """At most one guess, which need only be more like a vertebra than not."""
    shifts_mm = np.vstack([np.zeros(3), 6 * np.eye(3), -6 * np.eye(3)])
    seeds = Pose(click_lps + shifts_mm, np.tile(TURNS[0], (len(shifts_mm), 1, 1)), np.ones(len(shifts_mm)))
    guesses = finder.settle(medium, seeds)
    guesses = guesses[guesses.log_odds > 0]
    row = row_at_click(guesses, click_lps)
    return guesses[[] if row is None else [row]]


def guess_from_pins(
    finder: Finder, medium: Volume, codes: tuple[str, ...], pins_lps: Mapping[str, np.ndarray]
) -> Guesses:
    """Always one guess, since the user vouches for the vertebra: the mean shape laid on the pins, then regressed."""
    shape_mm = finder.exact.mean_mm[: len(codes)]
    own_mm = shape_mm[[codes.index(code) for code in pins_lps]]
    pinned_lps = np.array(list(pins_lps.values()))
    spread = (pinned_lps - pinned_lps.mean(axis=0)).T @ (own_mm - own_mm.mean(axis=0))
    axes = nearest_rotation(spread + 20 * TURNS)  # the turn decides what few pins leave open
    laid_lps = (shape_mm - own_mm.mean(axis=0)) @ axes.swapaxes(1, 2) + pinned_lps.mean(axis=0)
    laid_lps[:, [codes.index(code) for code in pins_lps]] = pinned_lps
    laid = poses_of(laid_lps)
    direct = finder.exact(medium, laid)
    guesses = direct + finder.exact(medium, direct.poses) + finder.settle(medium, laid)
    return guesses[[int(np.argmax(np.minimum(guesses.log_odds, 10) - 2 * _pin_gaps(guesses, codes, pins_lps)))]]


def _pin_gaps(guesses: Guesses, codes: tuple[str, ...], pins_lps: Mapping[str, np.ndarray]) -> np.ndarray:
    own_lps = guesses.points_lps[:, [codes.index(code) for code in pins_lps]]
    return np.linalg.norm(own_lps - list(pins_lps.values()), axis=2).mean(axis=1) / guesses.poses.scale
