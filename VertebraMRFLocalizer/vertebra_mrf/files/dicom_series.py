"""Sorting the images of a DICOM folder into stacks, and choosing one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from vertebra_mrf.anatomy.frames import unit
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_frames import Frame
from vertebra_mrf.files.limits import no_orientation, time_series

LARGEST = "largest"
"""In place of a series' id: the CT stack with the most slices."""

_MIN_SLICES = 6  # fewer, beside a real stack, are key images or bolus tracking
_SAME_PLACE_MM = 0.01


class SeveralSeriesError(InputError):
    """The user has to choose. `choices` describes each stack by the id that `series` takes."""

    def __init__(self, message: str, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.choices = dict(choices or {})


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel frames in order along their normal, one per place. `repeats` frames shared each place."""

    name: str
    frames: tuple[Frame, ...]
    positions_lps: np.ndarray
    normal_lps: np.ndarray
    repeats: float

    @property
    def heights_mm(self) -> np.ndarray:
        return self.positions_lps @ self.normal_lps

    def describe(self) -> str:
        """Facts only: free text in a header may name the patient."""
        plane = ("sagittal", "coronal", "axial")[np.abs(self.normal_lps).argmax()]
        return f"{self.frames[0].modality}, {len(self.frames)} {plane} slices over {np.ptp(self.heights_mm):.0f} mm"


def choose_stack(frames: Sequence[Frame], series: str | None, source: str) -> Stack:
    """The only stack among the frames, or the one that `series` names by its id or its UID."""
    stacks = _stacks_of(frames)
    if not stacks:
        if all(frame.is_scout for frame in frames):
            raise InputError(f"{source} holds only scout images; give the folder of the CT series.")
        raise no_orientation(source)
    offered = {name: stack for name, stack in stacks.items() if len(stack.frames) >= _MIN_SLICES} or stacks
    wanted = (series or "").strip()
    if wanted == LARGEST:
        chosen = [max(offered.values(), key=lambda stack: (stack.frames[0].modality == "CT", len(stack.frames)))]
    elif wanted in stacks:
        chosen = [stacks[wanted]]
    else:
        chosen = [s for s in offered.values() if wanted in ("", s.frames[0].series_uid, s.frames[0].series_number)]
    if len(chosen) != 1:
        choices = {name: stack.describe() for name, stack in offered.items()}
        listing = ", ".join(f"{name} ({text})" for name, text in choices.items())
        cause = "holds several series or acquisitions" if chosen else f"has no series '{wanted}'"
        raise SeveralSeriesError(f"{source} {cause}; choose one with --series: {listing}.", choices)
    if chosen[0].repeats > 1.25:  # less is an overlap of consecutive acquisitions
        raise time_series(source, max(2, round(chosen[0].repeats)))
    return chosen[0]


def _stacks_of(frames: Sequence[Frame]) -> dict[str, Stack]:
    by_series: dict[tuple, list[list[Frame]]] = defaultdict(list)
    placed = [frame for frame in frames if frame.position_lps is not None and not frame.is_scout]
    for frame in {(f.series_uid, f.instance_uid, f.index, str(f.position_lps)): f for f in placed}.values():
        groups = by_series[frame.series_number.zfill(12), frame.series_uid, frame.shape_ji]
        group = next((g for g in groups if np.abs(g[0].steps_lps - frame.steps_lps).max() < 1e-3), None)
        if group is None:
            groups.append([frame])
        else:
            group.append(frame)
    stacks = [stack for key in sorted(by_series) for group in by_series[key] for stack in _acquisitions_of(group)]
    stacks.sort(key=lambda stack: len(stack.frames) < _MIN_SLICES)  # so that strays never take a plain number
    seen: Counter[str] = Counter()
    named = {}
    for stack in stacks:
        seen[stack.name] += 1
        named[stack.name if seen[stack.name] == 1 else f"{stack.name}-{seen[stack.name]}"] = stack
    return named


def _acquisitions_of(frames: list[Frame]) -> list[Stack]:
    """One stack, unless acquisitions cover the same ground: some scanners number every rotation anew."""
    number = frames[0].series_number
    parts: dict[str, list[Frame]] = defaultdict(list)
    for frame in frames:
        parts[frame.acquisition].append(frame)
    stacks = [_stack(f"{number}.{key}", parts[key]) for key in sorted(parts, key=lambda key: key.zfill(12))]
    spans = [stack.heights_mm[[0, -1]] for stack in stacks if len(stack.frames) >= _MIN_SLICES]
    if any(min(a[1], b[1]) - max(a[0], b[0]) > min(np.ptp(a), np.ptp(b)) / 4 for a, b in combinations(spans, 2)):
        return stacks
    return [_stack(number, frames)]


def _stack(name: str, frames: list[Frame]) -> Stack:
    normal = unit(np.cross(*frames[0].steps_lps))
    positions = np.array([frame.position_lps for frame in frames])
    order = np.argsort(positions @ normal, kind="stable")
    order = order[np.diff(positions[order] @ normal, prepend=-np.inf) > _SAME_PLACE_MM]
    return Stack(name, tuple(frames[n] for n in order), positions[order], normal, len(frames) / len(order))
