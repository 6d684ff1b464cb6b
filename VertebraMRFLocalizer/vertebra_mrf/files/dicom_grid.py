"""A stack of DICOM slices on one even grid, and the gaps that had to be bridged."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_frames import Frame
from vertebra_mrf.files.dicom_pixels import read_pixels, require_complete
from vertebra_mrf.files.dicom_stacks import IN_LINE_MM, MIN_SLICES, Stack, widest_step_mm
from vertebra_mrf.files.limits import check_geometry, check_size
from vertebra_mrf.files.zips import Member
from vertebra_mrf.geometry.volume import AIR_HU, DicomImage, Gap, Volume, from_matvec

_JUMP_MM = 0.25  # positions are rounded to 0.1 mm at worst
_RIM = 0.05  # this share of a shifted field may be lost before the grid is widened


def assemble(stack: Stack, source: str) -> Volume:
    """Stack slices into a volume.

    Gantry tilt gives a sheared grid. Shifted fields, and uneven or missing slices, are interpolated.
    """
    heights_mm = stack.heights_mm - stack.heights_mm[0]
    steps_mm, first = np.diff(heights_mm), stack.frames[0]
    if steps_mm.max() > widest_step_mm(steps_mm):
        raise InputError(f"{source} has a gap of {steps_mm.max():.0f} mm between slices; copy the whole series again.")
    shifts_lps = _field_shifts(stack, source)
    shifts_ij = np.round(shifts_lps @ np.linalg.pinv(first.steps_lps), 2)
    # The finer spacing of a mixed series, averaged because positions are rounded.
    usual_mm = steps_mm[np.abs(steps_mm / np.quantile(steps_mm, 0.25, method="lower") - 1) < 0.2].mean()
    count = round(heights_mm[-1] / usual_mm) + 1
    span_lps = stack.positions_lps[-1] - shifts_lps[-1] - stack.positions_lps[0]
    low_ij, size_ij = _field(shifts_ij, np.array(first.shape_ji[::-1]), source)
    linear = np.column_stack([*first.steps_lps, span_lps / (count - 1)])
    ijk_to_lps = from_matvec(linear, stack.positions_lps[0] + low_ij @ first.steps_lps)
    require_complete(stack.frames)
    check_size((*size_ij.tolist(), count), source)
    check_geometry(ijk_to_lps, (*size_ij.tolist(), count), source)
    voxels = read_pixels(stack.frames, source)
    if shifts_ij.any():
        voxels = _shifted(voxels, shifts_ij - low_ij, size_ij, AIR_HU if first.modality == "CT" else 0)
    even_mm = np.linspace(0, heights_mm[-1], count)
    if count != len(heights_mm) or np.abs(even_mm - heights_mm).max() > 0.1 * usual_mm:
        voxels = _interpolate(voxels, np.interp(even_mm, heights_mm, np.arange(len(heights_mm))))
    gaps, middle = _gaps(stack), stack.frames[len(stack.frames) // 2]
    return Volume(
        voxels,
        ijk_to_lps,
        notes=_notes(gaps, len(stack.strays)),
        gaps=gaps,
        series=stack.name,
        tube_voltage_kv=middle.tube_voltage_kv,
        slice_thickness_mm=middle.thickness_mm,
        contrast_given=middle.names_contrast,
        dicom_images=tuple(map(_origin, stack.frames, stack.positions_lps.tolist())),
    )


def _origin(frame: Frame, position_lps: list[float]) -> DicomImage:
    file, (x, y, z) = frame.file, position_lps
    if isinstance(file, Member):
        return DicomImage(str(Path(str(file.archive.filename)).absolute()), file.inner_path, frame.index, (x, y, z))
    return DicomImage(str(file.absolute()), "", frame.index, (x, y, z))


def _field_shifts(stack: Stack, source: str) -> np.ndarray:
    """(slices, 3): how far each slice lies beside the line of the first pass. Tilt is a steady drift, not a shift."""
    moves_lps, steps_mm = np.diff(stack.positions_lps, axis=0), np.diff(stack.heights_mm)[:, None]
    is_jump = np.abs(moves_lps - steps_mm * np.median(moves_lps / steps_mm, axis=0)).max(axis=1) > _JUMP_MM
    if is_jump.sum() <= len(stack.frames) // MIN_SLICES:
        beside_lps = moves_lps - steps_mm * moves_lps[~is_jump].sum(axis=0) / steps_mm[~is_jump].sum()
        if np.abs(np.cumsum(beside_lps * ~is_jump[:, None], axis=0)).max() <= IN_LINE_MM:
            return np.pad(np.cumsum(beside_lps * is_jump[:, None], axis=0), ((1, 0), (0, 0)))
    beside_lps = moves_lps - steps_mm * moves_lps.sum(axis=0) / steps_mm.sum()
    if np.abs(np.cumsum(beside_lps, axis=0)).max() > IN_LINE_MM:
        raise _not_in_line(source)
    return np.zeros((len(stack.frames), 3))  # only coarsely rounded


def _field(shifts_ij: np.ndarray, size_ij: np.ndarray, source: str) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel and the size of a field for all passes, in pixels of the first pass."""
    if (np.ptp(shifts_ij, axis=0) > size_ij).any():
        raise _not_in_line(source)
    beyond = np.ceil([-shifts_ij.min(axis=0), shifts_ij.max(axis=0)]).astype(int)
    beyond[beyond <= _RIM * size_ij] = 0
    return -beyond[0], size_ij + beyond.sum(axis=0)


def _not_in_line(source: str) -> InputError:
    return InputError(f"The slices of {source} do not lie along one line; export one reconstruction by itself.")


def _shifted(voxels: np.ndarray, shifts_ij: np.ndarray, size_ij: np.ndarray, blank: int) -> np.ndarray:
    from scipy import ndimage  # slow to import, and seldom needed

    result = np.empty((len(voxels), *size_ij[::-1]), voxels.dtype)
    for plane, shift_ij, target in zip(voxels, shifts_ij, result, strict=True):
        ndimage.affine_transform(plane, np.eye(2), -shift_ij[::-1], output=target, order=1, cval=blank)
    return result


def _interpolate(voxels: np.ndarray, places: np.ndarray) -> np.ndarray:
    result = np.empty((len(places), *voxels.shape[1:]), voxels.dtype)
    for k, place in enumerate(places):
        below = min(int(place), len(voxels) - 2)
        share = np.float32(place - below)
        blend = (1 - share) * voxels[below] + share * voxels[below + 1]
        result[k] = np.rint(blend) if voxels.dtype.kind == "i" else blend
    return result


def _gaps(stack: Stack) -> tuple[Gap, ...]:
    """Steps much longer than the regular ones on both sides. A run of equal steps is only a change of spacing."""
    heights_mm, normal_lps = stack.heights_mm.tolist(), tuple(stack.normal_lps.tolist())
    steps_mm = np.diff(heights_mm)
    is_regular = np.zeros(len(steps_mm), bool)
    runs = np.split(np.arange(len(steps_mm)), np.flatnonzero(np.abs(np.diff(np.log(steps_mm))) > 0.2) + 1)
    for run in runs:
        is_regular[run] = len(run) >= (3 if run is runs[0] or run is runs[-1] else MIN_SLICES)
    regular, gaps = np.flatnonzero(is_regular), []
    for n in np.flatnonzero(~is_regular):
        after = np.searchsorted(regular, n)
        around_mm = steps_mm[regular[max(0, after - 1) : after + 1]]
        if steps_mm[n] > 1.6 * (around_mm.max() if len(regular) else np.quantile(steps_mm, 0.25, method="lower")):
            gaps.append(Gap(normal_lps, heights_mm[n], heights_mm[n + 1]))
    return tuple(gaps)


def _notes(gaps: Sequence[Gap], strays: int) -> tuple[str, ...]:
    notes = []
    if gaps:
        where = f"{len(gaps)} places" if len(gaps) > 1 else "one place"
        widest_mm = max(gap.high_mm - gap.low_mm for gap in gaps)
        notes.append(
            f"Slices are missing in {where}, and a gap of up to {widest_mm:.3g} mm was interpolated; "
            "copy the whole series again."
        )
    if strays:
        notes.append(f"Slices that lie far beyond the rest of the series were left out ({strays} of them).")
    return tuple(notes)
