"""Points, lines and surfaces as VTK data."""

from typing import Any

import numpy as np
import vtk
from vtk.util import numpy_support

from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import apply_affine
from VertebraMRFLocalizerLib.scene.nodes import vtkPointsOf


def meshOf(points_ras: np.ndarray, cells: np.ndarray) -> Any:
    """`cells` is (m, 1), (m, 2) or (m, 3) indices: vertices, lines or triangles."""
    array = vtk.vtkCellArray()
    array.SetData(cells.shape[1], numpy_support.numpy_to_vtk(cells.ravel(), deep=True, array_type=vtk.VTK_ID_TYPE))
    mesh = vtk.vtkPolyData()
    mesh.SetPoints(vtkPointsOf(points_ras))
    (mesh.SetVerts, mesh.SetLines, mesh.SetPolys)[cells.shape[1] - 1](array)
    return mesh


def surfaceOf(points_ras: np.ndarray, triangles: np.ndarray) -> Any:
    """A mesh with normals, which shades smoothly."""
    normals = vtk.vtkPolyDataNormals()
    normals.SetInputData(meshOf(points_ras, triangles))
    normals.SplittingOff()
    normals.Update()
    return normals.GetOutput()


def clippedToGrid(surface: Any, ijkToRAS: np.ndarray, size_ijk: np.ndarray) -> Any:
    """A closed surface without what lies beyond the scan, where it is only the model's guess."""
    rasToIJK, planes = np.linalg.inv(ijkToRAS), vtk.vtkPlaneCollection()
    points_ijk = apply_affine(rasToIJK, numpy_support.vtk_to_numpy(surface.GetPoints().GetData()))
    for axis, size in enumerate(size_ijk):
        for face, inward in ((-0.5, 1), (size - 0.5, -1)):
            if (inward * (points_ijk[:, axis] - face) < 0).any():
                plane = vtk.vtkPlane()
                plane.SetOrigin(*apply_affine(ijkToRAS, np.eye(3)[axis] * face))
                plane.SetNormal(*(inward * unit(rasToIJK[axis, :3])))
                planes.AddItem(plane)
    if not planes.GetNumberOfItems():
        return surface
    clip, normals = vtk.vtkClipClosedSurface(), vtk.vtkPolyDataNormals()
    clip.SetInputData(surface)
    clip.SetClippingPlanes(planes)
    normals.SetInputConnection(clip.GetOutputPort())
    normals.SetFeatureAngle(60)
    normals.Update()
    return normals.GetOutput()


def unitSphere() -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) points and (m, 3) triangles."""
    source = vtk.vtkSphereSource()
    source.SetRadius(1.0)
    source.SetThetaResolution(24)
    source.SetPhiResolution(16)
    source.Update()
    sphere = source.GetOutput()
    arrays = (sphere.GetPoints().GetData(), sphere.GetPolys().GetConnectivityArray())
    points, triangles = (numpy_support.vtk_to_numpy(array).reshape(-1, 3).copy() for array in arrays)
    return points, triangles
