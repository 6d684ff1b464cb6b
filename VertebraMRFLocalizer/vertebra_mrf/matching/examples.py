"""What a sparse model learns from, and the candidates that it chooses among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.volume import Volume

Points = Mapping[str, np.ndarray]
"""Positions by code, in the millimetres of the volume that they belong to."""


@dataclass(frozen=True, eq=False)
class MatchExample:
    """One structure in an isotropic volume. Some of its points may be absent.

    `expected_lps` is where an earlier stage expects each point; all examples have it or none does.
    """

    volume: Volume
    points_lps: Points
    expected_lps: Points | None = None


@dataclass(frozen=True, eq=False)
class Candidates:
    """(n, 3) possible positions of one landmark, with the detector's (n,) posteriors if it has any."""

    points_lps: np.ndarray
    posteriors: np.ndarray | None = None


def codes_of(examples: Sequence[MatchExample]) -> tuple[str, ...]:
    """Every code that occurs, in order of first appearance."""
    return tuple(dict.fromkeys(code for example in examples for code in example.points_lps))
