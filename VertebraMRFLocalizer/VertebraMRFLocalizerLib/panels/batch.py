"""The Batch panel: a whole folder of scans."""

from pathlib import Path

from slicer.i18n import tr as _

from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.worker.tasks import Report


class BatchPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._page = ""
        self._run = self.button(_("Run batch"), _("Process every scan in the folder."), self._onRun, main=True)
        self._open = self.button(
            _("Open the overview"),
            _("Thumbnails in your browser, with the doubtful cases first."),
            lambda: desktop.openInBrowser(self._page),
        )
        about = _(
            "Each scan gets its landmarks, and the folder gets one table and a page of thumbnails. "
            "A bad scan does not stop the others. After Cancel, running again goes on where it stopped."
        )
        self.stack(
            controls.label(about),
            controls.form(
                (_("Scans:"), self.pathEdit("batchFolder", _("Image files and DICOM series, in subfolders too."))),
                (_("Results:"), self.pathEdit("batchOutput", _("The folder to write to."))),
            ),
            self.checkBox("batchSegment", _("Segment too"), _("Also write a segmentation of each scan.")),
            controls.row(self._run, self._open),
        )

    def refresh(self) -> None:
        super().refresh()
        folder = self.choices.batchFolder
        self._run.require(
            (folder and Path(folder).is_dir(), _("Choose the folder of scans.")),
            (self.choices.batchOutput, _("Choose a folder for the results.")),
            self.needsIdle(),
        )
        self._open.require((self._page, _("Run the batch first.")))

    def _onRun(self) -> None:
        folder, output, segment = self.choices.batchFolder, self.choices.batchOutput, self.choices.batchSegment

        def done(report: Report) -> None:
            self._page = report.rows[0]["page"]
            self.session.say(report.text)

        self.session.start(_("Batch:"), lambda overwrite: self.logic.runBatchJob(folder, output, segment=segment), done)
