"""Major's method as published, and its part of the model file's schema."""

from dataclasses import replace

from vertebra_mrf.files.schema import COUNT, FLAG, NUMBER, Array, ListOf, MapOf, Maybe, Part
from vertebra_mrf.matching.reading import Reading
from vertebra_mrf.methods.parts import CODES, DETECTOR, GAUSSIAN, SPARSE_MODEL
from vertebra_mrf.methods.protocol import Method
from vertebra_mrf.methods.thesis.detectors import CropDetectors, Search, SharedTree
from vertebra_mrf.methods.thesis.localizer import ThesisLocalizer
from vertebra_mrf.methods.thesis.settings import THESIS_SETTINGS
from vertebra_mrf.methods.thesis.training import train_thesis

_SEARCH = Part(
    "tree-search",
    Search,
    {"codes": CODES, "mirror_axis": Maybe(COUNT), "offset": Maybe(GAUSSIAN)},
    valid=lambda search: search.mirror_axis in (None, 0, 1, 2),
)
_SHARED_TREE = Part("shared-tree", SharedTree, {"tree": DETECTOR, "searches": ListOf(_SEARCH)})
_DETECTORS = Part("crop-detectors", CropDetectors, {"centre": Maybe(DETECTOR), "landmarks": ListOf(_SHARED_TREE)})
_READING = Part(
    "reading",
    Reading,
    {"descriptor_sigma_mm": NUMBER, "gradient_sigma_mm": NUMBER, "one_median": FLAG, "spared_sigmas": NUMBER},
)
_MODEL = replace(SPARSE_MODEL, fields={**SPARSE_MODEL.fields, "reading": _READING})

THESIS = Method(
    "thesis",
    THESIS_SETTINGS,
    Part(
        "thesis-localizer",
        ThesisLocalizer,
        {"detectors": _DETECTORS, "model": _MODEL, "shape_mm": MapOf(Array("3")), "levels": MapOf(COUNT)},
    ),
    lambda cases, recipe, _, progress: (
        train_thesis(recipe.chosen(cases), recipe.settings, recipe.seed, progress),
        None,
    ),
)
