"""Each kind of long work as plain data with a `run`. The engine is imported at use, to keep Slicer's start quick."""

import shutil
import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress, part
from vertebra_mrf.segmentation.results import Seeds, Segmentation

EXPORTED_FILES = ("landmarks.mrk.json", "report.json", "picture.png", "segmentation.seg.nrrd", "seeds")


@dataclass(frozen=True)
class Report:
    """What a task has to say, in words and as the rows of a table."""

    text: str
    rows: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class Segmented:
    """Masks or seeds, and the landmarks that they started from."""

    landmarks: Localization
    result: Segmentation | Seeds


@dataclass(frozen=True, eq=False)
class Localize:
    model: str | None
    near_ras: np.ndarray | None = None
    level: str | None = None
    pins_lps: dict[str, np.ndarray] | None = None

    def run(self, volume: Volume, progress: Progress) -> Localization:
        from vertebra_mrf.api.localizing import localize
        from vertebra_mrf.methods.model import load_model

        model = load_model(self.model)
        pins = {code: point for code, point in (self.pins_lps or {}).items() if code in model.codes}
        if self.pins_lps and not pins:
            raise InputError(f"The current model knows only the points {', '.join(model.codes)}; choose another model.")
        return localize(volume, model, near_ras=self.near_ras, level=self.level, pins_lps=pins, progress=progress)


@dataclass(frozen=True)
class Segment:
    model: str | None
    landmarks: Localization
    seeds: bool

    def run(self, volume: Volume, progress: Progress) -> Segmented:
        from vertebra_mrf.segmenting import make_seeds, segment

        landmarks = self.landmarks
        if not landmarks.points_lps:
            landmarks, progress = Localize(self.model).run(volume, part(progress, 0, 0.3)), part(progress, 0.3, 1)
        make = make_seeds if self.seeds else segment
        return Segmented(landmarks, make(volume, landmarks, self.model, progress=progress))


@dataclass(frozen=True)
class Export:
    folder: str
    landmarks: Localization
    segmentation: Segmentation | None
    model: str | None
    seeds: bool
    overwrite: bool

    def run(self, volume: Volume, progress: Progress) -> Report:
        from vertebra_mrf.api.exporting import ScanResult
        from vertebra_mrf.files.ownership import write_outputs
        from vertebra_mrf.segmentation.writing import encode_seeds
        from vertebra_mrf.segmenting import make_seeds

        landmarks, report, picture, masks, seeds = (Path(self.folder, name) for name in EXPORTED_FILES)
        edited = self.segmentation and replace(self.segmentation, labels=_onGridOf(volume, self.segmentation.labels))
        result = ScanResult(volume, self.landmarks, edited)
        outputs = result.outputs(landmarks=landmarks, report=report, picture=picture, masks=masks)
        if masks in outputs:  # Segment Editor may have changed it
            outputs[masks] = replace(outputs[masks], computed=False)
        if self.seeds:
            outputs |= encode_seeds(seeds, make_seeds(volume, self.landmarks, self.model, progress=progress))
        write_outputs(outputs, "replace" if self.overwrite else "refuse")
        notes = list(edited.notes if edited else ())
        for path, written in ((masks, self.segmentation is not None), (seeds, self.seeds)):
            if path.exists() and not written:
                notes.append(f"'{path.name}' there is left from an earlier export, and may not fit.")
        return Report(" ".join([f"Exported to {self.folder}.", *notes]))


@dataclass(frozen=True)
class SaveCase:
    folder: str
    name: str
    landmarks: Localization
    overwrite: bool

    def run(self, volume: Volume, progress: Progress) -> Report:
        from vertebra_mrf.files.dataset import save_case

        save_case(self.folder, self.name, volume, self.landmarks, self.overwrite)
        return Report(f"Saved {self.name} with {len(self.landmarks.points_lps)} points.")


@dataclass(frozen=True)
class Inspect:
    folder: str
    read_scans: bool

    def run(self, progress: Progress) -> Report:
        from vertebra_mrf.files.dataset import inspect_dataset
        from VertebraMRFLocalizerLib.worker.cases import read_scan

        cases = inspect_dataset(self.folder, read_scans=self.read_scans, reader=read_scan)
        faulty = sum(bool(case.problems) for case in cases)
        text = f"Cases: {len(cases)}. Vertebrae: {sum(case.vertebrae for case in cases)}. With problems: {faulty}."
        return Report(text, tuple(vars(case) for case in cases))


@dataclass(frozen=True)
class Train:
    dataset: str
    options: dict[str, Any]
    output: str

    def run(self, progress: Progress) -> Report:
        from vertebra_mrf.api.training import train

        train(_casesOf(self.dataset), self.output, progress=progress, **self.options)
        return Report(f"Built {Path(self.output).name}, which is now the current model.")


@dataclass(frozen=True)
class CrossValidate:
    dataset: str
    options: dict[str, Any]
    folds: int

    def run(self, progress: Progress) -> Report:
        from vertebra_mrf.api.evaluating import evaluate

        evaluation = evaluate(_casesOf(self.dataset), folds=self.folds, progress=progress, **self.options)
        return Report(evaluation.text(), tuple(evaluation.rows()))


@dataclass(frozen=True)
class Batch:
    folder: str
    output: str
    model: str | None
    segment: bool

    def run(self, progress: Progress) -> Report:
        from vertebra_mrf.cohort.run import run_batch

        _requireReaders(Path(self.folder))
        # A batch stops its workers by their ids, so no launcher may stand between.
        python = shutil.which("python-real") or interpreter()
        result = run_batch(
            self.folder, self.output, model=self.model, segment=self.segment, python=python, progress=progress
        )
        return Report(result.text(), ({"table": str(result.table_path), "page": str(result.page_path)},))


def _requireReaders(folder: Path) -> None:
    """Ask for nibabel once, where otherwise every NIfTI scan would become a failed row."""
    from vertebra_mrf.cohort.scans import find_scans
    from vertebra_mrf.files.images import suffix_of
    from vertebra_mrf.files.nifti import HEADER_SUFFIXES, NibabelMissingError

    suffixes = (".nii", ".nii.gz", *HEADER_SUFFIXES)
    if (
        folder.is_dir()
        and not find_spec("nibabel")
        and any(suffix_of(Path(name), suffixes) for name in find_scans(folder))
    ):
        raise NibabelMissingError("The folder's NIfTI scans need the Python package nibabel; install it and try again.")


def _casesOf(dataset: str) -> Any:
    from vertebra_mrf.files.dataset import read_dataset
    from VertebraMRFLocalizerLib.worker.cases import read_scan

    return read_dataset(dataset, reader=read_scan)


def _onGridOf(volume: Volume, labels: Volume) -> Volume:
    import SimpleITK as sitk

    from vertebra_mrf.files.images import to_sitk

    image = sitk.Resample(to_sitk(labels), to_sitk(volume), sitk.Transform(), sitk.sitkNearestNeighbor)
    return Volume(sitk.GetArrayFromImage(image), volume.ijk_to_lps)


def interpreter() -> str:
    """Slicer's own Python, or this one where Slicer's libraries run without the application."""
    return shutil.which("PythonSlicer") or sys.executable


ScanTask = Localize | Segment | Export | SaveCase
FolderTask = Inspect | Train | CrossValidate | Batch
Result = Localization | Segmented | Report
