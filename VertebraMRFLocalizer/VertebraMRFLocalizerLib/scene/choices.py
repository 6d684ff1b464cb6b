"""The user's choices, kept in the module's parameter node so that a saved scene restores them."""

import json
from typing import Any, Generic, TypeVar

import slicer

from VertebraMRFLocalizerLib.scene.nodes import Node

T = TypeVar("T")

_MODULE = "VertebraMRFLocalizer"

LASTING: dict[str, str] = {}
"""The choices that outlive a scene, as JSON by name. They hold wherever the scene has none of its own."""


def parameterNode() -> Node:
    node = slicer.mrmlScene.GetSingletonNode(_MODULE, "vtkMRMLScriptedModuleNode")
    if node is None:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(_MODULE)
        node.SetModuleName(_MODULE)
        node.SetName(_MODULE)
        node = slicer.mrmlScene.AddNode(node)
    return node


class _Named:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class _Value(_Named, Generic[T]):
    def __init__(self, default: T) -> None:
        self.default = json.dumps(default)

    def __get__(self, instance: object, owner: type) -> T:
        return json.loads(parameterNode().GetParameter(self.name) or LASTING.get(self.name, self.default))

    def __set__(self, instance: object, value: T) -> None:
        parameterNode().SetParameter(self.name, json.dumps(value))


class _Lasting(_Value[T]):
    """A choice that is about the study and not about one patient."""

    def __set__(self, instance: object, value: T) -> None:
        LASTING[self.name] = json.dumps(value)
        super().__set__(instance, value)


class _Reference(_Named):
    def __get__(self, instance: object, owner: type) -> Node:
        return parameterNode().GetNodeReference(self.name)

    def __set__(self, instance: object, node: Node) -> None:
        parameterNode().SetNodeReferenceID(self.name, None if node is None else node.GetID())


class Choices:
    """Read and assign these like attributes. An empty `model` is the bundled one; an empty `level` means free names."""

    volume = _Reference()
    vertebra = _Reference()
    panel = _Lasting(0)
    model = _Lasting("")

    pinOnDrag = _Lasting(True)
    showParts = _Lasting(False)
    showDensityRegions = _Lasting(False)
    showPedicleAxes = _Lasting(False)
    showDerivedPoints = _Lasting(False)
    showCandidates = _Value(False)
    showEdges = _Value(False)

    level = _Value("L1")
    freeNames = _Lasting("")
    spinousTip = _Lasting(False)
    suggestRest = _Lasting(True)
    dataset = _Lasting("")

    preset = _Lasting("default")
    levels = _Lasting("")
    settings = _Lasting[dict[str, Any]]({})
    modelOutput = _Lasting("")
    folds = _Lasting(5)

    batchFolder = _Lasting("")
    batchOutput = _Lasting("")
    batchSegment = _Lasting(False)
    batchLargest = _Lasting(False)

    def enterInScene(self) -> None:
        """Write the choices that came from earlier scenes into this one, so that it is saved with them."""
        node = parameterNode()
        for name, choice in vars(Choices).items():
            if isinstance(choice, _Lasting) and not node.GetParameter(name):
                node.SetParameter(name, LASTING.get(name, choice.default))
