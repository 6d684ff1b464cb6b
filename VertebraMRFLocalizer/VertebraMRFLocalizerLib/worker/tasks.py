"""Work on landmarks and data sets, as plain data with a `run`. The engine is imported at use, to spare the window."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib import import_module
from itertools import count
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress
from VertebraMRFLocalizerLib.worker.memory import MEMORY, modelAt


@dataclass(frozen=True)
class Report:
    """What a job has to say, in words and as the rows of a table."""

    text: str
    rows: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Warm:
    """Load the engine and the model before they are needed. With a scan the worker keeps that, and else none."""

    model: str | None

    def run(self, *scanAndProgress: Any) -> None:
        if len(scanAndProgress) == 1:
            MEMORY.hold(None)
        import_module("vertebra_mrf.segmenting")
        with suppress(InputError):  # whatever needs the model will say what is wrong with it
            modelAt(self.model)


@dataclass(frozen=True)
class CheckModel:
    model: str | None

    def run(self, progress: Progress) -> None:
        modelAt(self.model)


@dataclass(frozen=True)
class Demo:
    def run(self, progress: Progress) -> Volume:
        from vertebra_mrf.demo import synthetic_spine

        return synthetic_spine()


@dataclass(frozen=True, eq=False)
class Localize:
    """Gives nothing if the model knows none of the pins."""

    model: str | None
    near_ras: np.ndarray | None = None
    level: str | None = None
    pins_lps: dict[str, np.ndarray] | None = None

    def run(self, volume: Volume, progress: Progress) -> Localization:
        from vertebra_mrf.api.localizing import localize

        model = modelAt(self.model)
        pins = {code: point for code, point in (self.pins_lps or {}).items() if code in model.codes}
        if self.pins_lps and not pins:
            return Localization(())
        return localize(volume, model, near_ras=self.near_ras, level=self.level, pins_lps=pins, progress=progress)


@dataclass(frozen=True)
class Refit:
    model: str | None
    vertebra: Vertebra

    def run(self, volume: Volume, progress: Progress) -> Vertebra:
        from vertebra_mrf.api.localizing import refit

        return refit(volume, self.vertebra, modelAt(self.model))


@dataclass(frozen=True)
class Check:
    """Hold landmarks, or those of a file, against the scan."""

    landmarks: Localization | str
    source: str

    def run(self, volume: Volume, progress: Progress) -> Localization:
        from vertebra_mrf.api.checking import checked
        from vertebra_mrf.files.markups import read_landmarks

        landmarks = read_landmarks(self.landmarks) if isinstance(self.landmarks, str) else self.landmarks
        return checked(landmarks, volume, self.source) if landmarks.points_lps else landmarks


@dataclass(frozen=True)
class CaseName:
    """The name that a scan was saved or opened under, if any, and whether that was in this data set."""

    folder: str
    known: str | None
    isOwn: bool

    def run(self, progress: Progress) -> str:
        from vertebra_mrf.files.dataset import has_case

        if self.known and (self.isOwn or not has_case(self.folder, self.known)):
            return self.known  # in another data set, the same name is another patient's
        numbered = (f"case-{n:03d}" for n in count(1))
        return next(name for name in numbered if not has_case(self.folder, name))


@dataclass(frozen=True)
class SaveCase:
    """Gives the case's name, and whether it was saved: one that exists is replaced only with `overwrite`."""

    naming: CaseName
    name: str | None
    landmarks: Localization
    overwrite: bool

    def run(self, volume: Volume, progress: Progress) -> tuple[str, bool]:
        from vertebra_mrf.files.dataset import has_case, save_case

        folder, name = self.naming.folder, self.name or self.naming.run(progress)
        if not self.overwrite and has_case(folder, name):
            return name, False
        save_case(folder, name, volume, self.landmarks, self.overwrite)
        return name, True


@dataclass(frozen=True)
class OpenCase:
    folder: str
    name: str

    def run(self, progress: Progress) -> tuple[Volume, Localization]:
        from vertebra_mrf.files.dataset import read_case
        from VertebraMRFLocalizerLib.worker.cases import read_scan

        case = read_case(self.folder, self.name, reader=read_scan)
        return case.read_volume(), Localization(case.vertebrae)


@dataclass(frozen=True)
class Inspect:
    folder: str
    read_scans: bool

    def run(self, progress: Progress) -> tuple[dict[str, Any], ...]:
        from vertebra_mrf.files.dataset import inspect_dataset
        from VertebraMRFLocalizerLib.worker.cases import read_scan

        return tuple(map(vars, inspect_dataset(self.folder, read_scans=self.read_scans, reader=read_scan)))


@dataclass(frozen=True)
class DescribeSettings:
    def run(self, progress: Progress) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
        """The fields of each setting by its name, and the values of each preset."""
        from vertebra_mrf.matching.settings import SETTINGS
        from vertebra_mrf.methods.presets import METHODS

        presets = {name: asdict(method.settings) for name, method in METHODS.items()}
        return {name: asdict(setting) for name, setting in SETTINGS.items()}, presets


@dataclass(frozen=True)
class Train:
    dataset: str
    options: dict[str, Any]
    output: str

    def run(self, progress: Progress) -> None:
        from vertebra_mrf.api.training import train

        train(_casesOf(self.dataset), self.output, progress=progress, **self.options)


@dataclass(frozen=True)
class CrossValidate:
    dataset: str
    options: dict[str, Any]
    folds: int

    def run(self, progress: Progress) -> tuple[dict[str, Any], ...]:
        from vertebra_mrf.api.evaluating import evaluate

        return tuple(evaluate(_casesOf(self.dataset), folds=self.folds, progress=progress, **self.options).rows())


def _casesOf(dataset: str) -> Any:
    from vertebra_mrf.files.dataset import read_dataset
    from VertebraMRFLocalizerLib.worker.cases import read_scan

    return read_dataset(dataset, reader=read_scan)
