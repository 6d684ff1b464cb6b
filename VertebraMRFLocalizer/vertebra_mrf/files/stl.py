"""Surfaces as binary STL."""

import numpy as np

from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.seals import SEAL_BYTES
from vertebra_mrf.geometry.frames import unit

_HEADER = (b" " * SEAL_BYTES + b" SPACE=LPS").ljust(80)  # Slicer looks for that word
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def encode_stl(vertices_lps: np.ndarray, triangles: np.ndarray) -> Output:
    """Triangles are anticlockwise seen from outside."""
    corners = vertices_lps[triangles]
    facets = np.zeros(len(triangles), _FACET)
    facets["corners"] = corners
    facets["normal"] = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    return Output(_HEADER + len(facets).to_bytes(4, "little") + facets.tobytes())
