"""Sorting DICOM slices into stacks by where they lie. UIDs and numbers are heeded only where they make sense."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, compress, pairwise

import numpy as np

from vertebra_mrf.files.dicom_frames import Frame
from vertebra_mrf.geometry.frames import unit

MIN_SLICES = 6
"""Fewer, beside a real stack, are key images or bolus tracking."""

MAX_GAP_MM = 15.0
"""Wider gaps could hide most of a vertebra, so they are not bridged, except one lost slice of a thick series."""

SAME_PLACE_MM = 0.02
IN_LINE_MM = 0.5


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel frames in order along their normal, one per place.

    `repeats` pairs each frame that was passed over with the one in its place. `strays` lay far beyond the ends.
    """

    name: str
    frames: tuple[Frame, ...]
    repeats: tuple[tuple[Frame, Frame], ...] = ()
    strays: tuple[Frame, ...] = ()

    @property
    def positions_lps(self) -> np.ndarray:
        return np.array([frame.position_lps for frame in self.frames])

    @property
    def normal_lps(self) -> np.ndarray:
        return unit(np.cross(*self.frames[0].steps_lps))

    @property
    def heights_mm(self) -> np.ndarray:
        return self.positions_lps @ self.normal_lps

    @property
    def is_real(self) -> bool:
        return len(self.frames) >= MIN_SLICES

    def describe(self) -> str:
        """Describe the stack by numbers only, as free text in a header may name the patient."""
        plane = ("sagittal", "coronal", "axial")[np.abs(self.normal_lps).argmax()]
        return f"{self.frames[0].modality}, {len(self.frames)} {plane} slices over {np.ptp(self.heights_mm):.0f} mm"


def stacks_of(frames: Iterable[Frame]) -> list[Stack]:
    """Sort frames into stacks, in order of series number. No stack mixes patients."""
    stacks = []
    for alike in _by_grid(frame for frame in frames if frame.is_slice):
        for numbered in _by_label(alike, lambda frame: frame.series_number):
            studies = [_by_label(study, lambda f: f.series_uid) for study in _by_label(numbered, lambda f: f.study_uid)]
            # Without a name or an id, two studies may well be two people.
            for parts in [list(chain(*studies))] if alike[0].patient else studies:
                stacks += [stack for series in _joined(parts) for stack in _stacks_in_series(series)]
    return sorted(stacks, key=lambda s: (s.frames[0].series_number.zfill(12), s.frames[0].series_uid, -len(s.frames)))


def widest_step_mm(steps_mm: np.ndarray) -> float:
    """The widest gap between neighbouring slices that is still interpolated."""
    return max(MAX_GAP_MM, 2.1 * float(np.median(steps_mm)))


def complete_each_other(a: Sequence[Frame], b: Sequence[Frame]) -> bool:
    """Whether two sets of slices make one straight stack, at the step of the larger, with no place taken twice."""
    own = [_places(list(frames)) for frames in (a, b)]
    both = Stack("", tuple(place[0] for place in _places([*a, *b])))
    steps_mm, larger = np.diff(both.heights_mm), Stack("", tuple(place[0] for place in max(own, key=len)))
    if len(both.frames) < len(own[0]) + len(own[1]) or steps_mm.max() > widest_step_mm(steps_mm):
        return False
    if len(larger.frames) > 1 and np.median(steps_mm) < 0.75 * np.diff(larger.heights_mm).min():
        return False
    share = (both.heights_mm - both.heights_mm[0]) / np.ptp(both.heights_mm)
    moves_lps = both.positions_lps - both.positions_lps[0]
    return bool(np.abs(np.outer(share, moves_lps[-1]) - moves_lps).max() <= IN_LINE_MM)


def cover_the_same_ground(parts: Iterable[Sequence[Frame]]) -> bool:
    """Whether any two overlap by more than consecutive acquisitions do. Strays do not count."""
    stacks = [Stack("", tuple(place[0] for place in _places(list(part)))) for part in parts]
    heights = [stack.heights_mm for stack in stacks if stack.is_real]
    return any(
        min(_covered_mm(a, b), _covered_mm(b, a)) > min(np.ptp(a), np.ptp(b)) / 4
        for a, b in combinations(heights, 2)
        if a[0] < b[-1] and b[0] < a[-1]
    )


def _covered_mm(heights_mm: np.ndarray, others_mm: np.ndarray) -> float:
    """The length of the steps between heights whose middle lies within one of the other slices."""
    middles_mm = (heights_mm[1:] + heights_mm[:-1]) / 2
    after = np.searchsorted(others_mm, middles_mm).clip(1, len(others_mm) - 1)
    apart_mm = np.minimum(np.abs(others_mm[after] - middles_mm), np.abs(others_mm[after - 1] - middles_mm))
    return float(np.diff(heights_mm)[apart_mm < 0.6 * np.median(np.diff(others_mm))].sum())


def _by(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[list[Frame]]:
    parts = defaultdict(list)
    for frame in frames:
        parts[key(frame)].append(frame)
    return list(parts.values())


def _by_grid(frames: Iterable[Frame]) -> list[list[Frame]]:
    groups = []
    for rest in _by(frames, lambda frame: (frame.patient, frame.modality, frame.is_capture, frame.shape_ji)):
        while rest:
            alike = np.abs(np.array([frame.steps_lps for frame in rest]) - rest[0].steps_lps).max(axis=(1, 2)) < 1e-3
            groups.append([frame for frame, same in zip(rest, alike, strict=True) if same])
            rest = [frame for frame, same in zip(rest, alike, strict=True) if not same]
    return groups


def _by_label(frames: list[Frame], key: Callable[[Frame], str]) -> list[list[Frame]]:
    """Some anonymisers give every slice a label of its own. Enough such slices are one part."""
    parts = _by(frames, key)
    is_loose = [len(_places(part)) == 1 for part in parts]
    if sum(is_loose) < MIN_SLICES:
        return parts
    return [
        *(part for part, loose in zip(parts, is_loose, strict=True) if not loose),
        [*chain(*compress(parts, is_loose))],
    ]


def _joined(parts: list[list[Frame]]) -> list[list[Frame]]:
    """Parts of one series number whose UID changed on the way, as when an export was resumed."""
    joined: list[list[Frame]] = []
    for part in sorted(parts, key=lambda part: Stack("", tuple(part)).heights_mm.min()):
        if other := next((other for other in joined if complete_each_other(other, part)), None):
            other += part
        else:
            joined.append(part)
    return joined


def _stacks_in_series(frames: list[Frame], name: str = "") -> list[Stack]:
    """One stack, unless the header says so or parts cover the same ground: some scanners number every rotation anew."""
    name = name or frames[0].series_number
    declared = sorted(_by(frames, lambda frame: frame.stack_id), key=lambda part: part[0].stack_id.zfill(16))
    if sum(len(part) >= MIN_SLICES for part in declared) > 1:
        return [stack for n, part in enumerate(declared, 1) for stack in _stacks_in_series(part, f"{name}.{n}")]
    acquired = sorted(_by(frames, lambda frame: frame.acquisition), key=lambda part: int(part[0].acquisition))
    reconstructed = _by(frames, lambda frame: frame.reconstruction)
    if cover_the_same_ground(acquired):
        return [stack for part in acquired for stack in _stacks_in_series(part, f"{name}.{part[0].acquisition}")]
    if cover_the_same_ground(reconstructed):
        return [stack for n, part in enumerate(reconstructed, 1) for stack in _stacks_in_series(part, f"{name}.{n}")]
    return [_stack(name, _without_overlaps(acquired))]


def _without_overlaps(acquired: list[list[Frame]]) -> list[Frame]:
    """Where consecutive passes overlap, the lower one's slices are kept."""
    passes = [Stack("", tuple(part)) for part in acquired if len(_places(part)) >= MIN_SLICES]
    covered: set[Frame] = set()
    for lower, upper in pairwise(sorted(passes, key=lambda stack: stack.heights_mm.min())):
        is_covered = upper.heights_mm < lower.heights_mm.max() + SAME_PLACE_MM
        covered.update(frame for frame, twice in zip(upper.frames, is_covered, strict=True) if twice)
    return [frame for part in acquired for frame in part if frame not in covered]


def _places(frames: list[Frame]) -> list[list[Frame]]:
    """The frames at each height, from the lowest."""
    heights_mm = Stack("", tuple(frames)).heights_mm
    order = np.argsort(heights_mm, kind="stable")
    starts = np.flatnonzero(np.diff(heights_mm[order]) > SAME_PLACE_MM) + 1
    return [[frames[n] for n in sorted(place)] for place in np.split(order, starts)]


def _stack(name: str, frames: list[Frame]) -> Stack:
    """A place goes to the whole frame that is most like the rest."""
    axes = unit(frames[0].steps_lps)
    kinds = {f: (f.acquisition, f.reconstruction, *np.rint(axes @ np.asarray(f.position_lps))) for f in frames}
    usual = Counter(kinds.values())
    places = [sorted(place, key=lambda f: (not f.is_complete, -usual[kinds[f]])) for place in _places(frames)]
    steps_mm = np.diff(Stack("", tuple(place[0] for place in places)).heights_mm)
    is_beyond = _beyond_the_ends(steps_mm, [usual[kinds[place[0]]] < MIN_SLICES for place in places])
    kept = [place for place, stray in zip(places, is_beyond | _in_between(steps_mm), strict=True) if not stray]
    return Stack(
        name,
        tuple(place[0] for place in kept),
        repeats=tuple((place[0], other) for place in kept for other in place[1:]),
        strays=tuple(place[0] for place, stray in zip(places, is_beyond, strict=True) if stray),
    )


def _beyond_the_ends(steps_mm: np.ndarray, is_unusual: list[bool]) -> np.ndarray:
    """The few places that a wide gap cuts off from the stack: one or two, or up to five that are unlike it."""
    strays = np.zeros(len(is_unusual), bool)
    if len(steps_mm) < MIN_SLICES:
        return strays
    runs = np.split(np.arange(len(strays)), np.flatnonzero(steps_mm > widest_step_mm(steps_mm)) + 1)
    for run in runs if max(map(len, runs)) >= MIN_SLICES else ():
        strays[run] = len(run) < 3 or (len(run) < MIN_SLICES and all(is_unusual[n] for n in run))
    inner = np.flatnonzero(~strays)
    strays[inner[0] : inner[-1]] = False
    return strays


def _in_between(steps_mm: np.ndarray) -> np.ndarray:
    """Single places between two that are already one usual step apart."""
    if len(steps_mm) < MIN_SLICES:
        return np.zeros(len(steps_mm) + 1, bool)
    splits = np.pad(np.abs((steps_mm[:-1] + steps_mm[1:]) / np.median(steps_mm) - 1) < 0.01, 2)
    return splits[1:-1] & ~splits[:-2] & ~splits[2:]
