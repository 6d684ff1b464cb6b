"""Small patients cut from the demo's spine, and a user's ways of editing a result."""

import csv
import json

import numpy as np

from vertebra_mrf.geometry.volume import Volume


def patient(demo_volume, number=0):
    """Four or five vertebrae round T12. All patients have the same grid, but their spines lie elsewhere in it."""
    k, j, i = 84 - 9 * number, 36 - 9 * number, 38 + 5 * number
    return Volume(demo_volume.voxels_kji[k : k + 84, j : j + 104, i : i + 104].copy(), demo_volume.ijk_to_lps)


def drag_first_point(path, by_mm=1.0, level=""):
    """As Slicer's Markups module saves it: still described as predicted, and without the keys that it doesn't know."""
    document = json.loads(path.read_bytes())
    points = document["markups"][0]["controlPoints"]
    next(p for p in points if p["position"] and p["label"].startswith(level))["position"][2] += by_mm
    path.write_text(json.dumps({key: document[key] for key in ("@schema", "markups")}, indent=4))
    return path.read_bytes()


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def air():
    return Volume(np.full((40, 40, 40), -1000, np.int16), np.diag([3, 3, 3, 1.0]))
