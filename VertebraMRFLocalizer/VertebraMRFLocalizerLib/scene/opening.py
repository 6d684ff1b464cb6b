"""Making a scene that has just been opened safe to work on and to save again."""

from functools import cache

import slicer

from VertebraMRFLocalizerLib.scene import landmarks, names, straightened
from VertebraMRFLocalizerLib.scene.nodes import Node, nodesOfKind


def watchOpening() -> None:
    """From now on, and for what the scene already holds."""
    straightened.addLayout()  # which a saved scene may ask for
    _watch(slicer.mrmlScene)
    _onOpened()


@cache
def _watch(scene: Node) -> None:
    scene.AddObserver(scene.EndImportEvent, lambda caller, event: _onOpened())


def _onOpened() -> None:
    for nodes in names.sharingAFile(nodesOfKind(landmarks.KIND)):
        landmarks.restoreOverwritten(nodes)
    names.adoptNames()
