"""Measure heights, discs, angles and density from a landmark file."""

import argparse
import sys

from vertebra_mrf.cli.common import add_shared_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("landmarks", metavar="LANDMARKS", help="a .mrk.json or .fcsv file")
    parser.add_argument("--image", metavar="CT", help="the scan, for bone density")
    parser.add_argument("-o", "--output", metavar="OUT.csv", help="also write the table as CSV")
    add_shared_arguments(parser, "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.api.measuring import measure
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.hounsfield import require_ct
    from vertebra_mrf.files.images import read_volume
    from vertebra_mrf.files.markups import read_landmarks
    from vertebra_mrf.files.ownership import check_outputs
    from vertebra_mrf.measurements.text import table_text

    if arguments.output and not arguments.output.lower().endswith(".csv"):
        raise InputError(f"The table is written as CSV, so '{arguments.output}' must end in .csv.")
    check_outputs(filter(None, [arguments.output]), overwrite=arguments.overwrite)
    localization, volume = read_landmarks(arguments.landmarks), None
    if arguments.image:
        volume = read_volume(arguments.image, series=arguments.series)
        require_ct(volume)
    measurements = measure(localization, volume)
    if not measurements.items:
        print(f"'{arguments.landmarks}' holds no vertebra; labels must look like L3-PS.", file=sys.stderr)
        return 1
    if arguments.output:
        measurements.save(arguments.output, overwrite=arguments.overwrite)
    print(table_text(measurements.rows()))
    return 0
