"""The model file's schema, for the parts that methods share. Changing a stored name or key changes the format."""

from itertools import pairwise

from vertebra_mrf.descriptors.edge_gradient import EdgeGradient
from vertebra_mrf.descriptors.gvf import GvfEdge, GvfPatch
from vertebra_mrf.descriptors.shape_index import ShapeIndexHistogram
from vertebra_mrf.descriptors.spin_image import SpinImage
from vertebra_mrf.detection.boosting import BINS, Binning, StrongClassifier
from vertebra_mrf.detection.detector import Detector
from vertebra_mrf.detection.tree import Node
from vertebra_mrf.features.bank import FeatureBank
from vertebra_mrf.files.schema import COUNT, FLAG, NUMBER, TEXT, Array, Kind, ListOf, MapOf, Maybe, OneOf, Part
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch
from vertebra_mrf.matching.geometry import EdgeGeometry, Gaussian
from vertebra_mrf.matching.matcher import LandmarkDetector, Matcher
from vertebra_mrf.matching.settings import SETTINGS, MatchSettings
from vertebra_mrf.matching.sparse_model import Compatibility, ModelObject, SparseModel
from vertebra_mrf.segmentation.appearance import AppearanceModel, Region
from vertebra_mrf.segmentation.shape import ShapeModel
from vertebra_mrf.segmentation.texture import TextureModel

CODES = ListOf(TEXT)
_PAIR = ListOf(NUMBER, "2")


def _layers_fit(network: Network) -> bool:
    widths = [len(network.input_mean), *map(len, network.biases)]
    return [weight.shape for weight in network.weights] == list(pairwise(widths))


def _tree_fits(detector: Detector) -> bool:
    used = max(node.classifier.features.max(initial=0) for node in detector.nodes)
    return used < len(detector.bank) == len(detector.binning.low)


def _descriptors_fit(model: SparseModel) -> bool:
    along_edges = {None if edge.descriptor is None else edge.descriptor.shape for edge in model.compatibilities}
    return len({known.descriptor.shape for known in model.objects.values()}) == 1 and len(along_edges) <= 1


NETWORK = Part(
    "network",
    Network,
    {"input_mean": Array("_"), "weights": ListOf(Array("_ _")), "biases": ListOf(Array("_"))},
    valid=_layers_fit,
)
PATCH = Part("patch", Patch, {"x_mm": Array("_"), "y_mm": Array("_"), "z_mm": Array("_"), "wide": FLAG})

_BANK = Part("feature-bank", FeatureBank, {"haar": Array("_ 2 2 3", "i"), "reach_voxels": COUNT, "window_hu": _PAIR})
_BINNING = Part("binning", Binning, {"low": Array("f"), "bins_per_unit": Array("f")})
_CLASSIFIER = Part("boosted-classifier", StrongClassifier, {"features": Array("f", "i"), "votes": Array(f"f {BINS}")})
_NODE = Part("tree-node", Node, {"classifier": _CLASSIFIER, "children": ListOf(COUNT, "2"), "priors": _PAIR})
DETECTOR = Part(
    "boosting-tree", Detector, {"bank": _BANK, "binning": _BINNING, "nodes": ListOf(_NODE)}, valid=_tree_fits
)

_RINGS = {"min_radius_mm": NUMBER, "max_radius_mm": NUMBER, "rings": COUNT, "bins": COUNT}
_POINT_DESCRIPTORS = (
    Part("shape-index", ShapeIndexHistogram, _RINGS),
    Part("spin-image", SpinImage, _RINGS),
    Part("gvf-patch", GvfPatch, {"mu": NUMBER, "frame": TEXT}),
)
_EDGE_DESCRIPTORS = (
    Part("edge-gradient", EdgeGradient, {"samples": COUNT, "middle_hu_per_mm": NUMBER}),
    Part("gvf-edge", GvfEdge, {"samples": COUNT, "mu": NUMBER}),
)
_SCALARS: dict[type, Kind] = {bool: FLAG, int: COUNT, float: NUMBER, str: TEXT}
GAUSSIAN = Part("gaussian", Gaussian, {"mean": Array("3"), "whitening": Array("3 3")})
_OBJECT = Part("mrf-object", ModelObject, {"descriptor": Array("_ _"), "deviation": Maybe(GAUSSIAN)})
_GEOMETRY = Part(
    "edge-geometry", EdgeGeometry, {"length_mm": _PAIR, "start_angle": _PAIR, "end_angle": _PAIR, "offset": GAUSSIAN}
)
_EDGE = Part(
    "mrf-edge", Compatibility, {"codes": ListOf(TEXT, "2"), "geometry": _GEOMETRY, "descriptor": Maybe(Array("_ _"))}
)
SPARSE_MODEL = Part(
    "sparse-model",
    SparseModel,
    {
        "objects": MapOf(_OBJECT),
        "compatibilities": ListOf(_EDGE),
        "point_descriptor": OneOf(_POINT_DESCRIPTORS),
        "edge_descriptor": Maybe(OneOf(_EDGE_DESCRIPTORS)),
        "settings": Part("settings", MatchSettings, {name: _SCALARS[each.kind] for name, each in SETTINGS.items()}),
    },
    valid=_descriptors_fit,
)
_LANDMARK_DETECTOR = Part("landmark-detector", LandmarkDetector, {"codes": CODES, "detector": DETECTOR})
MATCHER = Part("matcher", Matcher, {"detectors": ListOf(_LANDMARK_DETECTOR), "model": SPARSE_MODEL})

_SHAPE = Part(
    "shape-model",
    ShapeModel,
    {
        "first_index": COUNT,
        "codes": CODES,
        "triangles": Array("_ 3", "iu"),
        "means": Array("_ p 3"),
        "modes": Array("_ p 3"),
    },
    valid=lambda shape: int(shape.triangles.max()) + 1 + len(shape.codes) == shape.means.shape[1],
)
_TEXTURE = Part("texture-model", TextureModel, {"mean": Array("s"), "modes": Array("_ s"), "spread": Array("s")})
_REGION = Part("region", Region, {"shape": _SHAPE, "textures": ListOf(_TEXTURE, "3")})
APPEARANCE = Part("appearance-model", AppearanceModel, {"regions": MapOf(_REGION), "edges": NETWORK})
