"""Long work, in a child process. Nothing here imports slicer, vtk or qt."""
