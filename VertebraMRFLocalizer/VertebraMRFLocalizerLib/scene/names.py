"""Names that no two saved nodes share. Slicer names a node's file after it, and equal files overwrite each other."""

import re
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

import slicer

KIND = "VertebraMRF.kind"
"""The attribute that marks a node as ours."""

VOLUME = "VertebraMRF.volume"
"""The reference from a node to its scan."""

_BARE_NAME = re.compile(r"([CTLS]\d+)( model to patient| ROI| mean shape)?|Landmarks")


def nameAfter(volumeNode: Any, title: str) -> str:
    return f"{volumeNode.GetName()} {title}"


def freeName(name: str) -> str:
    """For a node that is about to be added."""
    return _numbered(name, {_fileKey(node.GetName()) for node in _savedNodes()})


def setName(node: Any, name: str) -> None:
    """A node of ours that has been saved also gives up its file, whose name another may now take."""
    node.SetName(name)
    storage = node.GetStorageNode()
    if node.GetAttribute(KIND) and storage is not None and storage.GetFileName():
        old = Path(storage.GetFileName())
        suffix = storage.GetSupportedFileExtension(old.name) or old.suffix
        storage.SetFileName((old.parent / (re.sub(r'[<>:"/\\|?*\x00-\x1f]', "", name) + suffix)).as_posix())
        node.StorableModified()


def keepNamesApart(volumeNode: Any = None) -> None:
    """Number those of our nodes, their scans and `volumeNode` whose name is taken. No other node is renamed."""
    nodes = _savedNodes()
    ours = [node for node in nodes if node.GetAttribute(KIND)]
    scans = {volumeNode, *(node.GetNodeReference(VOLUME) for node in ours)}
    movable = [node for node in nodes if node in scans] + ours
    everyones = {_fileKey(node.GetName()) for node in nodes}
    claimed = {_fileKey(node.GetName()) for node in set(nodes) - set(movable)}
    for node in movable:
        if _fileKey(node.GetName()) in claimed:
            setName(node, _numbered(node.GetName(), everyones | claimed))
        claimed.add(_fileKey(node.GetName()))


def adoptNames() -> None:
    """Put the scan's name before the bare levels by which release 0.1.0 named nodes, and keep all names apart."""
    bare = [n for n in _savedNodes() if n.GetAttribute(KIND) and _BARE_NAME.fullmatch(n.GetName() or "")]
    keepNamesApart()
    for node in bare:
        if (volumeNode := node.GetNodeReference(VOLUME)) is not None:
            setName(node, nameAfter(volumeNode, re.sub(r" \(\d+\)$", "", node.GetName())))
    keepNamesApart()


def sharingAFile(nodes: list[Any]) -> list[list[Any]]:
    """The groups of `nodes` that were read from one file."""
    files = {node: storage.GetFullNameFromFileName() for node in nodes if (storage := node.GetStorageNode())}
    shared = [file for file, uses in Counter(files.values()).items() if file and uses > 1]
    return [[node for node in files if files[node] == file] for file in shared]


def _savedNodes() -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    return [node for node in nodes if node.GetSaveWithScene() and not node.GetHideFromEditors()]


def _numbered(name: str, taken: set[str]) -> str:
    names = (name if n == 1 else f"{name} ({n})" for n in count(1))
    return next(name for name in names if _fileKey(name) not in taken)


def _fileKey(name: str | None) -> str:
    """What is sure to survive in a file name: Slicer drops other characters, and Windows and macOS ignore case."""
    return " ".join(re.sub(r"[^a-z0-9 .()_-]", "", (name or "").lower()).split()).strip(". ")
