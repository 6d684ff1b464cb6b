"""What every part of the logic needs: the user's choices, the model and the landmarks in the scene."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vertebra_mrf.anatomy.landmarks import Localization, MatchStages, Vertebra
from vertebra_mrf.files.atomic import PathLike
from VertebraMRFLocalizerLib.logic.jobs import Job, blocking, fullPath
from VertebraMRFLocalizerLib.scene import landmarks, results
from VertebraMRFLocalizerLib.scene.choices import Choices, parameterNode
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.opening import watchOpening
from VertebraMRFLocalizerLib.scene.volumes import scanOf
from VertebraMRFLocalizerLib.worker.memory import modelAt
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import CheckModel, Warm

if TYPE_CHECKING:
    from vertebra_mrf.methods.model import Model


class LogicBase:
    choices = Choices()

    def __init__(self) -> None:
        watchOpening()

    def getParameterNode(self) -> Node:
        return parameterNode()

    def useModelJob(self, path: PathLike | None) -> Job[None]:
        """Choose the model for all later work; None is the bundled one. A file that is no model is refused."""
        chosen = "" if path is None else fullPath(path)
        return Job(Order(CheckModel(chosen)), lambda nothing: setattr(self.choices, "model", chosen))

    useModel = blocking(useModelJob)

    def getModel(self) -> "Model":
        """The current model, which stays loaded while its file is unchanged."""
        return modelAt(self.choices.model)

    def warmJob(self, volumeNode: Node) -> Job[None]:
        """Have the worker load the engine, the model and this scan, so that the next job starts at once."""
        return Job(Order(Warm(self._modelPath()), volumeNode and scanOf(volumeNode)), lambda nothing: None)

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
