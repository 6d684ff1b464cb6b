"""The features that a detector can choose from (section 3.3.1), computed only where they are asked for."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.features.differential import derivatives_at, principal_curvatures
from vertebra_mrf.features.haar import haar_values, integral_volume
from vertebra_mrf.geometry.volume import Volume

DIFFERENTIAL_FEATURES = ("gradient i", "gradient j", "gradient k", "gradient magnitude", "curvature 1", "curvature 2")


@dataclass(frozen=True, eq=False)
class FeatureBank:
    """Features by number: first `DIFFERENTIAL_FEATURES`, then the Haar-like ones. All follow the grid's own axes."""

    haar: np.ndarray
    reach_voxels: int
    window_hu: tuple[float, float]

    def __len__(self) -> int:
        return len(DIFFERENTIAL_FEATURES) + len(self.haar)


class FeatureReader:
    """A bank's features at some voxels of a volume, given as flat indices. Border voxels are repeated outwards."""

    def __init__(self, bank: FeatureBank, volume: Volume, voxels: np.ndarray) -> None:
        shape = volume.voxels_kji.shape
        kji = np.array(np.unravel_index(voxels, shape))
        low, high = kji.min(axis=1) - bank.reach_voxels - 1, kji.max(axis=1) + bank.reach_voxels + 1
        first, last = np.maximum(low, 0), np.minimum(high, shape)
        block = volume.voxels_kji[tuple(map(slice, first, last))].clip(*bank.window_hu).astype(np.int16)
        if (first > low).any() or (last < high).any():
            block = np.pad(block, np.transpose([first - low, high - last]), mode="edge")
        self._haar = bank.haar
        self._block = Volume(np.ascontiguousarray(block), np.eye(4))
        self._integral = integral_volume(self._block.voxels_kji)
        self._index = np.array([block.shape[1] * block.shape[2], block.shape[2], 1]) @ (kji - low[:, None])
        self._known = np.zeros(len(voxels), bool)
        self._derived = np.empty((len(DIFFERENTIAL_FEATURES), len(voxels)), np.float32)

    def read(self, features: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Compute some features at some of the voxels.

        (f, n) values of features, in rising order of their numbers, at the voxels in the places `among`.
        """
        split = np.searchsorted(features, len(DIFFERENTIAL_FEATURES))
        values = haar_values(
            self._integral, self._index[among], self._haar[features[split:] - len(DIFFERENTIAL_FEATURES)]
        )
        return np.concatenate([self._differential(among)[features[:split]], values]) if split else values

    def _differential(self, among: np.ndarray) -> np.ndarray:
        if len(new := among[~self._known[among]]):
            gradient, hessian = derivatives_at(self._block, self._index[new])
            # Curvature is unbounded where the gradient is weak, and would leave most bins of a histogram empty.
            curvatures = np.arctan(principal_curvatures(gradient, hessian))
            self._derived[:, new] = np.vstack([gradient.T, np.linalg.norm(gradient, axis=1), curvatures])
            self._known[new] = True
        return self._derived.take(among, axis=1)
