"""Other sizes of patient, and other ways of scanning one."""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from vertebra_mrf.anatomy.landmarks import carried
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.volume import AIR_HU, Volume, apply_affine, from_matvec
from vertebra_mrf.learning.simulation.chance import clouds, grain
from vertebra_mrf.learning.simulation.painting import fading
from vertebra_mrf.learning.simulation.patient import Finding, Patient
from vertebra_mrf.learning.simulation.shapes import shapes_of

_SMALL_SCALE = (0.5, 0.85)
_SMALL_PIXEL_SHARE = (0.7, 1.0)  # children are scanned with a smaller field
_NOISE_HU = (30.0, 130.0)
_NOISE_CUTOFF_PER_MM = (0.25, 0.7)  # from a smooth kernel to a sharp one
_NOISE_SLICE_MM = 1.5  # thinner slices share their noise
_THICKNESS_MM = (3.0, 10.0)
_LEAST_THICKENING = 1.4
_FEWEST_SLICES = 4
_SLICES_PER_BODY = 2  # with fewer, nobody could tell where the points are
_FIELD_RADIUS_MM = (55.0, 125.0)
_CONE_BEAM_GAIN = (0.6, 1.15)
_CONE_BEAM_OFFSET_HU = (-200.0, 200.0)
_CUPPING_HU = (-60.0, 220.0)
_SHADING_HU = (15.0, 70.0)


def make_small(patient: Patient, rng: np.random.Generator) -> Patient | None:
    if patient.levels_with("small"):
        return None
    scale, old = rng.uniform(*_SMALL_SCALE), patient.volume
    scaling = from_matvec(scale * np.eye(3), (1 - scale) * old.bounds_lps.mean(axis=0))
    scaled = Volume(old.voxels_kji, scaling @ old.ijk_to_lps)
    small = replace(
        patient,
        vertebrae=carried(patient.vertebrae, lambda points: apply_affine(scaling, points)),
        mask=patient.mask and Volume(patient.mask.voxels_kji, scaled.ijk_to_lps),
    )
    step_mm = old.spacing_mm.min() * rng.uniform(*_SMALL_PIXEL_SHARE)
    return small.on_grid(shrink(scaled, step_mm)).with_findings(Finding("small", "", scale))


def thicken_slices(patient: Patient, rng: np.random.Generator) -> Patient | None:
    old = patient.volume
    count, step_mm = len(old.voxels_kji), old.spacing_mm[2]
    thinnest_mm = max(_THICKNESS_MM[0], _LEAST_THICKENING * step_mm)
    bodies_mm = max((shape.height_mm for shape in shapes_of(patient)), default=np.inf)
    thickest_mm = min(_THICKNESS_MM[1], count * step_mm / _FEWEST_SLICES, bodies_mm / _SLICES_PER_BODY)
    if thinnest_mm > thickest_mm:
        return None
    thickness_mm = thinnest_mm + (thickest_mm - thinnest_mm) * rng.random() ** 1.5  # the thickest are rare
    ratio = thickness_mm / step_mm
    new_count = int(count / ratio)
    edges = rng.uniform(0, max(count - new_count * ratio, 0)) + ratio * np.arange(new_count + 1)[:, None]
    cells = np.arange(count)
    overlap = np.clip(np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells), 0, None) / ratio
    voxels = np.tensordot(overlap.astype(np.float32), old.voxels_kji, 1)
    new_to_old = from_matvec(np.diag([1, 1, ratio]), np.array([0, 0, edges[0, 0] + (ratio - 1) / 2]))
    result = patient.on_grid(Volume(voxels, old.ijk_to_lps @ new_to_old))
    return result.with_findings(Finding("thick-slices", "", thickness_mm))


def add_noise(patient: Patient, rng: np.random.Generator) -> Patient:
    """With the spectrum of filtered back-projection, and streaky along the trunk's longest way through."""
    volume, noise_hu = patient.volume, rng.uniform(*_NOISE_HU)
    nk, nj, ni = volume.voxels_kji.shape
    padded = (fft.next_fast_len(nj, True), fft.next_fast_len(ni, True))
    step_i, step_j, step_k = volume.spacing_mm
    fy, fx = fft.fftfreq(padded[0], step_j)[:, None], fft.rfftfreq(padded[1], step_i)
    frequency = np.hypot(fx, fy)
    streakiness = 1 - rng.uniform(0, 0.8) * np.cos(2 * (np.arctan2(fy, fx) + rng.normal(0, 0.2)))
    gain = np.sqrt(frequency * streakiness) * np.exp(-((frequency / rng.uniform(*_NOISE_CUTOFF_PER_MM)) ** 2))
    # The filter makes the uniform numbers, which are quicker to draw, normal enough.
    white = rng.random((nk, *padded), np.float32) - np.float32(0.5)
    noise = fft.irfft2(fft.rfft2(white) * gain.astype(np.float32), padded)[:, :nj, :ni]
    if step_k < _NOISE_SLICE_MM:
        noise[1:] += np.float32(1 - step_k / _NOISE_SLICE_MM) * noise[:-1]
    noise *= noise_hu / max(float(noise.std()), 1e-9)
    noise *= np.clip(1 + volume.voxels_kji / np.float32(2500), 0.6, 1.2)
    noise += volume.voxels_kji
    return patient.with_voxels(np.maximum(noise, AIR_HU)).with_findings(Finding("noise", "", noise_hu))


def scan_by_cone_beam(patient: Patient, rng: np.random.Generator) -> Patient:
    """Values that are no longer Hounsfield units, shading, rings and a cylinder of view with tapering ends."""
    volume = patient.volume
    shape, steps_mm = volume.voxels_kji.shape, volume.spacing_mm
    centres = [each.centre_lps for each in shapes_of(patient)] or list(volume.bounds_lps)
    radius_mm = rng.uniform(*_FIELD_RADIUS_MM)
    axis_ij = volume.to_ijk(np.mean(centres, axis=0))[:2] + radius_mm * rng.uniform(-0.3, 0.3, 2) / steps_mm[:2]
    taper = rng.uniform(0, 0.25)

    def radius_at(i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return np.hypot((i - axis_ij[0]) * steps_mm[0], (j - axis_ij[1]) * steps_mm[1]) / radius_mm

    def reach_at(k: np.ndarray) -> np.ndarray:
        return 1 - taper * np.clip(5 * np.abs(2 * k / max(shape[0] - 1, 1) - 1) - 4, 0, 1)

    def in_view(points_lps: np.ndarray) -> np.ndarray:
        i, j, k = volume.to_ijk(points_lps).T
        return radius_at(i, j) <= reach_at(k)

    radius = radius_at(np.arange(shape[2]), np.arange(shape[1])[:, None])
    rings = np.interp(radius, np.linspace(0, 1, 60), rng.normal(0, rng.uniform(0, 10), 60))
    offset_hu = rng.uniform(*_CONE_BEAM_OFFSET_HU)
    bright_rim = rng.uniform(0, 200) * fading(radius, 1.0, 0.88)  # from the trunk outside the field
    in_plane = offset_hu + rng.uniform(*_CUPPING_HU) * (np.minimum(radius, 1) ** 2 - 0.5) + rings + bright_rim
    voxels = ndimage.gaussian_filter(volume.voxels_kji, rng.uniform(0.3, 0.8) / steps_mm[::-1], truncate=2)
    voxels *= rng.uniform(*_CONE_BEAM_GAIN)
    voxels += in_plane.astype(np.float32)
    voxels += rng.uniform(*_SHADING_HU) * clouds(shape, steps_mm[::-1], rng.uniform(50, 120), rng)
    voxels += rng.uniform(10, 45) * grain(shape, rng)
    unseen = radius > reach_at(np.arange(shape[0]))[:, None, None]
    voxels[unseen] = AIR_HU
    mask = patient.mask and Volume(np.where(unseen, 0, patient.mask.voxels_kji), volume.ijk_to_lps)
    result = replace(patient.with_voxels(np.maximum(voxels, AIR_HU)), mask=mask).seen_in(in_view)
    return result.with_findings(Finding("cone-beam", "", offset_hu))
