"""Slicer's markups files: .mrk.json in and out, and the older .fcsv in."""

import csv
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.counts import Count
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Point, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, encode_text
from vertebra_mrf.files.descriptions import description_of
from vertebra_mrf.files.fcsv import fcsv_points
from vertebra_mrf.files.labels import LabelledPoint, vertebrae_of
from vertebra_mrf.files.ownership import Output, write_outputs
from vertebra_mrf.files.positions import is_placed, lps_sign, parse_position
from vertebra_mrf.geometry.frames import flip_ras_lps
from vertebra_mrf.geometry.volume import Volume

LANDMARK_SUFFIXES = (".mrk.json", ".fcsv")
MAX_FILE_BYTES = 1 << 26

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
_OURS = "vertebraMRF"  # Slicer drops this key on saving, which suits what editing would make stale


def read_landmarks(path: PathLike) -> Localization:
    """Read a Slicer point list.

    Parameters
    ----------
    path : path
        A .mrk.json or .fcsv file, in LPS or RAS, with labels such as ``L3-PS``.

    Returns
    -------
    Localization
        In LPS, with the origins, confidences and reasons for review that the file holds.

    Examples
    --------
    >>> import vertebra_mrf
    >>> vertebra_mrf.localize(vertebra_mrf.synthetic_spine()).save("found.mrk.json")
    >>> first = vertebra_mrf.read_landmarks("found.mrk.json").vertebrae[0]
    >>> first.level, first.landmarks[0].origin
    ('T9', 'predicted')
    """
    file = Path(path)
    try:
        if not 0 < file.stat().st_size <= MAX_FILE_BYTES:
            raise ValueError(f"it is empty, or larger than {MAX_FILE_BYTES >> 20} MB")
        if file.suffix.lower() == ".fcsv":
            return Localization(vertebrae_of(fcsv_points(file.read_bytes()), f"'{path}'"))
        return decode_landmarks(file.read_bytes(), f"'{path}'")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read '{path}' ({error.strerror}); check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        cause = cause if isinstance(error, ValueError) else "it is not a point list"
        raise InputError(f"Cannot read landmarks from '{path}' ({cause}); save it from Slicer as .mrk.json.") from error


def require_inside(localization: Localization, volume: Volume, source: str = "the landmarks") -> None:
    """Refuse points that lie outside the scan by more than a voxel and 2 mm. `source` names them in the message."""
    points = localization.points_lps
    positions = np.reshape(list(points.values()), (-1, 3))
    slack_mm = 2.0 + volume.spacing_mm.max()
    outside = [label for label, depth in zip(points, volume.depth_mm(positions), strict=True) if depth < -slack_mm]
    if not outside:
        return
    if volume.contains(flip_ras_lps(positions)).all():
        cure = "they would fit with x and y negated, so check whether the file is in RAS or LPS"
    else:
        cure = "check that they belong to this scan, and mark points that are out of view as missing"
    raise InputError(
        f"{len(outside)} of {len(points)} points of {source}, such as {outside[0]}, lie outside the scan; {cure}."
    )


def check_landmarks_name(path: PathLike) -> None:
    """Refuse a name under which Slicer would not open the file as a point list."""
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"Landmarks are written as Slicer markups, so '{path}' must end in .mrk.json.")


def write_landmarks(path: PathLike, localization: Localization) -> None:
    """Write a Slicer point list in LPS, replacing any file of that name. `save` keeps a file that somebody edited.

    Parameters
    ----------
    path : path
        Ends in .mrk.json. Missing folders are made.
    localization : Localization
        What to write.

    Examples
    --------
    >>> import vertebra_mrf
    >>> corner = vertebra_mrf.Landmark("PS", (-6.0, -5.0, -97.0))
    >>> mine = vertebra_mrf.Localization((vertebra_mrf.Vertebra("L1", (corner,)),))
    >>> vertebra_mrf.write_landmarks("mine.mrk.json", mine)
    >>> vertebra_mrf.read_landmarks("mine.mrk.json") == mine
    True
    """
    check_landmarks_name(path)
    write_outputs({Path(path): encode_landmarks(localization)}, "replace")


def encode_landmarks(localization: Localization) -> Output:
    vertebrae = localization.vertebrae
    points = [_control_point(vertebra, landmark) for vertebra in vertebrae for landmark in vertebra.landmarks]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points}
    centres = {v.level: _rounded(v.pose_centre_lps) for v in vertebrae if v.pose_centre_lps is not None}
    ours: dict[str, Any] = {"notes": localization.notes, "centresLPS": centres}
    ours |= {"count": asdict(localization.count)} if localization.count else {}
    text = json.dumps({"@schema": SCHEMA, "markups": [markup], _OURS: ours}, indent=1) + "\n"
    return Output(encode_text(text), computed=localization.is_untouched)


def _control_point(vertebra: Vertebra, landmark: Landmark) -> dict[str, Any]:
    position = landmark.position_lps
    return {
        "label": vertebra.label(landmark.code),
        "description": description_of(landmark, vertebra),
        "position": "" if position is None else _rounded(position),
        "positionStatus": "missing" if position is None else "defined",
    }


def _rounded(point: Point) -> list[float]:
    return [round(float(value), 4) for value in point]


def decode_landmarks(data: bytes, source: str) -> Localization:
    """From the bytes of a .mrk.json file."""
    document = json.loads(data)
    if isinstance(document, list) and any("label" in entry for entry in document):
        raise InputError(f"{source} holds only VerSe's centroids; make landmarks with: localize CT --from-centroids.")
    lists = [markup for markup in document["markups"] if markup.get("type", "Fiducial") == "Fiducial"]
    if not lists:
        raise ValueError("it holds no point list")
    vertebrae = vertebrae_of((point for markup in lists for point in _json_points(markup)), source)
    ours = document.get(_OURS, {})
    centres = {level: parse_position(centre, 1.0, level) for level, centre in ours.get("centresLPS", {}).items()}
    return Localization(
        tuple(replace(vertebra, pose_centre_lps=centres.get(vertebra.level)) for vertebra in vertebrae),
        tuple(map(str, ours.get("notes", ()))),
        count=_count_of(ours["count"]) if "count" in ours else None,
    )


def _count_of(stored: dict[str, Any]) -> Count:
    fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    return Count(**fields)


def _json_points(markup: dict[str, Any]) -> Iterator[LabelledPoint]:
    sign = lps_sign(markup.get("coordinateSystem", "LPS"))
    units = markup.get("coordinateUnits", "mm")
    if (units[0] if isinstance(units, list) else units) != "mm":
        raise ValueError(f"its unit is {units}, not mm")
    for point in markup.get("controlPoints") or ():
        label, position = point.get("label") or "", point.get("position")
        placed = is_placed(point.get("positionStatus") or "", label) and position
        yield label, parse_position(position, sign, label) if placed else None, point.get("description") or ""
