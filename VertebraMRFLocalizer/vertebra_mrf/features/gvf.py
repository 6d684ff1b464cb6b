"""Gradient vector flow of the grey values (Donner et al., eq. 1), in 2D and 3D.

Its Euler equations, `mu * laplacian(v) = |g|^2 (v - g)`, are linear. Xu and Prince solve them by diffusion, whose steps
grow with the square of the image's size. Conjugate gradients with a multigrid preconditioner need few at any size.
"""

import numpy as np

from vertebra_mrf.threads import thread_map

_DAMPING = 0.85  # of the Jacobi steps
_MOST_STEPS = 200  # far more than float32 can use


def gradient_vector_flow(gradient: np.ndarray, mu: float, *, tolerance: float = 1e-3) -> np.ndarray:
    """Diffuse a gradient into its gradient vector flow.

    The float32 flow of a (components, ...) gradient on an isotropic grid, with `mu` in squared voxels.

    No flow crosses the border. It stops when the estimated error is `tolerance` of the flow, in the energy's own norm.
    """
    gradient = gradient.astype(np.float32, copy=False)
    weight = (gradient * gradient).sum(axis=0)
    if not weight.any():
        return np.zeros_like(gradient)
    level = _Level(weight, np.full(weight.ndim, mu))
    return np.array(thread_map(lambda component: _solve(level, weight * component, tolerance), gradient))


class _Level:
    """The operator `weight - mu * laplacian` on one grid, and on the grids of half the size below it."""

    def __init__(self, weight: np.ndarray, couplings: np.ndarray) -> None:
        self.weight = weight
        self.couplings = {axis: float(couplings[axis]) for axis, size in enumerate(weight.shape) if size > 1}
        diagonal = weight + 2 * sum(self.couplings.values())
        self.relaxation = (_DAMPING if self.couplings else 1) / diagonal
        # A coarse voxel sums 2 per axis, and lies twice as far from its neighbours.
        self.coarser = (
            _Level(self._summed(weight), couplings * 2 ** len(self.couplings) / 4) if self.couplings else None
        )

    def apply(self, values: np.ndarray) -> np.ndarray:
        result = self.weight * values
        for axis, coupling in self.couplings.items():
            lines, target = values.swapaxes(0, axis), result.swapaxes(0, axis)
            flux = lines[1:] - lines[:-1]
            flux *= coupling
            target[1:] += flux
            target[:-1] -= flux
        return result

    def cycle(self, residual: np.ndarray) -> np.ndarray:
        """An approximate inverse: smooth, correct on the coarser grids, smooth again."""
        values = self.relaxation * residual
        if self.coarser is not None:
            correction = self.coarser.cycle(self._summed(residual - self.apply(values)))
            for axis in reversed(self.couplings):
                correction = correction.repeat(2, axis)
            values += correction[tuple(map(slice, values.shape))]
            values += self.relaxation * (residual - self.apply(values))
        return values

    def _summed(self, values: np.ndarray) -> np.ndarray:
        for axis in self.couplings:
            lines = values.swapaxes(0, axis)
            pairs = lines[::2].copy(order="K")
            pairs[: len(lines) // 2] += lines[1::2]
            values = pairs.swapaxes(0, axis)
        return values


def _solve(level: _Level, residual: np.ndarray, tolerance: float) -> np.ndarray:
    # scipy's `cg` stops on the plain residual: on a CT, that moves the flow by 0.2 to 1 times a typical edge.
    values, direction = np.zeros_like(residual), level.cycle(residual)
    energy = first_energy = float(np.vdot(residual, direction))
    for _ in range(_MOST_STEPS):
        if energy <= tolerance**2 * first_energy:
            break
        change = level.apply(direction)
        step = energy / float(np.vdot(direction, change))
        values += step * direction
        residual -= step * change
        smoothed = level.cycle(residual)
        energy, last_energy = float(np.vdot(residual, smoothed)), energy
        direction *= energy / last_energy
        direction += smoothed
    return values
