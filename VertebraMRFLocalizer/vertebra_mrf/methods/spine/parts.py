"""The model file's schema, for the default method. Changing a stored name or key changes the format."""

from vertebra_mrf.anatomy.levels import USUAL_LEVELS
from vertebra_mrf.files.schema import COUNT, FLAG, NUMBER, TEXT, Array, ListOf, Maybe, Part
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch
from vertebra_mrf.methods.parts import CODES, DETECTOR, MATCHER, NETWORK, PATCH
from vertebra_mrf.methods.spine.atlas import Atlas
from vertebra_mrf.methods.spine.confidence import Calibration
from vertebra_mrf.methods.spine.extension import Extension
from vertebra_mrf.methods.spine.localizer import SpineLocalizer
from vertebra_mrf.methods.spine.naming import ATTACHMENTS, Classifier, Namer
from vertebra_mrf.methods.spine.placing import Placer
from vertebra_mrf.methods.spine.point_regression import PointGroup, PointRegressor
from vertebra_mrf.methods.spine.pose_regression import PoseRegressor
from vertebra_mrf.methods.spine.search import Finder


def _reads(network: Network, patch: Patch, outputs: int, further_inputs: int = 0) -> bool:
    return (len(network.input_mean), len(network.biases[-1])) == (len(patch.offsets_mm) + further_inputs, outputs)


_POSE_REGRESSOR = Part(
    "pose-regressor",
    PoseRegressor,
    {"patch": PATCH, "network": NETWORK, "mean_mm": Array("p 3"), "mirrored": Array("p", "i")},
    valid=lambda own: _reads(own.network, own.patch, 1 + own.mean_mm.size),
)
FINDER = Part("finder", Finder, {"detector": DETECTOR, "rough": _POSE_REGRESSOR, "exact": _POSE_REGRESSOR})


def _classifier(classes: int) -> Part:
    fields = {"patch": PATCH, "network": NETWORK}
    return Part("classifier", Classifier, fields, valid=lambda own: _reads(own.network, own.patch, classes))


NAMER = Part(
    "namer",
    Namer,
    {
        "levels": ListOf(_classifier(len(USUAL_LEVELS))),
        "ribs": Maybe(_classifier(len(ATTACHMENTS))),
        "examples": Array(str(len(USUAL_LEVELS)), "i"),
    },
)
_POINT_REGRESSOR = Part("point-regressor", PointRegressor, {"patch": PATCH, "network": NETWORK})
_POINT_GROUP = Part(
    "point-group",
    PointGroup,
    {
        "members": ListOf(COUNT, "m"),
        "flips": Array("m 3"),
        "symmetric": FLAG,
        "wide": _POINT_REGRESSOR,
        "narrow": _POINT_REGRESSOR,
    },
    valid=lambda own: all(_reads(r.network, r.patch, 4, len(own.members)) for r in (own.wide, own.narrow)),
)
POINT_GROUPS = ListOf(_POINT_GROUP)
_CALIBRATION = Part(
    "calibration",
    Calibration,
    {
        "point_weights": ListOf(NUMBER, "11"),
        "point_spread": NUMBER,
        "vertebra_weights": ListOf(NUMBER, "2"),
        "vertebra_spread": NUMBER,
    },
)
_EXTENSION = Part(
    "extension",
    Extension,
    {"codes": ListOf(TEXT, "c"), "starts_mm": Array(f"{len(USUAL_LEVELS)} c 3"), "groups": POINT_GROUPS},
)
LOCALIZER = Part(
    "spine-localizer",
    SpineLocalizer,
    {
        "finder": FINDER,
        "namer": NAMER,
        "placer": Part("placer", Placer, {"codes": CODES, "matcher": MATCHER, "groups": POINT_GROUPS}),
        "calibration": _CALIBRATION,
        "levels": Maybe(ListOf(TEXT)),
        "extension": Maybe(_EXTENSION),
    },
    attributes={"levels": "only_levels"},
)
ATLAS = Part(
    "atlas",
    Atlas,
    {"levels": ListOf(TEXT, "n"), "patches": Array("n _ _ _", "u"), "tilts_rad": Array("n"), "next_mm": Array("n 3")},
)
