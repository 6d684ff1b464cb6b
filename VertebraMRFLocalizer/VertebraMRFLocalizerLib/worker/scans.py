"""A scan as the scene shows it. Undoing a non-linear transform is slow, so it is left to whoever needs the voxels."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume


@dataclass(frozen=True, eq=False)
class Warp:
    """A grid in the world, and where its voxels come from.

    `source_lps` is (slices, rows, columns, 3): every slice, with rows and columns spread evenly from first to last.
    """

    ijk_to_lps: np.ndarray
    size_ijk: np.ndarray
    source_lps: np.ndarray


@dataclass(frozen=True, eq=False)
class SceneScan:
    """Voxels as stored, and the non-linear transform that they are under, if any.

    A whole scan has a `key` that changes whenever the scan does, so a worker need not be sent it twice.
    """

    stored: Volume
    warp: Warp | None = None
    key: str = ""

    def in_world(self) -> Volume:
        from vertebra_mrf.files.images import read_volume

        source = read_volume(self.stored)
        if self.warp is None:
            return source
        source = Volume(np.ascontiguousarray(source.voxels_kji), source.ijk_to_lps)
        ni, nj, nk = map(int, self.warp.size_ijk)
        rows, columns = _spread(self.warp.source_lps.shape[1], nj), _spread(self.warp.source_lps.shape[2], ni)
        outside = float(source.voxels_kji[::3, ::3, ::3].min())
        voxels = np.empty((nk, nj, ni), source.voxels_kji.dtype)
        for k, knots in enumerate(self.warp.source_lps):
            values = sample(source, np.moveaxis(rows @ np.moveaxis(knots, 2, 0) @ columns.T, 0, 2), outside=outside)
            voxels[k] = values if voxels.dtype.kind == "f" else np.rint(values)
        return Volume(voxels, self.warp.ijk_to_lps)


def _spread(knots: int, size: int) -> np.ndarray:
    """(size, knots) weights of linear interpolation."""
    return np.maximum(0, 1 - np.abs(np.linspace(0, knots - 1, size)[:, None] - np.arange(knots)))
