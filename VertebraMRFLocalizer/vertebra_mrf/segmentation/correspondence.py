"""Dense correspondence: one symmetric template mesh, drawn onto every specimen of a region."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.geometry.frames import axes_from
from vertebra_mrf.geometry.mesh import isosurface
from vertebra_mrf.geometry.pose import similarity
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.topology import Topology
from vertebra_mrf.geometry.volume import Volume, apply_affine, from_matvec
from vertebra_mrf.segmentation.registration import Registration
from vertebra_mrf.segmentation.specimens import Specimen


@dataclass(frozen=True, eq=False)
class Template:
    """A mesh in the vertebra's own frame. Vertex `mirror[n]` is the counterpart of vertex `n` on the other side."""

    level: str
    vertices: np.ndarray
    topology: Topology
    mirror: np.ndarray

    def mirrored(self, vertices: np.ndarray) -> np.ndarray:
        return vertices[..., self.mirror, :] * (-1, 1, 1)


def make_template(specimens: Sequence[Specimen], level: str, vertex_count: int) -> Template:
    """Build a template from the most symmetric whole specimen near `level`: its left half, and that reflected."""
    ranked = sorted(specimens, key=lambda s: abs(usual_index(s.level) - usual_index(level)) + 200 * s.cut_share)[:6]
    specimen, (_, frame) = min(((s, _symmetry(s)) for s in ranked), key=lambda pair: pair[1][0])
    reach = np.abs(apply_affine(np.linalg.inv(frame), specimen.points_lps)).max(axis=0) + 4
    blurred = Volume(ndimage.gaussian_filter(specimen.mask.voxels_kji, 0.7), specimen.mask.ijk_to_lps)
    step_mm = 2.0
    for _ in range(2):  # the first mesh tells which step gives the wanted count
        half = np.ceil(reach / step_mm)
        grid = Volume(np.empty((2 * half[::-1]).astype(int)), from_matvec(np.eye(3) * step_mm, (0.5 - half) * step_mm))
        points = grid.to_lps(np.indices(grid.voxels_kji.shape)[::-1].transpose(1, 2, 3, 0))
        points[..., 0] = np.abs(points[..., 0])
        values = np.pad(sample(blurred, apply_affine(frame, points), outside=0)[1:-1, 1:-1, 1:-1], 1)
        parts = ndimage.label(values > 0.35)[0]
        values[(parts > 0) & (parts != np.bincount(parts[parts > 0]).argmax())] = 0
        vertices, triangles = isosurface(Volume(values, grid.ijk_to_lps), 0.35)
        step_mm *= np.sqrt(len(vertices) / vertex_count)
    mirror = KDTree(vertices).query(vertices * (-1, 1, 1))[1]
    topology = Topology(triangles)
    return Template(specimen.level, topology.smoothed(vertices, 2), topology, mirror)


def correspond(template: Template, specimens: Sequence[Specimen]) -> np.ndarray:
    """Register the template to each specimen, giving (specimens, vertices, 3) positions in LPS.

    Levels are taken outwards from the template's, each starting from the mean of the nearest level done, so that
    no single deformation is large.
    """
    indices = np.array([usual_index(specimen.level) for specimen in specimens])
    home = usual_index(template.level)
    surfaces = np.empty((len(specimens), *template.vertices.shape))
    means = {home: template.vertices}
    for index in sorted(set(indices), key=lambda index: abs(index - home)):
        start = means[min(means, key=lambda done: abs(done - index))]
        aligned = [start]
        for n in np.flatnonzero(indices == index).tolist():
            mean = np.mean(aligned[1:] if len(aligned) > 2 else aligned, axis=0)
            registration = Registration(template.topology, specimens[n])
            surfaces[n] = registration.drawn(
                registration.aligned((mean + template.mirrored(mean)) / 2, specimens[n].axes)
            )
            aligned.append(apply_affine(similarity(surfaces[n], start), surfaces[n]))
        means[index] = np.mean(aligned[1:], axis=0)
    return surfaces


def _symmetry(specimen: Specimen) -> tuple[float, np.ndarray]:
    """The mean distance in mm between a specimen and its reflection, and the 4 x 4 frame on its mirror plane."""
    points, tree = specimen.points_lps[:600], KDTree(specimen.points_lps)
    centre, left = specimen.points_lps.mean(axis=0), specimen.axes[:, 0]
    for _ in range(15):
        distances, nearest = tree.query(points - 2 * np.outer((points - centre) @ left, left))
        partners = specimen.points_lps[nearest]
        centre = (points + partners).mean(axis=0) / 2
        scatter = (points - centre).T @ (partners - centre)
        normal = np.linalg.eigh(scatter + scatter.T)[1][:, 0]
        left = normal * np.sign(normal @ left)
    return float(distances.mean()), from_matvec(axes_from(left, specimen.axes[:, 2]), centre)
