"""Choosing one among the stacks of a DICOM export."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_frames import Frame
from vertebra_mrf.files.dicom_pixels import are_copies
from vertebra_mrf.files.dicom_stacks import SAME_PLACE_MM, Stack, stacks_of
from vertebra_mrf.files.limits import no_orientation, time_series

LARGEST = "largest"
"""In place of a series' id: the CT stack with the most slices."""

_MOST_REPEATS = 0.25  # fewer are an overlap of consecutive acquisitions


class SeveralSeriesError(InputError):
    """The user has to choose. `choices` describes each stack by the id that `series` takes."""

    def __init__(self, message: str, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.choices = dict(choices or {})


def choose_stack(frames: Sequence[Frame], series: str | None, source: str) -> Stack:
    """Choose the only stack among the frames, or the one that `series` names by its id or its UID."""
    stacks = _named(stacks_of(frames))
    if not stacks:
        if all(frame.is_scout for frame in frames):
            raise InputError(f"{source} holds only scout images; give the folder of the CT series.")
        raise no_orientation(source)
    real = {name: stack for name, stack in stacks.items() if stack.is_real} or stacks
    wanted = (series or "").strip()
    if wanted in stacks:
        return _unrepeated(stacks[wanted], source)
    offered = {name: stack for name, stack in real.items() if stack.frames[0].modality in ("CT", "MR")} or real
    scanned = {_patient(stack) for stack in offered.values() if not stack.frames[0].is_capture}
    offered = {name: s for name, s in offered.items() if not (s.frames[0].is_capture and _patient(s) in scanned)}
    patients = list(dict.fromkeys(map(_patient, offered.values())))
    if wanted == LARGEST and len(patients) == 1:
        chosen = [max(offered.values(), key=lambda stack: (stack.frames[0].modality == "CT", *_worth(stack)))]
    elif wanted in ("", LARGEST):
        chosen = _without_copies(list(offered.values()))
    else:
        named = [s for s in real.values() if any(wanted in (f.series_uid, f.series_number) for f in s.frames)]
        chosen = _without_copies(named)
    if len(chosen) == 1:
        return _unrepeated(chosen[0], source)
    choices = {
        name: stack.describe() + (f", patient {patients.index(_patient(stack)) + 1}" if len(patients) > 1 else "")
        for name, stack in offered.items()
        if stack in chosen or wanted not in ("", LARGEST)
    }
    cause = "holds several series or acquisitions" + (f" of {len(patients)} patients" if len(patients) > 1 else "")
    if not chosen:
        cause = f"has no series '{wanted}'" if wanted.count(".") < 3 else "has no series with that UID"
    listing = ", ".join(f"{name} ({text})" for name, text in choices.items())
    raise SeveralSeriesError(f"{source} {cause}; choose one with --series: {listing}.", choices)


def _patient(stack: Stack) -> str:
    """Without a name or an id, two studies may well be two people."""
    return stack.frames[0].patient or stack.frames[0].study_uid


def _worth(stack: Stack) -> tuple[int, int]:
    return len(stack.frames), sum(frame.is_complete for frame in stack.frames)


def _named(stacks: list[Stack]) -> dict[str, Stack]:
    """Strays never take a plain number, and nobody does if two patients share it."""
    owners = Counter(name for name, _ in {(stack.name, _patient(stack)) for stack in stacks if stack.is_real})
    seen: Counter[str] = Counter()
    named = {}
    for stack in sorted(stacks, key=lambda stack: not stack.is_real):
        seen[stack.name] += 1
        is_plain = seen[stack.name] == 1 and owners[stack.name] < 2
        name = stack.name if is_plain else f"{stack.name}-{seen[stack.name]}"
        named[name] = replace(stack, name=name)
    return named


def _without_copies(stacks: list[Stack]) -> list[Stack]:
    """A series that was sent again, whole or in part, counts once."""
    kept: list[Stack] = []
    for stack in sorted(stacks, key=_worth, reverse=True):
        if not any(_is_copy(stack, other) for other in kept):
            kept.append(stack)
    return kept


def _is_copy(part: Stack, whole: Stack) -> bool:
    a, b = part.frames[0], whole.frames[0]
    if (a.patient, a.shape_ji) != (b.patient, b.shape_ji) or a.file == b.file:
        return False
    if np.abs(a.steps_lps - b.steps_lps).max() > 1e-3:
        return False
    nearest = np.searchsorted(whole.heights_mm, part.positions_lps @ whole.normal_lps - SAME_PLACE_MM)
    nearest = nearest.clip(max=len(whole.frames) - 1)
    if np.abs(whole.positions_lps[nearest] - part.positions_lps).max() > SAME_PLACE_MM:
        return False
    pairs = [(frame, whole.frames[n]) for frame, n in zip(part.frames, nearest, strict=True)]
    return any(a.is_complete and b.is_complete for a, b in pairs) and are_copies(pairs)


def _unrepeated(stack: Stack, source: str) -> Stack:
    repeated = len({kept for kept, _ in stack.repeats})
    if repeated > _MOST_REPEATS * len(stack.frames) and not are_copies(stack.repeats):
        raise time_series(source, max(2, 1 + round(len(stack.repeats) / len(stack.frames))))
    return stack
