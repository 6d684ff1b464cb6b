"""The points of Slicer's older .fcsv files."""

import csv
import io
from collections.abc import Iterator

from vertebra_mrf.files.labels import LabelledPoint
from vertebra_mrf.files.positions import is_placed, lps_sign, parse_position

_MARKUPS_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SLICER_3_COLUMNS = "label,x,y,z,sel,vis"


def fcsv_points(data: bytes) -> Iterator[LabelledPoint]:
    """Parse the points of a .fcsv file.

    A file that names no coordinate system is LPS if it has a version line and RAS if not, as in Slicer.
    """
    header: dict[str, str] = {}
    reader = csv.reader(io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=""), skipinitialspace=True)
    for row in reader:
        if not "".join(row).strip():
            continue
        if row[0].lstrip().startswith("#"):
            key, _, value = ",".join(row).strip(", ").lower().partition("=")
            header[key.strip("# ")] = value
            continue
        versioned = "markups fiducial file version" in header
        columns = header.get("columns", _MARKUPS_COLUMNS if versioned or len(row) > 6 else _SLICER_3_COLUMNS)
        names = [*map(str.strip, columns.split(",")), "status"]  # Slicer's header omits the status column
        cells = dict(zip(names, row, strict=False))
        if not {"label", *"xyz"} <= cells.keys():
            raise ValueError(f"line {reader.line_num} does not have Slicer's comma-separated columns")
        label, sign = cells["label"], lps_sign(header.get("coordinatesystem", "LPS" if versioned else "RAS"))
        if "\ufffd" in label:
            raise ValueError(f"the label on line {reader.line_num} is not UTF-8 text")
        placed = is_placed(cells.get("status", ""), label)
        yield label, parse_position([cells[a] for a in "xyz"], sign, label) if placed else None, cells.get("desc", "")
