"""Slicer's real slice and 3D views, rendered off screen, and a mouse for them."""

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support


class _View:
    def __init__(self, application, factory, managers, size):
        self.renderer, self.window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self.window.SetOffScreenRendering(1)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        self.interactor.Initialize()
        self.interactor.SetSize(*size)
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        factory.SetMRMLApplicationLogic(application)
        for name in managers.split():
            if not factory.IsDisplayableManagerRegistered(f"vtkMRML{name}"):
                factory.RegisterDisplayableManager(f"vtkMRML{name}")
        self.managers = factory.InstantiateDisplayableManagers(self.renderer)

    def pixels(self):
        """(rows, columns, 3) bytes, top row first."""
        self.window.Render()
        capture = vtk.vtkWindowToImageFilter()
        capture.SetInput(self.window)
        capture.ReadFrontBufferOff()
        capture.Update()
        values = numpy_support.vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars())
        return values.reshape(*self.window.GetSize()[::-1], 3)[::-1].copy()


class SliceView(_View):
    def __init__(self, application, name, orientation, size):
        managers = (
            "CrosshairDisplayableManager MarkupsDisplayableManager ModelSliceDisplayableManager "
            "SegmentationsDisplayableManager2D"
        )
        super().__init__(application, slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(), managers, size)
        self.renderer.GetActiveCamera().ParallelProjectionOn()
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        application.GetSliceLogics().AddItem(self.logic)
        self.node = self.logic.AddSliceNode(name)
        self.managers.SetMRMLDisplayableNode(self.node)
        self.node.SetDefaultOrientation(orientation)
        self.reset()
        self.style = slicer.vtkMRMLSliceViewInteractorStyle()
        self.style.SetSliceLogic(self.logic)
        self.style.SetDisplayableManagers(self.managers)
        self.style.SetInteractor(self.interactor)
        self.image = vtk.vtkActor2D(mapper=vtk.vtkImageMapper(color_window=255, color_level=127.5))
        self.image.GetProperty().SetDisplayLocationToBackground()
        self.image.VisibilityOff()
        self.renderer.AddViewProp(self.image)
        self.window.Render()

    def reset(self):
        """What the desktop's layout does after a scene is closed."""
        self.logic.ResizeSliceNode(*self.window.GetSize())
        self.node.SetOrientationToDefault()

    def pixels(self):
        self.image.GetMapper().SetInputConnection(self.logic.GetImageDataConnection())
        self.image.VisibilityOn()
        pixels = super().pixels()
        self.image.VisibilityOff()
        return pixels

    def click(self, point_ras):
        """Scroll to the slice through a point, and click the nearest pixel."""
        self.node.JumpSliceByOffsetting(*point_ras)
        self._mouse(point_ras, "MouseMove", "LeftButtonPress", "LeftButtonRelease")

    def hover(self, point_ras):
        self._mouse(point_ras, "MouseMove")

    def right_click(self, point_ras):
        self._mouse(point_ras, "MouseMove", "RightButtonPress", "RightButtonRelease")

    def drag(self, start_ras, stop_ras):
        self.node.JumpSliceByOffsetting(*start_ras)
        self._mouse(start_ras, "MouseMove", "LeftButtonPress")
        self._mouse(stop_ras, "MouseMove", "LeftButtonRelease")

    def _mouse(self, point_ras, *events):
        x, y = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*point_ras, 1])[:2]
        width, height = self.window.GetSize()
        assert 0 <= x < width, "the point is outside the view"
        assert 0 <= y < height, "the point is outside the view"
        self.interactor.SetEventInformation(round(x), round(y))
        for event in events:
            self.interactor.InvokeEvent(f"{event}Event")


class ThreeDView(_View):
    def __init__(self, application, size):
        managers = (
            "CameraDisplayableManager ViewDisplayableManager ModelDisplayableManager MarkupsDisplayableManager "
            "SegmentationsDisplayableManager3D"
        )
        super().__init__(application, slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance(), managers, size)
        self.logic = slicer.vtkMRMLViewLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.node = self.logic.AddViewNode("1")
        self.node.SetBoxVisible(False)
        self.node.SetAxisLabelsVisible(False)
        self.managers.SetMRMLDisplayableNode(self.node)
        self.lights = vtk.vtkLightKit()
        self.lights.AddLightsToRenderer(self.renderer)

    def look(self, centre_ras, from_ras, height_mm):
        camera = self.renderer.GetActiveCamera()
        camera.SetFocalPoint(*centre_ras)
        camera.SetPosition(*(centre_ras + np.divide(from_ras, np.linalg.norm(from_ras)) * 1.9 * height_mm))
        camera.SetViewUp(0, 0, 1)
        self.renderer.ResetCameraClippingRange()
