"""Measure heights, discs, angles and density from a landmark file."""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("landmarks", metavar="LANDMARKS", help="a .mrk.json or .fcsv file")
    parser.add_argument("--image", metavar="CT", help="the scan, for bone density")
    parser.add_argument("--series", metavar="ID", help="which series of a DICOM folder")
    parser.add_argument("-o", "--output", metavar="OUT.csv", help="also write the table as CSV")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.hounsfield import require_ct
    from vertebra_mrf.files.images import read_volume
    from vertebra_mrf.files.markups import read_landmarks
    from vertebra_mrf.files.tables import write_csv
    from vertebra_mrf.measurements.results import COLUMNS
    from vertebra_mrf.measurements.run import measure
    from vertebra_mrf.measurements.text import table_text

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
    print(table_text(rows))
    if doubtful := [vertebra.level for vertebra in localization.vertebrae if vertebra.level and vertebra.needs_review]:
        print(f"The landmarks of {', '.join(doubtful)} are marked for review, and so may give wrong values.")
    return 0
