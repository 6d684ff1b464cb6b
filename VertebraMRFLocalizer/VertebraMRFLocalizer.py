"""The Slicer module's entry point: its description, its widget and its self-test."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.scene.opening import watchOpening


class VertebraMRFLocalizer(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Vertebra MRF Localizer")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Markups", "Segmentations", "Terminologies"]
        parent.contributors = ["The VertebraMRFLocalizer contributors"]
        parent.helpText = _(
            "<p>Finds and names the vertebrae in a CT scan, places their landmarks, and segments and measures them.</p>"
            "<p><b>Localise</b> needs one click. Choose a row to look at a vertebra, and drag a point to correct it. "
            "<b>Cohort</b> processes a folder, and steps through its doubtful scans. "
            "<b>Annotate</b> and <b>Build model</b> make a model from your own scans.</p>"
            "<p>It is for research, not for diagnosis or treatment.</p>"
        )
        parent.acknowledgementText = _(
            "The method follows Major's 2010 thesis on localising vertebrae with Markov random fields, and the sparse "
            "MRF appearance models of Donner et al. The bundled model (CC BY-SA 4.0) was trained on scans from The "
            "Cancer Imaging Archive, VerSe 2019, the TotalSegmentator data set and the Medical Segmentation Decathlon."
        )
        # A scene may be opened and saved again without this module ever being shown.
        slicer.app.connect("startupCompleted()", watchOpening)


class VertebraMRFLocalizerWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from VertebraMRFLocalizerLib.panels.workbench import Workbench  # not at Slicer's start

        super().setup()
        slicer.modules.terminologies.logic().LoadTerminologyFromFile(self.resourcePath("Vertebrae.term.json"))
        self.logic = VertebraMRFLocalizerLogic()
        self.workbench = Workbench(self.logic, self.layout)
        if self.parent.isEntered:  # Reload does not call enter
            self.enter()

    def enter(self) -> None:
        self.workbench.setEntered(True)

    def exit(self) -> None:
        self.workbench.setEntered(False)

    def cleanup(self) -> None:
        self.workbench.close()


class VertebraMRFLocalizerTest(ScriptedLoadableModuleTest):
    """The Analyse panel runs it with More > Run the self-test. It closes the scene."""

    def runTest(self) -> None:
        self.test_demo()

    def test_demo(self) -> None:
        slicer.mrmlScene.Clear()
        logic = VertebraMRFLocalizerLogic()
        volumeNode = logic.addDemoVolume()

        self.delayDisplay(_("Localising in the worker process"))
        job = logic.localizeJob(volumeNode)
        job.start()
        while not job.poll():
            time.sleep(0.05)
        vertebrae = [logic.getVertebra(node) for node in job.result]
        assert len(vertebrae) >= 5
        steps_mm = -np.diff([vertebra.centre_lps[2] for vertebra in vertebrae if vertebra.centre_lps is not None])
        assert np.all((steps_mm > 10) & (steps_mm < 50)), steps_mm
        node = job.result[len(vertebrae) // 2]
        assert logic.annotationWarnings(node) == ()

        self.delayDisplay(_("Pinning a point"))
        pinned_lps = logic.getVertebra(node).points_lps["AS"] + (0.0, 2.0, 0.0)
        logic.pinPoint(node, "AS", (pinned_lps * (-1, -1, 1)).tolist())
        np.testing.assert_allclose(logic.getVertebra(node).points_lps["AS"], pinned_lps, atol=0.01)

        self.delayDisplay(_("Segmenting and exporting"))
        segmentation = logic.segment(volumeNode).GetSegmentation()
        assert segmentation.GetSegment(logic.getVertebra(node).level) is not None
        with tempfile.TemporaryDirectory() as folder:
            logic.export(volumeNode, folder)
            before = logic.getLocalization(volumeNode).points_lps
            logic.importLandmarks(volumeNode, Path(folder, "landmarks.mrk.json"), overwrite=True)
        for label, point in logic.getLocalization(volumeNode).points_lps.items():
            np.testing.assert_allclose(point, before.pop(label), atol=0.01)
        assert not before
        self.delayDisplay(_("Test passed"))
