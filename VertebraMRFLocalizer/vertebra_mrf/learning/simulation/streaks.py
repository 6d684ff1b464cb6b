"""Metal artefacts: the slices are projected, the rays spoilt as a scanner's are, and the error reconstructed."""

from functools import cache

import numpy as np
from scipy import fft, ndimage, sparse

from vertebra_mrf.geometry.volume import AIR_HU, Volume
from vertebra_mrf.learning.simulation.painting import fading

HIGHEST_HU = 3071.0

_PIXELS = 120
_PIXEL_MM = 1.6
_VIEWS = 120
_THINNEST_SLAB_MM = 2.4  # thinner slices share a reconstruction
_WATER_PER_MM = 0.019
_UNSEEN_PATH_MM = 60.0  # of water, for the trunk outside the reconstructed circle
_METAL_PER_MM = (0.12, 0.3)  # from titanium to cobalt-chromium
_SOFT_BEAM_SHARE = (0.1, 0.45)
_SOFT_BEAM_FACTOR = 1.9  # how much more metal stops the soft part of the beam
_LOG10_PHOTONS = (4.6, 5.6)
_SCATTER_SHARE = (0.001, 0.008)


def add_streaks(volume: Volume, metal_kji: np.ndarray, rng: np.random.Generator) -> None:
    """Spoil the slices of an upright volume in place, given the share of each voxel that is metal."""
    slices = np.flatnonzero(metal_kji.any(axis=(1, 2)))
    if not len(slices):
        return
    per_slab = int(np.ceil(_THINNEST_SLAB_MM / volume.spacing_mm[2]))
    slabs = [slice(k, k + per_slab) for k in np.unique(slices // per_slab) * per_slab]
    centre_ji = ndimage.center_of_mass(metal_kji.sum(axis=0))
    offsets_mm = [
        (np.arange(size) - centre) * step
        for size, centre, step in zip(metal_kji.shape[1:], centre_ji, volume.spacing_mm[1::-1], strict=True)
    ]
    pixels_mm = (np.arange(_PIXELS) - (_PIXELS - 1) / 2) * _PIXEL_MM
    up_j, up_i = (np.maximum(0, 1 - np.abs(o[:, None] - pixels_mm) / _PIXEL_MM).astype(np.float32) for o in offsets_mm)
    down_j, down_i = (up / np.maximum(up.sum(axis=0), 1e-3) for up in (up_j, up_i))
    projector, window = _projector()

    def paths_mm(images: list[np.ndarray]) -> np.ndarray:
        pixels = (down_j.T @ np.array(images) @ down_i).reshape(len(slabs), -1)
        return _PIXEL_MM * (projector @ np.ascontiguousarray(pixels.T))

    water_mm = paths_mm([1 + np.minimum(volume.voxels_kji[slab].mean(axis=0), 1000) / 1000 for slab in slabs])
    error = _ray_error(water_mm, paths_mm([metal_kji[slab].mean(axis=0) for slab in slabs]), rng)
    filtered = _ramp_filtered(error.reshape(_VIEWS, _PIXELS, -1)).reshape(error.shape)
    images = (projector.T @ filtered).T.reshape(-1, _PIXELS, _PIXELS) * window
    streaks_hu = up_j @ (images * np.float32(np.pi / _VIEWS / _PIXEL_MM / _WATER_PER_MM * 1000)) @ up_i.T
    for slab, streaks in zip(slabs, streaks_hu, strict=True):
        voxels = volume.voxels_kji[slab]
        voxels += streaks * (1 - np.minimum(2 * metal_kji[slab], 1))
        voxels.clip(AIR_HU, HIGHEST_HU, out=voxels)


def _ray_error(water_mm: np.ndarray, metal_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Measured less true attenuation: beam hardening, scatter, and the noise of rays with few photons left."""
    metal = np.float32(rng.uniform(*_METAL_PER_MM)) * metal_mm
    soft, scatter = rng.uniform(*_SOFT_BEAM_SHARE), rng.uniform(*_SCATTER_SHARE)
    passed = ((1 - soft) * np.exp(-metal) + soft * np.exp(-_SOFT_BEAM_FACTOR * metal) + scatter) / (1 + scatter)
    photons = 10 ** rng.uniform(*_LOG10_PHOTONS) * np.exp(-_WATER_PER_MM * (water_mm + _UNSEEN_PATH_MM))
    # The scan has the noise of the rays without metal already.
    spread = np.sqrt(np.maximum(1 / np.maximum(photons * passed, 4) - 1 / np.maximum(photons, 4), 0))
    measured = -np.log(passed) + spread * rng.standard_normal(metal.shape, np.float32)
    # What is proportional to the path would only change the metal's own value.
    return measured - metal * float((measured * metal).sum() / max((metal * metal).sum(), 1e-6))


def _ramp_filtered(sinograms: np.ndarray) -> np.ndarray:
    """Along axis 1, by Shepp and Logan's kernel."""
    length = 2 * _PIXELS
    response = fft.rfft(2 / (np.pi**2 * (1 - 4 * fft.fftfreq(length, 1 / length) ** 2))).real.astype(np.float32)
    return fft.irfft(fft.rfft(sinograms, length, axis=1) * response[:, None], axis=1)[:, :_PIXELS]


@cache
def _projector() -> tuple[sparse.csc_matrix, np.ndarray]:
    """Parallel rays by pixels for the circle in a square image, and a window that fades to the circle's edge."""
    middle = (_PIXELS - 1) / 2
    y, x = np.indices((_PIXELS, _PIXELS)).reshape(2, -1) - middle
    radius = np.hypot(x, y) / middle
    seen = radius < 1
    angles = (np.arange(_VIEWS) + 0.5) * np.pi / _VIEWS
    places = (np.outer(x[seen], np.cos(angles)) + np.outer(y[seen], np.sin(angles)) + middle).astype(np.float32)
    first = np.minimum(places.astype(np.int32), _PIXELS - 2)
    share = places - first.astype(np.float32)
    rays = first + np.arange(_VIEWS, dtype=np.int32) * _PIXELS
    weights, rows = np.stack([1 - share, share], axis=-1).ravel(), np.stack([rays, rays + 1], axis=-1).ravel()
    starts = np.concatenate([[0], np.cumsum(seen * 2 * _VIEWS)])
    matrix = sparse.csc_matrix((weights, rows, starts), (_VIEWS * _PIXELS, _PIXELS**2))
    return matrix, fading(radius, 0.7, 1.0).reshape(_PIXELS, _PIXELS).astype(np.float32)
