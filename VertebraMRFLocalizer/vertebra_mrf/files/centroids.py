"""VerSe's centroid files: the centre of each body, in voxels of the scan turned to the file's `direction`."""

import json
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.anatomy.parts import LEVELS_BY_ID
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, encode_text
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.geometry.volume import Volume

CENTROIDS_SUFFIX = "ctd.json"

_LETTERS = ("RL", "AP", "IS")  # where x, y and z of LPS fall and rise
_COCCYX_ID = 27
_MOST_BYTES = 1 << 20


def direction_of(volume: Volume) -> list[str]:
    """Where i, j and k point, as nibabel's `aff2axcodes` says it."""
    cosines = volume.ijk_to_lps[:3, :3] / volume.spacing_mm
    axes = max(permutations(range(3)), key=lambda axes: np.abs(cosines[axes, range(3)]).sum())
    return [_LETTERS[axis][int(cosines[axis, n] > 0)] for n, axis in enumerate(axes)]


def encode_centroids(localization: Localization, volume: Volume) -> Output:
    """In the scan's own direction, so that the numbers are its voxel indices."""
    rows = [
        {"label": VERSE_IDS[v.level], **dict(zip("XYZ", volume.to_ijk(centre).round(2).tolist(), strict=True))}
        for v in localization.vertebrae
        if v.level and (centre := v.body_centre_lps) is not None
    ]
    head = f'{{\n "direction": {json.dumps(direction_of(volume))}\n}}'  # the seal goes here, where no loader minds
    return Output(encode_text("[" + ",\n".join([head, *map(json.dumps, rows)]) + "]\n"))


def read_centres(path: PathLike, volume: Volume) -> dict[str, np.ndarray]:
    """LPS positions by level, from head to foot."""
    try:
        if Path(path).stat().st_size > _MOST_BYTES:
            raise ValueError
        entries = json.loads(Path(path).read_bytes())
        marks = [(entry["label"], [float(entry[key]) for key in "XYZ"]) for entry in entries if "label" in entry]
        direction = next((entry["direction"] for entry in entries if "direction" in entry), None)
        if not marks:
            raise ValueError
        if direction is None:
            raise InputError(
                f"'{path}' states no direction, as VerSe's first release did not; give the file of its later one, "
                "which ends in _ctd.json."
            )
        placed = [(LEVELS_BY_ID[label], xyz) for label, xyz in marks if label != _COCCYX_ID and np.isfinite(xyz).all()]
        centres_lps = {level: volume.to_lps(_to_ijk(xyz, direction, volume)) for level, xyz in placed}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read '{path}' ({error.strerror}); check the path.") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"'{path}' is no list of VerSe's centroids, each with its label, X, Y and Z.") from error
    if len(centres_lps) < len(placed):
        raise InputError(f"A label occurs twice in '{path}'; correct or delete one of them.")
    slack_mm = volume.spacing_mm.max()
    if outside := [level for level, centre in centres_lps.items() if volume.depth_mm(centre) < -slack_mm]:
        raise InputError(f"{', '.join(outside)} of '{path}' would lie outside the scan; give the scan that it is of.")
    return {level: centres_lps[level] for level in LEVELS if level in centres_lps}


def _to_ijk(xyz: list[float], direction: Any, volume: Volume) -> np.ndarray:
    theirs = dict(zip(direction, xyz, strict=True))
    opposite = {pair[n]: pair[1 - n] for pair in _LETTERS for n in (0, 1)}
    ours = zip(direction_of(volume), volume.size_ijk - 1, strict=True)
    return np.array([theirs[letter] if letter in theirs else last - theirs[opposite[letter]] for letter, last in ours])
