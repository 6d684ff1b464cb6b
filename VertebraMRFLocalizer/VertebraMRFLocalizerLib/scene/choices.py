"""The user's choices, kept in the module's parameter node so that a saved scene restores them."""

import json
from typing import Any, Generic, TypeVar

import slicer

from VertebraMRFLocalizerLib.scene.nodes import Node

T = TypeVar("T")

_MODULE = "VertebraMRFLocalizer"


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
        return json.loads(parameterNode().GetParameter(self.name) or self.default)

    def __set__(self, instance: object, value: T) -> None:
        parameterNode().SetParameter(self.name, json.dumps(value))


class _Reference(_Named):
    def __get__(self, instance: object, owner: type) -> Node:
        return parameterNode().GetNodeReference(self.name)

    def __set__(self, instance: object, node: Node) -> None:
        parameterNode().SetNodeReferenceID(self.name, None if node is None else node.GetID())


class Choices:
    """Read and assign these like attributes. An empty `model` is the bundled one; an empty `level` means free names."""

    volume = _Reference()
    vertebra = _Reference()
    panel = _Value(0)
    model = _Value("")

    pinOnDrag = _Value(True)
    showCandidates = _Value(False)
    showEdges = _Value(False)

    level = _Value("L1")
    freeNames = _Value("")
    spinousTip = _Value(False)
    suggestRest = _Value(True)
    dataset = _Value("")

    preset = _Value("default")
    levels = _Value("")
    settings = _Value[dict[str, Any]]({})
    modelOutput = _Value("")
    folds = _Value(5)

    showDensityRegions = _Value(True)

    batchFolder = _Value("")
    batchOutput = _Value("")
    batchSegment = _Value(False)
