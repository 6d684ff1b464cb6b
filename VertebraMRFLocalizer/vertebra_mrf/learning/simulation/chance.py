"""Random choices and random fields."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy import ndimage

from vertebra_mrf.learning.simulation.grids import enlarged

T = TypeVar("T")

_PIXEL_CORRELATION = (0.0, 0.65, 0.65)  # voxels; reconstruction blurs within a slice only


def one_of(items: Sequence[T], rng: np.random.Generator, weights: Sequence[float] | None = None) -> T:
    return items[rng.choice(len(items), p=None if weights is None else np.divide(weights, sum(weights)))]


def by_weight(weights: Mapping[T, float], rng: np.random.Generator) -> T:
    return one_of(list(weights), rng, list(weights.values()))


def either_side(rng: np.random.Generator) -> int:
    """1 for the left, or -1."""
    return one_of((1, -1), rng)


def some_sides(rng: np.random.Generator, chance_of_both: float) -> tuple[int, ...]:
    return (1, -1) if rng.random() < chance_of_both else (either_side(rng),)


def grain(shape_kji: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Fine noise with a standard deviation of 1."""
    field = ndimage.gaussian_filter(rng.standard_normal(shape_kji, np.float32), _PIXEL_CORRELATION, truncate=2)
    return field / max(float(field.std()), 1e-6)


def clouds(
    shape_kji: tuple[int, ...], steps_kji_mm: np.ndarray, size_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """A smooth field with a standard deviation of about 1 and patches of about `size_mm`."""
    nodes = np.ceil(np.multiply(shape_kji, steps_kji_mm) / size_mm * 2).astype(int) + 1
    field = ndimage.gaussian_filter(rng.standard_normal(nodes, np.float32), 0.8, mode="wrap", truncate=2)
    return enlarged(field / max(float(field.std()), 1e-6), shape_kji)
