"""The method of Donner et al., and its part of the model file's schema."""

from vertebra_mrf.files.schema import COUNT, FLAG, NUMBER, Array, Kind, MapOf, Part
from vertebra_mrf.matching.anchors import Anchors
from vertebra_mrf.methods.gvf.localizer import GvfLocalizer
from vertebra_mrf.methods.gvf.settings import GVF_SETTINGS
from vertebra_mrf.methods.gvf.training import train_gvf
from vertebra_mrf.methods.parts import SPARSE_MODEL
from vertebra_mrf.methods.protocol import Method

_ANCHORS = Part("anchors", Anchors, {"patches": Array("a v"), "offsets_mm": Array("a 3"), "mean_patch": Array("v")})
_FIELDS: dict[str, Kind] = {
    "model": SPARSE_MODEL,
    "anchors": MapOf(_ANCHORS),
    "shape_mm": MapOf(Array("3")),
    "step_mm": NUMBER,
    "is_2d": FLAG,
    "levels": MapOf(COUNT),
}

GVF = Method(
    "gvf",
    GVF_SETTINGS,
    Part("gvf-localizer", GvfLocalizer, _FIELDS),
    lambda cases, recipe, _, progress: (train_gvf(recipe.chosen(cases), recipe.settings, recipe.seed, progress), None),
    reads_pictures=True,
    takes_interest_points=True,
)
