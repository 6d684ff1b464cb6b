"""Named vertebral landmarks from CT. For research, not diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from vertebra_mrf.anatomy.counts import Count as Count
    from vertebra_mrf.anatomy.doubts import Doubt as Doubt
    from vertebra_mrf.anatomy.landmarks import Landmark as Landmark
    from vertebra_mrf.anatomy.landmarks import Localization as Localization
    from vertebra_mrf.anatomy.landmarks import Vertebra as Vertebra
    from vertebra_mrf.anatomy.renaming import rename as rename
    from vertebra_mrf.api.centroids import localize_centroids as localize_centroids
    from vertebra_mrf.api.evaluating import evaluate as evaluate
    from vertebra_mrf.api.localizing import localize as localize
    from vertebra_mrf.api.localizing import refit as refit
    from vertebra_mrf.api.measuring import measure as measure
    from vertebra_mrf.api.renaming import rename_levels as rename_levels
    from vertebra_mrf.api.reslicing import axial_slice as axial_slice
    from vertebra_mrf.api.reslicing import straighten as straighten
    from vertebra_mrf.api.saving import save as save
    from vertebra_mrf.api.training import train as train
    from vertebra_mrf.cohort.run import BatchResult as BatchResult
    from vertebra_mrf.cohort.run import run_batch as run_batch
    from vertebra_mrf.demo import synthetic_spine as synthetic_spine
    from vertebra_mrf.errors import InputError as InputError
    from vertebra_mrf.evaluation.summary import Evaluation as Evaluation
    from vertebra_mrf.files.axial_slices import AxialSlice as AxialSlice
    from vertebra_mrf.files.dataset import Case as Case
    from vertebra_mrf.files.dataset import CaseSummary as CaseSummary
    from vertebra_mrf.files.dataset import inspect_dataset as inspect_dataset
    from vertebra_mrf.files.dataset import read_dataset as read_dataset
    from vertebra_mrf.files.images import read_volume as read_volume
    from vertebra_mrf.files.images import write_volume as write_volume
    from vertebra_mrf.files.label_maps import read_label_map as read_label_map
    from vertebra_mrf.files.markups import read_landmarks as read_landmarks
    from vertebra_mrf.files.markups import write_landmarks as write_landmarks
    from vertebra_mrf.geometry.volume import Volume as Volume
    from vertebra_mrf.measurements.results import Measurements as Measurements
    from vertebra_mrf.methods.model import Model as Model
    from vertebra_mrf.methods.model import load_model as load_model
    from vertebra_mrf.mrf.problem import Problem as Problem
    from vertebra_mrf.mrf.problem import Solution as Solution
    from vertebra_mrf.mrf.solvers import solve as solve
    from vertebra_mrf.segmentation.results import Seeds as Seeds
    from vertebra_mrf.segmentation.results import Segmentation as Segmentation
    from vertebra_mrf.segmentation.results import SegmentedVertebra as SegmentedVertebra
    from vertebra_mrf.segmentation.results import VertebraSeed as VertebraSeed
    from vertebra_mrf.segmenting import make_seeds as make_seeds
    from vertebra_mrf.segmenting import segment as segment
else:
    # Imported on first use, so that `vertebra-mrf --help` loads no numerical library.
    _NAMES = {
        "anatomy.counts": "Count",
        "anatomy.doubts": "Doubt",
        "anatomy.landmarks": "Landmark Localization Vertebra",
        "anatomy.renaming": "rename",
        "api.centroids": "localize_centroids",
        "api.evaluating": "evaluate",
        "api.localizing": "localize refit",
        "api.measuring": "measure",
        "api.renaming": "rename_levels",
        "api.reslicing": "axial_slice straighten",
        "api.saving": "save",
        "api.training": "train",
        "cohort.run": "BatchResult run_batch",
        "demo": "synthetic_spine",
        "errors": "InputError",
        "evaluation.summary": "Evaluation",
        "files.axial_slices": "AxialSlice",
        "files.dataset": "Case CaseSummary inspect_dataset read_dataset",
        "files.images": "read_volume write_volume",
        "files.label_maps": "read_label_map",
        "files.markups": "read_landmarks write_landmarks",
        "geometry.volume": "Volume",
        "measurements.results": "Measurements",
        "methods.model": "Model load_model",
        "mrf.problem": "Problem Solution",
        "mrf.solvers": "solve",
        "segmentation.results": "Seeds Segmentation SegmentedVertebra VertebraSeed",
        "segmenting": "make_seeds segment",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
