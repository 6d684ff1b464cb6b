"""The sparse MRF appearance model (section 4.2) and its matching (4.3), for any landmarks and any candidates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import MatchStages
from vertebra_mrf.descriptors.dissimilarity import dissimilarity
from vertebra_mrf.descriptors.kinds import EdgeDescriptor, PointDescriptor
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.differential import blurred, gradients_at
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching import qualities
from vertebra_mrf.matching.examples import Candidates, Points
from vertebra_mrf.matching.geometry import EdgeGeometry, Gaussian, edge_angles, edge_lengths
from vertebra_mrf.matching.reading import PLAIN, Reading
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.mrf.problem import Problem, Solution
from vertebra_mrf.mrf.solvers import solve

_TERMS = ("length", "angles", "descriptor")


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

    def expected_offset(self, start: str, end: str) -> np.ndarray:
        return self.expected_lps[end] - self.expected_lps[start] if self.expected_lps else np.zeros(3)


@dataclass(frozen=True, eq=False)
class _Pairs:
    """For every pair of an edge's candidates: the terms in use before norm(), and the length's error in sigmas."""

    misfits: dict[str, np.ndarray]
    length_sigmas: np.ndarray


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
    reading: Reading = PLAIN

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
        settings, edges = self.settings, self._edges_in(target)
        sizes = {code: len(found.points_lps) for code, found in target.candidates.items()}
        offered = [edge for edge in edges if all(sizes[code] for code in edge.codes)]
        pair_costs = dict(zip(offered, self._pair_costs(target, offered), strict=True)) if offered else {}

        def table_of(edge: Compatibility) -> np.ndarray:
            costs = np.full([sizes[code] + 1 for code in edge.codes], settings.missing_cost, np.float32)
            costs[:-1, :-1] = pair_costs.get(edge, 0)
            return -settings.pairwise_weight * costs

        node = list(sizes).index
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

    def _pair_costs(self, target: Target, edges: list[Compatibility]) -> list[np.ndarray]:
        """For each edge, the cost of every pair of candidates. That of a pruned pair is infinite."""
        *shares, offset_share = self._shares()
        costs = {e: np.zeros([len(target.candidates[code].points_lps) for code in e.codes], np.float32) for e in edges}
        # norm() makes the only value of a table 0, and most of the default preset's tables have only one.
        if rivalled := [edge for edge in edges if costs[edge].size > 1 or self.reading.one_median]:
            self._add_normalised([costs[edge] for edge in rivalled], target, rivalled, shares)
        for edge in edges if offset_share else ():
            starts, ends = (target.candidates[code].points_lps for code in edge.codes)
            scores = edge.geometry.offset.squared_scores(ends - target.expected_offset(*edge.codes), starts)
            costs[edge] += offset_share * qualities.deviation_costs(scores)
        return list(costs.values())

    def _add_normalised(
        self, costs: list[np.ndarray], target: Target, edges: list[Compatibility], shares: list[float]
    ) -> None:
        """Add the terms of eqs. 4.2 and 4.4 to each edge's table, and prune it."""
        measured, worse = self._measured(target, edges), [np.zeros(table.shape, bool) for table in costs]
        for term, share in zip(_TERMS, shares, strict=True):
            if term not in measured[0].misfits:
                continue
            misfits = [pairs.misfits[term] for pairs in measured]
            for table, normalised in zip(costs, self._by_median(qualities.median_normalised, misfits), strict=True):
                table += share * normalised
            if self.settings.prune:
                # Most lengths can be so wrong that their misfits all round to 1, so the errors themselves are ranked.
                ranked = [pairs.length_sigmas for pairs in measured] if term == "length" else misfits
                worse = list(map(np.logical_or, worse, self._by_median(qualities.worse_than_median, ranked)))
        for edge, pairs, table, pruned in zip(edges, measured, costs, worse, strict=True):
            if self.settings.prune and not target.pinned.issuperset(edge.codes):
                table[pruned & (pairs.length_sigmas >= self.reading.spared_sigmas)] = np.inf

    def _measured(self, target: Target, edges: list[Compatibility]) -> list[_Pairs]:
        volume = blurred(target.volume, self.reading.gradient_sigma_mm)
        points = {code: found.points_lps for code, found in target.candidates.items()}
        directions = _by_code(unit(gradients_at(volume, np.vstack(list(points.values())))), points)
        length_share, angle_share, edge_share, _ = self._shares()
        field = self.edge_descriptor.field(volume) if self.edge_descriptor and edge_share else None

        def pairs_of(edge: Compatibility) -> _Pairs:
            (t, u), geometry, misfits = edge.codes, edge.geometry, {}
            lengths = edge_lengths(points[t], points[u])
            stretch_mm = lengths - float(np.linalg.norm(target.expected_offset(t, u)))
            if length_share:
                misfits["length"] = qualities.length_misfits(stretch_mm, geometry.length_mm)
            if angle_share:
                angles = edge_angles(points[t], points[u], (directions[t], directions[u]), lengths)
                misfits["angles"] = qualities.angle_misfits(angles, (geometry.start_angle, geometry.end_angle))
            if field is not None and self.edge_descriptor and edge.descriptor is not None:
                misfits["descriptor"] = self.edge_descriptor.distances(field, points[t], points[u], edge.descriptor)
            return _Pairs(misfits, np.abs(stretch_mm - geometry.length_mm[0]) / geometry.length_mm[1])

        return list(map(pairs_of, edges))

    def _by_median(self, function: Callable[[np.ndarray], np.ndarray], tables: list[np.ndarray]) -> list[np.ndarray]:
        """`function` of each edge's table on its own, or of all together."""
        if not self.reading.one_median:
            return list(map(function, tables))
        together = function(np.concatenate([table.ravel() for table in tables]))
        pieces = np.split(together, np.cumsum([table.size for table in tables])[:-1])
        return [piece.reshape(table.shape) for piece, table in zip(pieces, tables, strict=True)]

    def _descriptors(self, target: Target) -> dict[str, np.ndarray]:
        points = {code: found.points_lps for code, found in target.candidates.items() if len(found.points_lps) > 1}
        if not points:
            return {}
        # Landmarks often share their candidates.
        distinct, places = np.unique(np.vstack(list(points.values())), axis=0, return_inverse=True)
        field = self.point_descriptor.field(blurred(target.volume, self.reading.descriptor_sigma_mm))
        described = self.point_descriptor.describe(field, distinct)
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
