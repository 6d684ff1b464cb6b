"""What every part of the logic needs: the user's choices, the model and the landmarks in the scene."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from vertebra_mrf.anatomy.landmarks import Localization, MatchStages, Vertebra
from vertebra_mrf.files.atomic import PathLike
from VertebraMRFLocalizerLib.scene import landmarks, results
from VertebraMRFLocalizerLib.scene.choices import Choices, parameterNode
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.opening import watchOpening

if TYPE_CHECKING:
    from vertebra_mrf.methods.model import Model


class LogicBase:
    choices = Choices()

    def __init__(self) -> None:
        watchOpening()

    def getParameterNode(self) -> Node:
        return parameterNode()

    def useModel(self, path: PathLike | None) -> None:
        """Choose the model for all later work; None is the bundled one. A file that is no model is refused."""
        chosen = "" if path is None else str(Path(path).absolute())
        _modelAt(chosen)
        self.choices.model = chosen

    def getModel(self) -> "Model":
        """The current model, which stays loaded while its file is unchanged."""
        return _modelAt(self.choices.model)

    def getLandmarkNodes(self, volumeNode: Node) -> list[Node]:
        """One point list per vertebra, from head to foot."""
        return landmarks.landmarkNodes(volumeNode)

    def getVertebra(self, node: Node) -> Vertebra:
        """A point list as it now is, in LPS world coordinates."""
        return landmarks.readVertebra(node)

    def getLocalization(self, volumeNode: Node) -> Localization:
        """All of a volume's landmarks as they now are, in the order of `getLandmarkNodes`."""
        return results.readLocalization(volumeNode)

    def getStages(self, node: Node) -> MatchStages | None:
        """The candidates, the graph and the MRF's match before refinement, if the vertebra was localised."""
        return results.readStages(node)

    def _modelPath(self) -> str | None:
        return self.choices.model or None

    def _begun(self, volumeNode: Node) -> Localization:
        """The landmarks without the levels that were opened for annotation but have no point yet."""
        localization = self.getLocalization(volumeNode)
        return replace(localization, vertebrae=tuple(v for v in localization.vertebrae if v.points_lps))


def _modelAt(path: str) -> "Model":
    return _load(path, Path(path).stat().st_mtime_ns if Path(path).is_file() else 0)


@lru_cache(maxsize=1)
def _load(path: str, modified: int) -> "Model":
    from vertebra_mrf.methods.model import load_model  # which also loads all that pinning a point needs

    return load_model(path or None)
