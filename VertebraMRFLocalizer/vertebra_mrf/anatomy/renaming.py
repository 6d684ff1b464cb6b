"""The user names one vertebra, and the others follow as far as C2, the ribs and the sacrum allow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, product

from vertebra_mrf.anatomy.codes import STANDARD_CODES
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, codes_at, parse_level
from vertebra_mrf.errors import InputError

_GUESS_CONFIDENCE = 0.5
_WIDEST_DISC_MM = 22.0
_EXTRA_LEVELS = ("T13", "L6")


@dataclass(frozen=True)
class _Count:
    """How many thoracic and lumbar vertebrae a spine has."""

    thoracic: int
    lumbar: int

    @property
    def levels(self) -> list[str]:
        most = {"C": 7, "T": self.thoracic, "L": self.lumbar, "S": 1}
        return [level for level in LEVELS if int(level[1:]) <= most[level[0]]]


def rename(localization: Localization, index: int, level: str) -> Localization:
    """Give one vertebra a level, and count the others up and down from it.

    Parameters
    ----------
    localization : Localization
        The vertebrae to rename.
    index : int
        The vertebra's place in ``localization.vertebrae``, from 0.
    level : str
        Its name, such as ``"L3"``.

    Returns
    -------
    Localization
        The same points under their new names.

    Raises
    ------
    InputError
        If no count of vertebrae fits the name.

    Notes
    -----
    C2, the first and last ribs and the sacrum stay where they were found, unless it is this vertebra that changes
    sides. If that takes 11 or 13 thoracic or 4 or 6 lumbar vertebrae, the place is marked for review. Ribs beside a
    doubtful name fix nothing. A gap for a hidden vertebra stays a gap. Names beyond a gap or a mark stay as doubtful
    as they were.

    Examples
    --------
    >>> import vertebra_mrf
    >>> found = vertebra_mrf.localize(vertebra_mrf.synthetic_spine())
    >>> renamed = vertebra_mrf.rename(found, 4, "T13")  # it was L1
    >>> [vertebra.level for vertebra in renamed.vertebrae][3:]
    ['T12', 'T13', 'L1', 'L2', 'L3', 'L4', 'S1']
    """
    level = parse_level(level)
    vertebrae = list(localization.vertebrae)
    places = [n for n, vertebra in enumerate(vertebrae) if vertebra.level]
    if index not in places:
        raise InputError("Only a vertebra can be given a level; choose one in the result.")
    row, chosen = [vertebrae[n] for n in places], places.index(index)
    steps = _steps(row)
    names = _best_names(row, steps, chosen, level)
    guessed = _guessed(row, steps, chosen, names)
    for n, (vertebra, name) in enumerate(zip(row, names, strict=True)):
        low, high = sorted((n, chosen))
        renamed = replace(vertebra, level=name, runner_up_level=None)
        if n in guessed:
            renamed = _marked(renamed, vertebra)
        elif sum(steps[low:high]) == high - low and guessed.isdisjoint(range(low, high)):
            renamed = replace(renamed, level_confidence=1.0, review_reasons=vertebra.point_doubts)
        elif name == vertebra.level:
            renamed = vertebra
        vertebrae[places[n]] = renamed
    return _with_vertebrae(localization, vertebrae)


def with_names(localization: Localization, names: Mapping[str, str]) -> Localization:
    """Give exactly these vertebrae, by their old levels, the names that a person has chosen."""
    vertebrae = [named(v, names[v.level]) if v.level in names else v for v in localization.vertebrae]
    levels = [vertebra.level for vertebra in vertebrae]
    if twice := [level for level in levels if levels.count(level) > 1]:
        raise InputError(f"Two vertebrae would be {twice[0]}; rename the other one too.")
    return _with_vertebrae(localization, sorted(vertebrae, key=lambda v: (*LEVELS, "").index(v.level)))


def named(vertebra: Vertebra, level: str) -> Vertebra:
    """The vertebra under a name that is certain. Predictions of points that this level lacks are dropped."""
    lacking = set(STANDARD_CODES) - set(codes_at(level))
    marks = tuple(mark for mark in vertebra.landmarks if mark.code not in lacking or mark.origin != "predicted")
    settled = replace(vertebra, level_confidence=1.0, runner_up_level=None, review_reasons=vertebra.point_doubts)
    return replace(settled, level=level, landmarks=marks or vertebra.landmarks)


def recounted(row: list[Vertebra], adjoin: Sequence[bool], chosen: int, level: str) -> list[str]:
    """The names that `rename` would give, when it is known which vertebrae lie directly on the next."""
    return _best_names(row, [1 if on else step for on, step in zip(adjoin, _steps(row), strict=True)], chosen, level)


def counted_places(localization: Localization) -> tuple[list[int], int]:
    """How many levels each named vertebra lies below the first, and the number of thoracic ones that this takes."""
    row = [vertebra for vertebra in localization.vertebrae if vertebra.level]
    return list(accumulate(_steps(row), initial=0)), _count_of(row).thoracic


def _steps(row: list[Vertebra]) -> list[int]:
    levels = _count_of(row).levels
    return [max(1, levels.index(b.level) - levels.index(a.level)) for a, b in pairwise(row)]


def _with_vertebrae(localization: Localization, vertebrae: list[Vertebra]) -> Localization:
    notes = tuple(note for note in localization.notes if not localization.count or note != localization.count.text())
    return replace(localization, vertebrae=tuple(vertebrae), notes=notes, count=None)  # the count is now the user's


def _count_of(row: list[Vertebra]) -> _Count:
    levels = {vertebra.level for vertebra in row}
    touching = {(upper.level, lower.level) for upper, lower in pairwise(row) if _touch(upper, lower)}
    return _Count(
        13 if "T13" in levels else 11 if ("T11", "L1") in touching and "T12" not in levels else 12,
        6 if "L6" in levels else 4 if ("L4", "S1") in touching and "L5" not in levels else 5,
    )


def _touch(upper: Vertebra, lower: Vertebra) -> bool:
    """Whether only a disc lies between them: the names T11 and L1 alone may also stand round a hidden T12."""
    above, below = upper.points_lps, lower.points_lps
    facing = [(above[a], below[b]) for a, b in (("PI", "PS"), ("AI", "AS")) if a in above and b in below]
    return any(math.dist(*pair) < _WIDEST_DISC_MM for pair in facing)


def _best_names(row: list[Vertebra], steps: list[int], chosen: int, level: str) -> list[str]:
    places = list(accumulate(steps, initial=0))
    old, options = [vertebra.level for vertebra in row], {}
    for count in (_Count(*sizes) for sizes in product((12, 13, 11), (5, 6, 4))):
        levels = count.levels
        if level in levels and 0 <= (first := levels.index(level) - places[chosen]) < len(levels) - places[-1]:
            options[count] = [levels[first + place] for place in places]
    if not options:
        side = "above" if LEVELS.index(level) < places[chosen] + 2 else "below"
        raise InputError(
            f"If this is {level}, there are not enough names for the vertebrae {side} it; "
            "delete any false vertebra first, or choose another level."
        )
    found = _count_of(row)
    kept = _Count(  # a variant that the user has just renamed is no longer wanted
        12 if old[chosen] == "T13" else found.thoracic, 5 if old[chosen] == "L6" else found.lumbar
    )

    def cost(count: _Count) -> tuple[bool, int, bool, int, int]:
        names = options[count]
        return (
            _contradiction(row, chosen, names) is not None,
            len(_moved_ribs(row, chosen, names, "CT")),
            names[-1] == "S1" != old[-1],
            sum(new not in (was, usual) for new, was, usual in _sizes(count, kept)),
            sum(new != was for new, was, _ in _sizes(count, kept)),
        )

    names = options[min(options, key=cost)]
    if contradiction := _contradiction(row, chosen, names):
        n, what = contradiction
        raise InputError(
            f"If this is {level}, then {old[n]}, {what}, would be {names[n]}; add any missed vertebra or delete any "
            f"false one first, or rename {old[n]} itself if it is misnamed."
        )
    return names


def _sizes(count: _Count, before: _Count) -> list[tuple[int, int, int]]:
    """The new, the earlier and the usual number of each region."""
    return [(count.thoracic, before.thoracic, 12), (count.lumbar, before.lumbar, 5)]


def _contradiction(row: list[Vertebra], chosen: int, names: list[str]) -> tuple[int, str] | None:
    """A vertebra that cannot have its new name, and what it is known by."""
    old = [vertebra.level for vertebra in row]
    for n, (was, name) in enumerate(zip(old, names, strict=True)):
        if n != chosen and was != name and (name == "C1" or (was == "C2" and "C2" not in old[:n])):
            return n, "which has the dens" if was == "C2" else "which has a body"
    if old[-1] == "S1" != names[-1] and chosen != len(row) - 1:
        return len(row) - 1, "the sacrum"
    if moved := _moved_ribs(row, chosen, names, "C"):
        return moved[0], _by_ribs(old[moved[0]])
    moved = _moved_ribs(row, chosen, names, "CT")
    # Stump ribs may be counted either way, which moves one vertebra over and leaves the thorax as it was.
    thorax = [(was, name) for was, name in zip(old, names, strict=True) if was[0] == name[0] == "T"]
    if len(moved) > 1 or (moved and any(was != name for was, name in thorax)):
        return moved[0], _by_ribs(old[moved[0]])
    return None


def _by_ribs(level: str) -> str:
    return "which has ribs" if level[0] == "T" else "which has no ribs"


def _moved_ribs(row: list[Vertebra], chosen: int, names: list[str], upper_regions: str) -> list[int]:
    """The vertebrae that would cross the border below `upper_regions`, if it was seen and the user leaves it."""
    above = [vertebra.level[0] in upper_regions for vertebra in row]
    borders = [row[n : n + 2] for n in range(len(row) - 1) if above[n] != above[n + 1]]
    moved = [n for n, name in enumerate(names) if (name[0] in upper_regions) != above[n]]
    seen = any(not upper.level_doubts and not lower.level_doubts for upper, lower in borders)
    return moved if seen and chosen not in moved else []


def _guessed(row: list[Vertebra], steps: list[int], chosen: int, names: list[str]) -> set[int]:
    """The vertebrae at an unusual count that the user has neither stated now nor agreed to before."""
    levels = _Count(12 + ("T13" in names), 5 + ("L6" in names)).levels
    places = [[n] for n, name in enumerate(names) if name in _EXTRA_LEVELS or name == "S1" != row[n].level]
    places += [[n] for n in _moved_ribs(row, chosen, names, "CT")]
    places += [
        [n, n + 1] for n, step in enumerate(steps) if levels.index(names[n + 1]) - levels.index(names[n]) != step
    ]
    unsettled = [place for place in places if any(names[n] != row[n].level or row[n].level_doubts for n in place)]
    return {n for place in unsettled for n in place} - {chosen}


def _marked(renamed: Vertebra, before: Vertebra) -> Vertebra:
    return replace(
        renamed,
        level_confidence=min(before.level_confidence, _GUESS_CONFIDENCE),
        runner_up_level=before.runner_up_level if renamed.level == before.level else before.level,
        review_reasons=(Doubt("level-renamed"), *before.point_doubts),
    )
