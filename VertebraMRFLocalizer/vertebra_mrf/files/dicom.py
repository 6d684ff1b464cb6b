"""A DICOM folder or file as a volume. pydicom places each slice, and SimpleITK decodes its pixels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_frames import Frame, looks_like_dicom, read_frames
from vertebra_mrf.files.dicom_series import Stack, choose_stack
from vertebra_mrf.files.itk import read_header, read_voxels
from vertebra_mrf.files.limits import check_size, truncated
from vertebra_mrf.threads import thread_map
from vertebra_mrf.volume.grid import Volume, affine

MAX_GAP_MM = 15.0
"""Wider gaps could hide most of a vertebra, so they are not bridged, except one lost slice of a thick series."""


def read_dicom(path: Path, series: str | None) -> Volume:
    """A series, an enhanced multi-frame file, or one image, which is put at z = 0.

    Gantry tilt gives a sheared grid. Uneven or missing slices are interpolated onto an even one.
    """
    source = f"'{path}'"
    frames = (_frames_in(path.iterdir()) or _frames_in(path.rglob("*"))) if path.is_dir() else read_frames(path)
    if not frames:
        raise InputError(f"{source} holds no DICOM image; give a scan's file, or the folder of its DICOM series.")
    if len(frames) == 1:
        return _flat(frames[0], source)
    stack = choose_stack(frames, series, source)
    return _flat(stack.frames[0], source) if len(stack.frames) == 1 else _assemble(stack, source)


def _frames_in(paths: Iterable[Path]) -> list[Frame]:
    return [frame for path in sorted(paths) if looks_like_dicom(path) for frame in read_frames(path)]


def _flat(frame: Frame, source: str) -> Volume:
    return Volume(_read_pixels([frame], source), np.diag([*np.linalg.norm(frame.steps_lps, axis=1), 1.0, 1.0]))


def _assemble(stack: Stack, source: str) -> Volume:
    heights = stack.heights_mm - stack.heights_mm[0]
    gaps, span_lps = np.diff(heights), stack.positions_lps[-1] - stack.positions_lps[0]
    if gaps.max() > max(MAX_GAP_MM, 2.1 * np.median(gaps)):
        raise InputError(f"{source} has a gap of {gaps.max():.0f} mm between slices; copy the whole series again.")
    if np.abs(stack.positions_lps[0] + np.outer(heights / heights[-1], span_lps) - stack.positions_lps).max() > 0.5:
        raise InputError(f"The slices of {source} do not lie along one line; export one reconstruction by itself.")
    # The finer spacing of a mixed series, averaged because positions are rounded.
    usual_gap = gaps[np.abs(gaps / np.quantile(gaps, 0.25, method="lower") - 1) < 0.2].mean()
    count = round(heights[-1] / usual_gap) + 1
    check_size((*stack.frames[0].shape_ji, count), source)
    voxels = _read_pixels(stack.frames, source)
    even = np.linspace(0, heights[-1], count)
    if count != len(heights) or np.abs(even - heights).max() > 0.1 * usual_gap:
        voxels = _interpolate(voxels, np.interp(even, heights, np.arange(len(heights))))
    linear = np.column_stack([*stack.frames[0].steps_lps, span_lps / (count - 1)])
    return Volume(voxels, affine(linear, stack.positions_lps[0]))


def _interpolate(voxels: np.ndarray, places: np.ndarray) -> np.ndarray:
    result = np.empty((len(places), *voxels.shape[1:]), voxels.dtype)
    for k, place in enumerate(places):
        below = min(int(place), len(voxels) - 2)
        share = np.float32(place - below)
        blend = (1 - share) * voxels[below] + share * voxels[below + 1]
        result[k] = np.rint(blend) if voxels.dtype.kind == "i" else blend
    return result


def _read_pixels(frames: Sequence[Frame], source: str) -> np.ndarray:
    slices_of: dict[Path, list[int]] = defaultdict(list)
    for k, frame in enumerate(frames):
        if not frame.is_complete:
            raise truncated(f"'{frame.path}'")
        slices_of[frame.path].append(k)
    check_size((*frames[0].shape_ji, len(frames)), source)
    whole = all(frame.modality == "CT" and not np.mod(frame.rescale, 1).any() for frame in frames)
    voxels = np.empty((len(frames), *frames[0].shape_ji), np.int16 if whole else np.float32)

    def fill(path: Path) -> None:
        decoded = read_voxels(read_header(path, "GDCMImageIO")).voxels_kji
        for k in slices_of[path]:
            pixels = _rescaled(decoded[frames[k].index], frames[k])
            voxels[k] = pixels.clip(-32768, 32767) if whole and pixels.dtype.itemsize > 2 else pixels

    thread_map(fill, slices_of)
    return voxels


def _rescaled(pixels: np.ndarray, frame: Frame) -> np.ndarray:
    """GDCM rescales every frame of a file as it does the first."""
    if frame.rescale == frame.first_rescale:
        return pixels
    (slope, intercept), (first_slope, first_intercept) = frame.rescale, frame.first_rescale
    return (pixels - np.float32(first_intercept)) * (slope / first_slope) + intercept
