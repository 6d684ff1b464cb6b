"""Running a batch, and reading and correcting its scans."""

import shutil
import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress
from vertebra_mrf.segmentation.results import Segmentation
from VertebraMRFLocalizerLib.worker.exporting import onGridOf

if TYPE_CHECKING:
    from vertebra_mrf.cohort.records import Record

Decision = Literal["accepted", "rejected"]


@dataclass(frozen=True)
class DoubtfulScan:
    """A scan of a batch that nobody has decided on. Its results are named after `stem`."""

    name: str
    stem: str
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    folder: str
    output: str
    model: str | None
    segment: bool
    series: str | None

    def run(self, progress: Progress) -> dict[str, Any]:
        from vertebra_mrf.cohort.run import run_batch

        _requireReaders(Path(self.folder))
        # A batch stops its workers by their ids, so no launcher may stand between.
        python = shutil.which("python-real") or sys.executable
        options: dict[str, Any] = {"model": self.model, "segment": self.segment, "series": self.series}
        result = run_batch(self.folder, self.output, python=python, progress=progress, **options)
        return {
            "table": str(result.table_path),
            "page": str(result.page_path),
            "scans": len(result.records),
            **{name: getattr(result, name) for name in ("done", "empty", "failed")},
        }


@dataclass(frozen=True)
class ListDoubtful:
    output: str

    def run(self, progress: Progress) -> list[DoubtfulScan]:
        from vertebra_mrf.cohort.review import doubtful_scans

        return [DoubtfulScan(record.name, record.stem, record.doubts) for record in doubtful_scans(Path(self.output))]


@dataclass(frozen=True)
class OpenScan:
    folder: str
    output: str
    stem: str

    def run(self, progress: Progress) -> tuple[Volume, Localization]:
        from vertebra_mrf.api.checking import checked
        from vertebra_mrf.cohort.records import LANDMARKS
        from vertebra_mrf.files.images import read_volume
        from vertebra_mrf.files.markups import read_landmarks

        record, path = _recordOf(self.output, self.stem), Path(self.output, self.stem + LANDMARKS)
        parts = tuple(Path(self.folder, part) for part in record.parts or (record.name,))
        volume = read_volume(parts if len(parts) > 1 else parts[0], series=record.series)
        return volume, checked(read_landmarks(path), volume, f"'{path}'") if path.is_file() else Localization(())


@dataclass(frozen=True)
class Decide:
    """`landmarks` and `segmentation` are given only if the user has changed them."""

    output: str
    stem: str
    decision: Decision
    landmarks: Localization | None
    segmentation: Segmentation | None

    def run(self, volume: Volume, progress: Progress) -> None:
        from vertebra_mrf.cohort.records import SEGMENTATION
        from vertebra_mrf.cohort.review import store_correction, store_decision
        from vertebra_mrf.files.ownership import write_outputs
        from vertebra_mrf.segmentation.writing import encode_segmentation

        output, record = Path(self.output), _recordOf(self.output, self.stem)
        if self.segmentation is not None:
            path = output / (self.stem + SEGMENTATION)
            encoded = replace(encode_segmentation(path, onGridOf(volume, self.segmentation), volume), computed=False)
            write_outputs({path: encoded}, "set aside", set(record.digests.values()))
        if self.landmarks is not None:
            store_correction(output, record, self.landmarks)
        if self.landmarks is None or self.decision == "rejected":  # a correction counts as accepting
            store_decision(output, record, self.decision)


def _recordOf(output: str, stem: str) -> "Record":
    from vertebra_mrf.cohort.records import load_record

    if (record := load_record(Path(output), stem)) is None:
        raise InputError(f"'{output}' has no results for '{stem}'; run the batch again.")
    return record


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
