"""The MRF along the spine, which chooses the vertebrae. `numbering` then names them.

Its labels are pairs of a guess and a level, and its graph is a chain, so dynamic programming gives the Max-sum optimum.
"""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, STEP_RATES, codes_at, usual_index
from vertebra_mrf.methods.spine.pose_regression import Guesses

_USUAL = np.array([usual_index(level) for level in LEVELS])
_MOST_STEPS = 6  # up to five vertebrae in a row may be hidden
_HIDDEN_COST = 4.0
_OPEN_END_COST = 3.5  # a spine does not stop in the middle of a scan, except at C2 and the sacrum
_MOST_QUALITY, _EVEN_LOG_ODDS, _LOG_ODDS_SCALE = 6.0, -1.0, 8.0  # no one guess may outweigh its links
_MISS_WEIGHT, _USUAL_MISS, _WORST_MISS = 2.5, 0.2, 0.55  # a miss is a share of the stride between two centres
_LEAST_STRIDE_MM, _USUAL_TWIST_RAD = 5.0, 0.4
_NAME_WEIGHT = 0.5  # neighbours share most of their evidence


@dataclass(frozen=True, eq=False)
class Chain:
    """The chosen guesses from head to foot, their levels' log probabilities, and the steps between them.

    `end_costs` are what the first pays unless it is C2, and the last unless it is S1.
    """

    guesses: Guesses
    log_looks: np.ndarray
    steps: tuple[int, ...]
    end_costs: np.ndarray
    score: float


def _transitions() -> np.ndarray:
    """(steps, levels, levels) chance of reaching one level from another, through any variant, from 0 steps up."""
    one = np.zeros((len(LEVELS), len(LEVELS)))
    for (upper, lower), chance in STEP_RATES.items():
        one[LEVELS.index(upper), LEVELS.index(lower)] = chance * bool(codes_at(upper))
    return np.array([np.linalg.matrix_power(one, steps) for steps in range(_MOST_STEPS + 1)])


_TRANSITIONS = _transitions()
_FIRST_RATES = np.array([_TRANSITIONS[1][:, n].max() or bool(codes_at(level)) for n, level in enumerate(LEVELS)])
with np.errstate(divide="ignore"):
    _LOG_TRANSITIONS, _LOG_FIRST = np.log(_TRANSITIONS), np.log(_FIRST_RATES)


def best_chain(guesses: Guesses, log_names: np.ndarray, neighbours_in_view: np.ndarray, up_lps: np.ndarray) -> Chain:
    """From (n, usual levels) name log probabilities, and (n, 2) whether the next vertebra up and down would show."""
    if not len(guesses):
        return Chain(guesses, log_names, (), np.zeros(2), 0.0)
    order = np.argsort(-guesses.poses.centre_lps @ up_lps, kind="stable")
    guesses, log_names = guesses[order], log_names[order]
    evidence = _NAME_WEIGHT * (log_names - log_names.max(axis=1, keepdims=True))[:, _USUAL]
    unary = (_MOST_QUALITY * np.tanh((guesses.log_odds - _EVEN_LOG_ODDS) / _LOG_ODDS_SCALE))[:, None] + evidence
    at_end = np.array([[level == end for level in LEVELS] for end in ("C2", "S1")])
    end_costs = _OPEN_END_COST * (neighbours_in_view[order][:, :, None] & ~at_end)
    links = _link_qualities(guesses)

    best = unary + _LOG_FIRST - end_costs[:, 0]
    came_from: dict[tuple[int, int], tuple[int, int, int]] = {}
    for lower in range(1, len(guesses)):
        steps, uppers = np.nonzero(np.isfinite(links[:, :lower, lower]))
        if len(steps):
            reached = (best[uppers] + links[steps, uppers, lower][:, None])[:, :, None] + _LOG_TRANSITIONS[steps]
            reached = reached.reshape(-1, len(LEVELS)) + unary[lower]
            for level in map(int, np.flatnonzero(reached.max(axis=0) > best[lower])):
                link, upper_level = divmod(int(reached[:, level].argmax()), len(LEVELS))
                came_from[lower, level] = int(uppers[link]), upper_level, int(steps[link])
            best[lower] = np.maximum(best[lower], reached.max(axis=0))

    totals = best - end_costs[:, 1]
    path = [(*divmod(int(totals.argmax()), len(LEVELS)), 0)]
    while path[0][:2] in came_from:
        path.insert(0, came_from[path[0][:2]])
    rows, _, strides = (list(column) for column in zip(*path, strict=True))
    open_ends = neighbours_in_view[order][[rows[0], rows[-1]], [0, 1]]
    return Chain(guesses[rows], log_names[rows], tuple(strides[:-1]), _OPEN_END_COST * open_ends, totals.max())


def _link_qualities(guesses: Guesses) -> np.ndarray:
    """(steps, upper, lower) quality of two guesses lying that many levels apart, from where each expects the next."""
    poses = guesses.poses
    up, down = (guesses.neighbours_lps - poses.centre_lps[:, None]).swapaxes(0, 1)
    stride = (down[:, None] - up) / 2
    apart = poses.centre_lps - poses.centre_lps[:, None]
    steps = np.arange(1, _MOST_STEPS + 1)[:, None, None]
    miss = np.linalg.norm(apart - steps[..., None] * stride, axis=3) / np.maximum(
        np.linalg.norm(stride, axis=2), _LEAST_STRIDE_MM
    )
    twist = np.arccos((poses.axes[:, :, 0] @ poses.axes[:, :, 0].T).clip(-1, 1))
    slack = np.sqrt(steps)
    qualities = (
        -_MISS_WEIGHT * np.log1p((miss / (_USUAL_MISS * slack)) ** 2) - (twist / (_USUAL_TWIST_RAD * slack)) ** 2
    )
    qualities -= _HIDDEN_COST * (steps - 1)
    qualities[miss > _WORST_MISS * slack] = -np.inf
    return np.concatenate([np.full_like(qualities[:1], -np.inf), qualities])
