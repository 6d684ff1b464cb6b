"""A small multilayer perceptron in plain numpy: the regressor behind pose, points and names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from vertebra_mrf.progress import Progress, silent

LossGradient = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a batch's outputs and its row numbers to the gradient of each row's loss by its outputs."""


@dataclass(frozen=True, eq=False)
class Network:
    """Dense layers with rectifiers between them. Weights are stored as short float16, for a small model file."""

    input_mean: np.ndarray
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    @cached_property
    def _weights32(self) -> list[np.ndarray]:
        return [weight.astype(np.float32) for weight in self.weights]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(n, outputs) from (n, inputs)."""
        return _forward(self._weights32, list(self.biases), inputs.astype(np.float32, copy=False) - self.input_mean)[-1]


@dataclass(frozen=True)
class NetworkSettings:
    """`components` is how many principal components of the input are learned from."""

    components: int = 320
    hidden: tuple[int, ...] = (256, 256)
    epochs: float = 8
    batch: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    input_noise: float = 0.0


def fit_network(
    inputs: np.ndarray,
    outputs: int,
    loss_gradient: LossGradient,
    settings: NetworkSettings,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Network:
    """Train on (n, d) inputs of any float type with AdamW.

    Training sees the inputs' leading principal components, partly whitened, which makes each step cheaper
    and far fewer steps necessary. The projection is then folded into the first layer.
    """
    mean, projection = _principal_projection(inputs, settings.components, rng)
    reduced = np.concatenate(
        [(inputs[at : at + 4096].astype(np.float32) - mean) @ projection for at in range(0, len(inputs), 4096)]
    )
    sizes = list(pairwise((projection.shape[1], *settings.hidden, outputs)))
    flat, weights, biases = _parameters(sizes)
    gradient, weight_gradients, bias_gradients = _parameters(sizes)
    for weight in weights:
        weight[...] = rng.normal(0, (0.1 if weight is weights[-1] else 1) / np.sqrt(len(weight)), weight.shape)
    momentum, energy = np.zeros_like(flat), np.zeros_like(flat)
    noise = rng.standard_normal((4096 + settings.batch, reduced.shape[1]), np.float32) * settings.input_noise

    batch = min(settings.batch, len(reduced))
    steps = max(1, int(settings.epochs * len(reduced) / batch))
    order = np.concatenate([rng.permutation(len(reduced)) for _ in range(int(settings.epochs) + 1)])
    for step in range(steps):
        if step % 200 == 0:
            progress(step / steps, "")
        rows = order[step * batch : (step + 1) * batch]
        values = reduced[rows]
        values += noise[rng.integers(4096) :][:batch]
        layers = _forward(weights, biases, values)
        back = (loss_gradient(layers[-1], rows) / batch).astype(np.float32)
        for n in reversed(range(len(weights))):
            np.matmul(layers[n].T, back, out=weight_gradients[n])
            back.sum(axis=0, out=bias_gradients[n])
            if n:
                back = back @ weights[n].T
                back *= layers[n] > 0
        rate = settings.learning_rate * min((step + 1) / 100, 1, 1.5 * (1 - step / steps))
        _adam_step(flat, gradient, momentum, energy, step, rate, settings.weight_decay)

    folded = [projection @ weights[0], *weights[1:]]
    return Network(mean, tuple(map(_shortened, folded)), tuple(b.copy() for b in biases))


def _shortened(weight: np.ndarray) -> np.ndarray:
    """float16 rounded to five bits of mantissa, which changes no result measurably and compresses well."""
    return ((weight.astype(np.float16).view(np.uint16) + 0x10) & 0xFFE0).view(np.float16)


def _forward(weights: list[np.ndarray], biases: list[np.ndarray], values: np.ndarray) -> list[np.ndarray]:
    layers = [values]
    for weight, bias in zip(weights, biases, strict=True):
        values = values @ weight
        values += bias
        if weight is not weights[-1]:
            np.maximum(values, np.zeros_like(bias), out=values)  # several times faster than with a plain 0
        layers.append(values)
    return layers


def _parameters(sizes: list[tuple[int, int]]) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Weights and biases as views of one array, so that the optimiser updates them all at once."""
    ends = np.cumsum([(rows + 1) * columns for rows, columns in sizes])
    flat = np.zeros(ends[-1], np.float32)
    blocks = [block.reshape(-1, size[1]) for block, size in zip(np.split(flat, ends[:-1]), sizes, strict=True)]
    return flat, [block[:-1] for block in blocks], [block[-1] for block in blocks]


def _adam_step(
    flat: np.ndarray,
    gradient: np.ndarray,
    momentum: np.ndarray,
    energy: np.ndarray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    """Uses `gradient` as scratch space. The moments are running sums; their scale is folded into the step."""
    gradient += 1e-12  # keeps the moments of dead units from becoming denormal, which is very slow
    momentum *= 0.9
    momentum += gradient
    gradient *= gradient
    energy *= 0.99
    energy += gradient
    np.sqrt(energy, out=gradient)
    gradient += 1e-7
    np.divide(momentum, gradient, out=gradient)
    gradient *= rate * (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
    flat *= 1 - rate * decay
    flat -= gradient


def _principal_projection(inputs: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    chosen = inputs[rng.choice(len(inputs), min(len(inputs), 12_000), replace=False)].astype(np.float32)
    mean = chosen.mean(axis=0)
    chosen -= mean
    covariance = chosen.T @ chosen / len(chosen)
    # Subspace iteration: a full decomposition of a wide patch's covariance would take longer than the training.
    basis = rng.standard_normal((len(covariance), min(count, len(covariance))), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(covariance @ basis)[0]
    variances, turn = np.linalg.eigh(basis.T @ covariance @ basis)
    spread = np.maximum(variances, 1e-6 * variances[-1] + 1e-12) ** 0.5
    gain = spread**-0.6
    return mean, (basis @ turn * (gain / np.sqrt(np.mean((gain * spread) ** 2)))).astype(np.float32)
