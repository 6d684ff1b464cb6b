"""Bringing the JSON of an older model file up to date, one version at a time."""

from typing import Any

# Version 1 tagged each object with the name of its class.
_PARTS_OF_VERSION_1 = {
    "Model": "model", "Training": "training", "Network": "network", "Patch": "patch",
    "FeatureBank": "feature-bank", "Binning": "binning", "StrongClassifier": "boosted-classifier",
    "Node": "tree-node", "Detector": "boosting-tree", "LandmarkDetector": "landmark-detector",
    "ShapeIndexHistogram": "shape-index", "SpinImage": "spin-image", "GvfPatch": "gvf-patch",
    "EdgeGradient": "edge-gradient", "GvfEdge": "gvf-edge", "Gaussian": "gaussian", "ModelObject": "mrf-object",
    "EdgeGeometry": "edge-geometry", "Compatibility": "mrf-edge", "SparseModel": "sparse-model",
    "MatchSettings": "settings", "Matcher": "matcher", "ShapeModel": "shape-model", "TextureModel": "texture-model",
    "Region": "region", "AppearanceModel": "appearance-model", "PoseRegressor": "pose-regressor", "Finder": "finder",
    "Namer": "namer", "PointRegressor": "point-regressor", "PointGroup": "point-group", "Placer": "placer",
    "Calibration": "calibration", "SpineLocalizer": "spine-localizer", "Atlas": "atlas",
    "ThesisLocalizer": "thesis-localizer", "GvfLocalizer": "gvf-localizer", "Anchors": "anchors",
}  # fmt: skip
_REGIONS_OF_VERSION_1 = {"C": "cervical", "T": "thoracic", "L": "lumbar"}


def from_version_1(content: Any) -> Any:
    model = _retagged(content)
    del model["codes"]
    if appearance := model["appearance"]:
        appearance["regions"] = {_REGIONS_OF_VERSION_1[key]: region for key, region in appearance["regions"].items()}
    if namer := model["localizer"].get("namer"):
        pairs = zip(namer.pop("patches"), namer.pop("networks"), strict=True)
        namer |= {"levels": [{"part": "classifier", "patch": p, "network": n} for p, n in pairs], "ribs": None}
        model["localizer"]["extension"] = None
        calibration = model["localizer"]["calibration"]
        calibration["point_weights"] += [0.0, 0.0]  # it knew neither posteriors nor margins
        del calibration["name_sharpness"]
    if model["localizer"]["part"] == "thesis-localizer":
        model["localizer"] |= _thesis_parts(model["localizer"].pop("matcher"))
    return model


MIGRATIONS = (from_version_1,)
"""The step from each earlier version to the next."""


def _thesis_parts(matcher: Any) -> dict[str, Any]:
    """Its trees searched all bone once, and its qualities had no smoothing, a median for each edge and full pruning."""
    search = {"part": "tree-search", "mirror_axis": None, "offset": None}
    trees = [
        {"part": "shared-tree", "tree": entry["detector"], "searches": [search | {"codes": entry["codes"]}]}
        for entry in matcher["detectors"]
    ]
    reading = {"descriptor_sigma_mm": 0, "gradient_sigma_mm": 0, "one_median": False, "spared_sigmas": 0}
    return {
        "detectors": {"part": "crop-detectors", "centre": None, "landmarks": trees},
        "model": matcher["model"] | {"reading": {"part": "reading", **reading}},
    }


def _retagged(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(_retagged, data))
    if not isinstance(data, dict):
        return data
    if "$array" in data:
        return {"array": data["$array"]}
    if "$dict" in data:
        return {key: _retagged(item) for key, item in data["$dict"].items()}
    fields = {key: _retagged(item) for key, item in data.items() if key != "$type"}
    return {"part": _PARTS_OF_VERSION_1[data["$type"]], **fields}
