"""The logic class, put together from its parts."""

from VertebraMRFLocalizerLib.logic.annotating import Annotating
from VertebraMRFLocalizerLib.logic.building import Building
from VertebraMRFLocalizerLib.logic.cohorts import Cohorts
from VertebraMRFLocalizerLib.logic.correcting import Correcting
from VertebraMRFLocalizerLib.logic.localizing import Localizing


class VertebraMRFLocalizerLogic(Localizing, Correcting, Annotating, Building, Cohorts):
    """Everything that the module's buttons do, for scripts as well::

        logic = VertebraMRFLocalizerLogic()
        nodes = logic.localize(volumeNode)
        logic.renameVertebra(nodes[-1], "L5")
        logic.segment(volumeNode)
        logic.export(volumeNode, "results")

    Each long method blocks, and has a twin such as `localizeJob` that gives a `Job` for a worker process.
    Bad input raises `vertebra_mrf.errors.InputError`. All results live in the scene.
    """
