"""The sparse MRF appearance model (section 4.2) and its matching (4.3), for any landmarks and any candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import MatchStages
from vertebra_mrf.descriptors.dissimilarity import dissimilarity
from vertebra_mrf.descriptors.kinds import EdgeDescriptor, PointDescriptor
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.differential import gradients_at
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching import qualities
from vertebra_mrf.matching.examples import Candidates, Points
from vertebra_mrf.matching.geometry import EdgeGeometry, Gaussian, edge_angles, edge_lengths
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.mrf.problem import Problem, Solution
from vertebra_mrf.mrf.solvers import solve


@dataclass(frozen=True, eq=False)
class ModelObject:
    """A landmark's mean descriptor, and how far it lies from where it is expected."""

    descriptor: np.ndarray
    deviation: Gaussian | None


@dataclass(frozen=True, eq=False)
class Compatibility:
    """An edge of the graph, from the first code to the second."""

    codes: tuple[str, str]
    geometry: EdgeGeometry
    descriptor: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Target:
    """A volume with the candidates of the landmarks to be found. A `pinned` one has just its pin."""

    volume: Volume
    candidates: Mapping[str, Candidates]
    expected_lps: Points | None = None
    pinned: frozenset[str] = frozenset()

    def with_pins(self, pins_lps: Points) -> "Target":
        pins = {code: Candidates(np.array([point], dtype=float)) for code, point in pins_lps.items()}
        return replace(self, candidates={**self.candidates, **pins}, pinned=self.pinned | set(pins))


@dataclass(frozen=True, eq=False)
class Match:
    """The chosen points, without the missing ones, and the detector's posterior for each (1 if it gave none)."""

    points_lps: dict[str, np.ndarray]
    posteriors: dict[str, float]
    stages: MatchStages


@dataclass(frozen=True, eq=False)
class SparseModel:
    """Its problems have a node for each code of the target, in order. A node's last label means "missing"."""

    objects: dict[str, ModelObject]
    compatibilities: tuple[Compatibility, ...]
    point_descriptor: PointDescriptor
    edge_descriptor: EdgeDescriptor | None
    settings: MatchSettings

    def match(self, target: Target) -> Match:
        solution = solve(self.problem(target), self.settings.solver, tolerance=self.settings.tolerance)
        return self.match_of(target, solution)

    def problem(self, target: Target) -> Problem:
        for code in target.candidates:
            if code not in self.objects:
                raise InputError(f"The model has no landmark '{code}'; it knows {', '.join(self.objects)}.")
        return Problem(self.label_qualities(target), *self.edge_qualities(target))

    def label_qualities(self, target: Target) -> tuple[np.ndarray, ...]:
        """Eq. 4.1, and the terms that the default preset adds."""
        settings = self.settings
        descriptors = self._descriptors(target) if settings.descriptor_weight else {}
        weights = settings.descriptor_weight + settings.posterior_weight + settings.expected_weight
        tables = []
        for code, found in target.candidates.items():
            known, costs = self.objects[code], np.zeros(len(found.points_lps))
            if code in descriptors:
                differences = dissimilarity(settings.dissimilarity, descriptors[code], known.descriptor)
                costs += settings.descriptor_weight * qualities.median_normalised(differences)
            if found.posteriors is not None:
                costs += settings.posterior_weight * qualities.posterior_costs(found.posteriors)
            if known.deviation is not None and code in (expected := target.expected_lps or {}):
                scores = known.deviation.squared_scores(found.points_lps, expected[code][None])[0]
                costs += settings.expected_weight * qualities.deviation_costs(scores)
            missing = np.inf if code in target.pinned else settings.missing_cost * (weights or 1)
            tables.append(-np.append(costs, missing))
        return tuple(tables)

    def edge_qualities(self, target: Target) -> tuple[tuple[tuple[int, int], ...], tuple[np.ndarray, ...]]:
        """The edges by node number, and their tables of eq. 4.2 or 4.4."""
        settings, volume = self.settings, target.volume
        points = {code: found.points_lps for code, found in target.candidates.items()}
        directions = _by_code(unit(gradients_at(volume, np.vstack(list(points.values())))), points)
        length_share, angle_share, edge_share, offset_share = self._shares()
        field = self.edge_descriptor.field(volume) if self.edge_descriptor and edge_share else None

        def costs_of(edge: Compatibility) -> np.ndarray:
            (t, u), geometry = edge.codes, edge.geometry
            expected = target.expected_lps[u] - target.expected_lps[t] if target.expected_lps else np.zeros(3)
            lengths = edge_lengths(points[t], points[u])
            prune = settings.prune and not target.pinned.issuperset(edge.codes)
            costs = np.zeros_like(lengths)
            if length_share:
                stretch_mm = lengths - float(np.linalg.norm(expected))
                costs += length_share * qualities.length_costs(stretch_mm, geometry.length_mm, prune=prune)
            if angle_share:
                angles = edge_angles(points[t], points[u], (directions[t], directions[u]), lengths)
                gaussians = geometry.start_angle, geometry.end_angle
                costs += angle_share * qualities.angle_costs(angles, gaussians, prune=prune)
            if field is not None and self.edge_descriptor and edge.descriptor is not None:
                distances = self.edge_descriptor.distances(field, points[t], points[u], edge.descriptor)
                costs += edge_share * qualities.median_normalised(distances, prune=prune)
            if offset_share:
                scores = geometry.offset.squared_scores(points[u] - expected, points[t])
                costs += offset_share * qualities.deviation_costs(scores)
            return costs

        def table_of(edge: Compatibility) -> np.ndarray:
            costs = np.full([len(points[code]) + 1 for code in edge.codes], settings.missing_cost, np.float32)
            if min(costs.shape) > 1:
                costs[:-1, :-1] = costs_of(edge)
            return -settings.pairwise_weight * costs

        node, edges = list(points).index, self._edges_in(target)
        return tuple((node(e.codes[0]), node(e.codes[1])) for e in edges), tuple(map(table_of, edges))

    def match_of(self, target: Target, solution: Solution) -> Match:
        """The points of a solution. Where the solver left several labels alive, their mean, as in section 5.3."""
        points, posteriors = {}, {}
        for node, (code, found) in enumerate(target.candidates.items()):
            alive = (solution.labels[node],) if solution.decided else solution.survivors[node]
            if labels := [label for label in alive if label < len(found.points_lps)]:
                points[code] = found.points_lps[labels].mean(axis=0)
                posteriors[code] = 1.0 if found.posteriors is None else float(found.posteriors[labels].mean())
        offered = {code: found.points_lps for code, found in target.candidates.items()}
        edges = tuple(edge.codes for edge in self._edges_in(target))
        stages = MatchStages(offered, points, edges, solution.quality, solution.bound, solution.decided)
        return Match(points, posteriors, stages)

    def _descriptors(self, target: Target) -> dict[str, np.ndarray]:
        points = {code: found.points_lps for code, found in target.candidates.items() if len(found.points_lps) > 1}
        if not points:
            return {}
        # Landmarks often share their candidates.
        distinct, places = np.unique(np.vstack(list(points.values())), axis=0, return_inverse=True)
        described = self.point_descriptor.describe(self.point_descriptor.field(target.volume), distinct)
        return _by_code(described[places.reshape(-1)], points)

    def _shares(self) -> list[float]:
        """Of the length, angle, edge descriptor and offset terms."""
        s = self.settings
        weights = [s.length_weight, s.angle_weight, s.edge_weight * s.edge_descriptor, s.offset_weight]
        return [weight / (sum(weights) or 1) for weight in weights]

    def _edges_in(self, target: Target) -> list[Compatibility]:
        if not (self.settings.pairwise_weight and any(self._shares())):
            return []
        usable = set(target.candidates).intersection(target.expected_lps or target.candidates)
        return [edge for edge in self.compatibilities if usable.issuperset(edge.codes)]


def _by_code(rows: np.ndarray, points: Points) -> dict[str, np.ndarray]:
    """`rows` split up again as the points were before they were stacked."""
    return dict(zip(points, np.split(rows, np.cumsum([len(p) for p in points.values()])[:-1]), strict=True))
