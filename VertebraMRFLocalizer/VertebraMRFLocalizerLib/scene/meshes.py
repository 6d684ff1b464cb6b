"""Points, lines and surfaces as VTK data."""

from typing import Any

import numpy as np
import vtk
from vtk.util import numpy_support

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
