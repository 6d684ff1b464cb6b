"""Distances between descriptors (thesis 3.5), from many candidates to one reference."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from vertebra_mrf.errors import InputError

Dissimilarity = Literal["euclidean", "chi-square", "earth-movers", "diffusion"]

_DIFFUSION_SIGMA_BINS = 0.5  # Ling and Okada's choice
_FLOW_BATCH_BINS = 500  # larger programs take longer per histogram; smaller ones mostly pay for setting up


def dissimilarity(name: Dissimilarity, descriptors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Compare descriptors with a reference.

    (n,) distances of (n, rings, bins) descriptors from a (rings, bins) one. All but Euclidean need histograms.
    """
    if name not in _MEASURES:
        raise InputError(f"There is no dissimilarity {name!r}; choose one of {', '.join(_MEASURES)}.")
    if name != "euclidean" and min(descriptors.min(initial=0), reference.min()) < 0:
        raise InputError(f"The {name} distance compares histograms; use euclidean with this descriptor.")
    return _MEASURES[name](descriptors, reference) if len(descriptors) else np.zeros(0)


def _euclidean(descriptors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Eq. 3.20."""
    difference = descriptors - reference
    return np.sqrt(np.einsum("nrb,nrb->n", difference, difference))


def _chi_square(histograms: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Eq. 3.21. A bin that is empty in both adds nothing."""
    total = histograms + reference
    return ((histograms - reference) ** 2 / np.where(total > 0, total, 1)).sum(axis=(1, 2)) / 2


def _earth_movers(histograms: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Eq. 3.22, exactly, between histograms scaled to a mass of 1. A step to the next bin or ring costs 1."""
    excess = _unit_mass(histograms) - _unit_mass(reference)
    if 1 in reference.shape:
        return np.abs(excess.reshape(len(excess), -1).cumsum(axis=1)).sum(axis=1)
    batch = max(1, _FLOW_BATCH_BINS // reference.size)
    return np.concatenate([_cheapest_flows(excess[start : start + batch]) for start in range(0, len(excess), batch)])


def _unit_mass(histograms: np.ndarray) -> np.ndarray:
    filled = histograms.astype(float) + ~histograms.any(axis=(-2, -1), keepdims=True)  # an empty one counts as flat
    return filled / filled.sum(axis=(-2, -1), keepdims=True)


def _cheapest_flows(excess: np.ndarray) -> np.ndarray:
    """By duality, the most that heights which differ by at most 1 between neighbouring bins gain from the excess."""
    from scipy import optimize, sparse

    bins = np.arange(excess.size).reshape(excess.shape)
    first = np.concatenate([bins[:, :-1].ravel(), bins[:, :, :-1].ravel()])
    second = np.concatenate([bins[:, 1:].ravel(), bins[:, :, 1:].ravel()])
    heights = sparse.identity(excess.size, format="csr")
    reach = np.broadcast_to(np.indices(excess.shape[1:]).sum(axis=0), excess.shape).ravel()  # the first bin is at 0
    result = optimize.milp(
        -excess.ravel() * excess[0].size,  # so that the costs are well above the solver's tolerance
        constraints=optimize.LinearConstraint(heights[first] - heights[second], -1, 1),
        bounds=optimize.Bounds(-reach, reach),
        options={"presolve": False},
    )
    return (result.x.reshape(excess.shape) * excess).sum(axis=(1, 2))


def _diffusion(histograms: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Eq. 3.23 as a sum of L1 norms over a Gaussian pyramid of the difference."""
    layer = histograms - reference
    total = np.abs(layer).sum(axis=(1, 2))
    while max(layer.shape[1:]) > 1:
        layer = _pyramid_step(layer.shape[1]) @ layer @ _pyramid_step(layer.shape[2]).T
        total = total + np.abs(layer).sum(axis=(1, 2))
    return total


def _pyramid_step(bins: int) -> np.ndarray:
    """The matrix that smooths an axis and keeps every other bin."""
    weights = np.exp(-0.5 * ((np.arange(0, bins, 2)[:, None] - np.arange(bins)) / _DIFFUSION_SIGMA_BINS) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


_MEASURES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "euclidean": _euclidean,
    "chi-square": _chi_square,
    "earth-movers": _earth_movers,
    "diffusion": _diffusion,
}
