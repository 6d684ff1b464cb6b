"""Data sets, and the models built from them."""

from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, check_writable
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, blocking
from VertebraMRFLocalizerLib.scene import results
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.tables import addErrorPlot
from VertebraMRFLocalizerLib.scene.volumes import addVolume, requireImage, scanOf
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import CrossValidate, Inspect, Report, SaveCase, Train

_CASE = "VertebraMRF.case"
_DATASET = "VertebraMRF.dataset"


class Building(LogicBase):
    def getAnnotations(self, volumeNode: Node) -> Localization:
        """What a data set would get: suggestions that nobody has accepted are left out."""
        vertebrae = []
        for vertebra in filter(results.isConfirmed, self.getLocalization(volumeNode).vertebrae):
            marks = [m for m in vertebra.landmarks if m.origin != "predicted"]  # they reopen as still to be placed
            vertebrae.append(replace(vertebra, landmarks=tuple(marks)))
        return Localization(tuple(vertebrae))

    def caseName(self, volumeNode: Node, folder: PathLike) -> str:
        """The name that the scan was saved or opened under, or else a free number. Never text from its header."""
        from vertebra_mrf.files.dataset import has_case

        numbered = (f"case-{n:03d}" for n in count(1))
        known = volumeNode.GetAttribute(_CASE)
        if known and (volumeNode.GetAttribute(_DATASET) == str(Path(folder).resolve()) or not has_case(folder, known)):
            return known  # in another data set, the same name is another patient's
        return next(name for name in numbered if not has_case(folder, name))

    def saveCaseJob(
        self, volumeNode: Node, folder: PathLike, name: str | None = None, *, overwrite: bool = False
    ) -> Job[Report]:
        """Add the scan and its annotations to a data set."""
        from vertebra_mrf.files.dataset import has_case

        requireImage(volumeNode)
        annotations, name = self.getAnnotations(volumeNode), name or self.caseName(volumeNode, folder)
        if not annotations.vertebrae:
            raise InputError("No point has been placed or accepted yet; suggestions count only once accepted.")
        if not overwrite and has_case(folder, name):
            raise OverwriteError(f"This replaces the case '{name}' in the data set")
        left = len(self.getLocalization(volumeNode).points_lps) - len(annotations.points_lps)

        def finish(report: Report) -> Report:
            _remember(volumeNode, folder, name)
            return Report(report.text + (f" Suggestions not accepted, so left out: {left}." if left else ""))

        return Job(Order(SaveCase(str(folder), name, annotations, overwrite), scanOf(volumeNode)), finish)

    saveCase = blocking(saveCaseJob)

    def openCase(self, folder: PathLike, name: str) -> Node:
        """Load a case's scan, which is returned, and its landmarks for editing."""
        from vertebra_mrf.files.dataset import read_case
        from VertebraMRFLocalizerLib.worker.cases import read_scan

        case = read_case(folder, name, reader=read_scan)
        volumeNode = addVolume(case.read_volume(), name)
        _remember(volumeNode, folder, name)
        results.writeLocalization(volumeNode, Localization(case.vertebrae))
        return volumeNode

    def inspectDatasetJob(self, folder: PathLike, *, readScans: bool = False) -> Job[Report]:
        """A row for each case, with its counts and problems. `readScans` also looks into the images."""
        return Job(Order(Inspect(str(folder), readScans)), lambda report: report)

    inspectDataset = blocking(inspectDatasetJob)

    def presetSettings(self, preset: str) -> dict[str, Any]:
        """A preset's own values of the thesis's settings, by name."""
        from vertebra_mrf.methods.presets import method_named

        return asdict(method_named(preset).settings)

    def buildModelJob(
        self,
        dataset: PathLike,
        output: PathLike,
        *,
        preset: str = "default",
        levels: str | None = None,
        settings: dict[str, Any] | None = None,
        overwrite: bool = False,
    ) -> Job[Report]:
        """Train a model, save it and make it the current one. `settings` are fields of `MatchSettings`."""
        check_writable(output)
        if not overwrite and Path(output).exists():
            raise OverwriteError(f"This replaces the model '{Path(output).name}'")

        def finish(report: Report) -> Report:
            self.useModel(output)
            return report

        return Job(
            Order(Train(str(dataset), {"preset": preset, "levels": levels, "settings": settings}, str(output))), finish
        )

    buildModel = blocking(buildModelJob)

    def crossValidateJob(
        self,
        dataset: PathLike,
        *,
        folds: int = 5,
        preset: str = "default",
        levels: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> Job[tuple[Node, Node]]:
        """Measure the errors on patients left out of training, as a table node and a plot chart node."""
        task = CrossValidate(str(dataset), {"preset": preset, "levels": levels, "settings": settings}, folds)
        return Job(Order(task), lambda report: addErrorPlot(f"Errors of preset {preset}, {folds} folds", report.rows))

    crossValidate = blocking(crossValidateJob)


def _remember(volumeNode: Node, folder: PathLike, name: str) -> None:
    volumeNode.SetAttribute(_CASE, name)
    volumeNode.SetAttribute(_DATASET, str(Path(folder).resolve()))
