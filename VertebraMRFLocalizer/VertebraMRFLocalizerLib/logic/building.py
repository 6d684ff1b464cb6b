"""Data sets, and the models built from them."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, check_writable
from vertebra_mrf.progress import silent
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, blocking, fullPath
from VertebraMRFLocalizerLib.scene import results
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.tables import addErrorPlot
from VertebraMRFLocalizerLib.scene.volumes import addVolume, requireImage, scanOf
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import (
    CaseName,
    CrossValidate,
    DescribeSettings,
    Inspect,
    OpenCase,
    Report,
    SaveCase,
    Train,
)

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
        return _naming(volumeNode, folder).run(silent)

    def saveCaseJob(
        self, volumeNode: Node, folder: PathLike, name: str | None = None, *, overwrite: bool = False
    ) -> Job[Report]:
        """Add the scan and its annotations to a data set."""
        requireImage(volumeNode)
        annotations = self.getAnnotations(volumeNode)
        if not annotations.vertebrae:
            raise InputError(_("No point has been placed or accepted yet; suggestions count only once accepted."))
        left = len(self.getLocalization(volumeNode).points_lps) - len(annotations.points_lps)

        def finish(outcome: tuple[str, bool]) -> Report:
            name, isSaved = outcome
            if not isSaved:
                raise OverwriteError(_("This replaces the case '{name}' in the data set").format(name=name))
            _remember(volumeNode, folder, name)
            text = _("Saved {name} with {count} points.").format(name=name, count=len(annotations.points_lps))
            leftOut = _("Suggestions not accepted, so left out: {count}.").format(count=left)
            return Report(f"{text} {leftOut}" if left else text)

        return Job(
            Order(SaveCase(_naming(volumeNode, folder), name, annotations, overwrite), scanOf(volumeNode)), finish
        )

    saveCase = blocking(saveCaseJob)

    def openCaseJob(self, folder: PathLike, name: str) -> Job[Node]:
        """Load a case's scan, which is returned, and its landmarks for editing."""

        def finish(case: Any) -> Node:
            volumeNode = addVolume(case[0], name)
            _remember(volumeNode, folder, name)
            results.writeLocalization(volumeNode, case[1])
            return volumeNode

        return Job(Order(OpenCase(fullPath(folder), name)), finish)

    openCase = blocking(openCaseJob)

    def inspectDatasetJob(self, folder: PathLike, *, readScans: bool = False) -> Job[Report]:
        """A row for each case, with its counts and problems. `readScans` also looks into the images."""

        def finish(rows: tuple[dict[str, Any], ...]) -> Report:
            vertebrae, faulty = sum(row["vertebrae"] for row in rows), sum(bool(row["problems"]) for row in rows)
            text = _("Cases: {cases}. Vertebrae: {vertebrae}. With problems: {faulty}.")
            return Report(text.format(cases=len(rows), vertebrae=vertebrae, faulty=faulty), rows)

        return Job(Order(Inspect(fullPath(folder), readScans)), finish, isLong=readScans)

    inspectDataset = blocking(inspectDatasetJob)

    def presetSettings(self, preset: str) -> dict[str, Any]:
        """A preset's own values of the thesis's settings, by name."""
        from vertebra_mrf.methods.presets import method_named

        return asdict(method_named(preset).settings)

    def describeSettingsJob(self) -> Job[Any]:
        """What a form for those settings needs."""
        return Job(Order(DescribeSettings()), tuple)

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
            raise OverwriteError(_("This replaces the model '{name}'").format(name=Path(output).name))

        def finish(nothing: None) -> Report:
            self.choices.model = fullPath(output)
            return Report(_("Built {name}, which is now the current model.").format(name=Path(output).name))

        task = Train(fullPath(dataset), {"preset": preset, "levels": levels, "settings": settings}, fullPath(output))
        return Job(Order(task), finish, isLong=True)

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
        task = CrossValidate(fullPath(dataset), {"preset": preset, "levels": levels, "settings": settings}, folds)
        title = _("Errors of preset {preset}, {folds} folds").format(preset=preset, folds=folds)
        return Job(Order(task), lambda rows: addErrorPlot(title, rows), isLong=True)

    crossValidate = blocking(crossValidateJob)


def _naming(volumeNode: Node, folder: PathLike) -> CaseName:
    isOwn = volumeNode.GetAttribute(_DATASET) == str(Path(folder).resolve())
    return CaseName(fullPath(folder), volumeNode.GetAttribute(_CASE), isOwn)


def _remember(volumeNode: Node, folder: PathLike, name: str) -> None:
    volumeNode.SetAttribute(_CASE, name)
    volumeNode.SetAttribute(_DATASET, str(Path(folder).resolve()))
