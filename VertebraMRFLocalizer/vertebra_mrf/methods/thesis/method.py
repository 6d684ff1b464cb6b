"""Major's method as published, and its part of the model file's schema."""

from vertebra_mrf.files.schema import COUNT, Array, MapOf, Part
from vertebra_mrf.methods.parts import MATCHER
from vertebra_mrf.methods.protocol import Method
from vertebra_mrf.methods.thesis.localizer import ThesisLocalizer
from vertebra_mrf.methods.thesis.settings import THESIS_SETTINGS
from vertebra_mrf.methods.thesis.training import train_thesis

THESIS = Method(
    "thesis",
    THESIS_SETTINGS,
    Part(
        "thesis-localizer", ThesisLocalizer, {"matcher": MATCHER, "shape_mm": MapOf(Array("3")), "levels": MapOf(COUNT)}
    ),
    lambda cases, recipe, _, progress: (
        train_thesis(recipe.chosen(cases), recipe.settings, recipe.seed, progress),
        None,
    ),
)
