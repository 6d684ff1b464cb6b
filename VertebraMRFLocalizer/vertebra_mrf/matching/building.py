"""Building a sparse model from examples (section 4.2)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vertebra_mrf.descriptors.edge_gradient import EdgeGradient
from vertebra_mrf.descriptors.gvf import GvfEdge, GvfPatch
from vertebra_mrf.descriptors.kinds import EdgeDescriptor, PointDescriptor
from vertebra_mrf.descriptors.shape_index import ShapeIndexHistogram
from vertebra_mrf.descriptors.spin_image import SpinImage
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.differential import blurred, gradients_at
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.matching.examples import MatchExample, codes_of
from vertebra_mrf.matching.geometry import fit_edge, fit_gaussian
from vertebra_mrf.matching.graph import delaunay_edges
from vertebra_mrf.matching.reading import PLAIN, Reading
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.matching.sparse_model import Compatibility, ModelObject, SparseModel

_PRIOR_DEVIATION_MM = 4.0


def build_sparse_model(
    examples: Sequence[MatchExample], settings: MatchSettings, reading: Reading = PLAIN
) -> SparseModel:
    """Learn the descriptors, graph and edge geometry of whichever landmarks the examples have."""
    if not (examples := [example for example in examples if example.points_lps]):
        raise InputError("There are no landmarks to learn from; label at least one example.")
    point_descriptor, edge_descriptor = _descriptors_of(settings)
    codes = codes_of(examples)
    edges = delaunay_edges([e.points_lps for e in examples], codes, 2 if examples[0].volume.is_2d else 3)
    appearance, deviations = defaultdict(list), defaultdict(list)
    measures, along = defaultdict(list), defaultdict(list)
    for example in examples:
        points, expected = example.points_lps, example.expected_lps
        volume = blurred(example.volume, reading.gradient_sigma_mm)
        field = point_descriptor.field(blurred(example.volume, reading.descriptor_sigma_mm))
        stacked = np.array(list(points.values()), dtype=float)
        directions = dict(zip(points, unit(gradients_at(volume, stacked)), strict=True))
        for code, row in zip(points, point_descriptor.describe(field, stacked), strict=True):
            appearance[code].append(row)
            if expected:
                deviations[code].append(points[code] - expected[code])
        present = [(t, u) for t, u in edges if t in points and u in points]
        for t, u in present:
            offset = expected[u] - expected[t] if expected else np.zeros(3)
            measures[t, u].append(((points[t], points[u]), (directions[t], directions[u]), offset))
        if edge_descriptor and present:
            starts, ends = np.array([(points[t], points[u]) for t, u in present]).swapaxes(0, 1)
            rows = edge_descriptor.describe(edge_descriptor.field(volume), starts, ends)
            for edge, row in zip(present, rows, strict=True):
                along[edge].append(row)

    def object_of(code: str) -> ModelObject:
        deviation = fit_gaussian(np.array(deviations[code]), _PRIOR_DEVIATION_MM) if deviations[code] else None
        return ModelObject(np.mean(appearance[code], axis=0), deviation)

    def compatibility_of(edge: tuple[str, str]) -> Compatibility:
        ends, directions, offsets = (np.array(column, float) for column in zip(*measures[edge], strict=True))
        geometry = fit_edge(ends, directions, offsets)
        return Compatibility(edge, geometry, np.mean(along[edge], axis=0) if along[edge] else None)

    objects = {code: object_of(code) for code in codes}
    return SparseModel(
        objects, tuple(map(compatibility_of, edges)), point_descriptor, edge_descriptor, settings, reading
    )


def _descriptors_of(settings: MatchSettings) -> tuple[PointDescriptor, EdgeDescriptor | None]:
    if settings.descriptor == "gvf-patch":
        along = GvfEdge(mu=settings.gvf_mu) if settings.edge_descriptor else None
        return GvfPatch(settings.gvf_mu, settings.patch_frame), along
    radii = settings.min_radius_mm, settings.max_radius_mm
    choices: dict[str, PointDescriptor] = {
        "shape-index": ShapeIndexHistogram(*radii),
        "shape-index-rings": ShapeIndexHistogram(*radii, rings=4, bins=25),
        "spin-image": SpinImage(*radii),
    }
    return choices[settings.descriptor], EdgeGradient() if settings.edge_descriptor else None
