"""Measure heights, discs, angles and density from a landmark file."""

import argparse
import sys
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("landmarks", metavar="LANDMARKS", help="a .mrk.json or .fcsv file")
    parser.add_argument("--image", metavar="CT", help="the scan, for bone density")
    parser.add_argument("--series", metavar="ID", help="which series of a DICOM folder")
    parser.add_argument("-o", "--output", metavar="OUT.csv", help="also write the table as CSV")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.images import read_volume, require_ct
    from vertebra_mrf.files.markups import read_landmarks
    from vertebra_mrf.files.tables import write_csv
    from vertebra_mrf.measurements.results import COLUMNS
    from vertebra_mrf.measurements.run import measure

    if arguments.output and not arguments.output.lower().endswith(".csv"):
        raise InputError(f"The table is written as CSV, so '{arguments.output}' must end in .csv.")
    localization, volume = read_landmarks(arguments.landmarks), None
    if arguments.image:
        volume = read_volume(arguments.image, series=arguments.series)
        require_ct(volume)
    rows = measure(localization, volume).rows()
    if not rows:
        print(f"'{arguments.landmarks}' holds no vertebra; labels must look like L3-PS.", file=sys.stderr)
        return 1
    if arguments.output:
        write_csv(arguments.output, COLUMNS, rows)
    print(_text(rows))
    if doubtful := [vertebra.level for vertebra in localization.vertebrae if vertebra.level and vertebra.needs_review]:
        print(f"The landmarks of {', '.join(doubtful)} are marked for review, and so may give wrong values.")
    return 0


_HEADINGS = {
    "anterior_height_mm": ("front", "mm"),
    "posterior_height_mm": ("back", "mm"),
    "wedge_ratio": ("wedge", ""),
    "body_depth_mm": ("depth", "mm"),
    "coronal_tilt_deg": ("tilt", "deg"),
    "axial_rotation_deg": ("rotation", "deg"),
    "density_hu": ("density", "HU"),
    "anterior_disc_height_mm": ("disc front", "mm"),
    "posterior_disc_height_mm": ("disc back", "mm"),
    "slip_mm": ("slip", "mm"),
    "disc_angle_deg": ("disc", "deg"),
    "segment_angle_deg": ("segment", "deg"),
}


def _text(rows: list[dict[str, Any]]) -> str:
    def number(value: float | None, unit: str) -> str:
        decimals = {"": 2, "HU": 0}.get(unit, 1)
        return "-" if value is None else f"{value:z.{decimals}f}"

    *levels, spine = rows
    columns = [["level", "", *(row["level"] for row in levels)]]
    columns += [[*heading, *(number(row[key], heading[1]) for row in levels)] for key, heading in _HEADINGS.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    curves = {
        "Kyphosis T4-T12": spine["kyphosis_t4_t12_deg"],
        "Lordosis L1-S1": spine["lordosis_l1_s1_deg"],
        f"Cobb angle {spine['cobb_levels'] or ''}".strip(): spine["cobb_angle_deg"],
    }
    lines = ["  ".join(cells) for cells in zip(*padded, strict=True)]
    return "\n".join([*lines, "", *(f"{name} (deg): {number(value, 'deg')}" for name, value in curves.items())])
