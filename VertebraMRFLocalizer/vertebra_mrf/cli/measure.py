"""Measure heights, fractures, density, pedicles, the canal and angles from a CT, a mask or a landmark file."""

import argparse
import sys
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, progress_bar
from vertebra_mrf.cli.starting import model_meanwhile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="CT|MASK|LANDMARKS", help="a scan, a label map, or a .mrk.json or .fcsv file")
    parser.add_argument("--image", metavar="CT", help="the scan of a mask or of landmarks")
    parser.add_argument("-o", "--output", metavar="OUT.csv", help="also write the table as CSV")
    parser.add_argument("--points", metavar="OUT.mrk.json", help="also write the points that it was measured from")
    add_shared_arguments(parser, "--model", "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.hounsfield import require_ct
    from vertebra_mrf.files.markups import check_landmarks_name, encode_landmarks
    from vertebra_mrf.files.ownership import check_outputs, write_outputs
    from vertebra_mrf.files.sources import read_inputs
    from vertebra_mrf.files.tables import encode_csv

    if arguments.output and not arguments.output.lower().endswith(".csv"):
        raise InputError(f"The table is written as CSV, so '{arguments.output}' must end in .csv.")
    if arguments.points:
        check_landmarks_name(arguments.points)
    inputs = list(filter(None, [arguments.source, arguments.image]))
    check_outputs(filter(None, [arguments.output, arguments.points]), inputs, overwrite=arguments.overwrite)
    with model_meanwhile(arguments.model, "api.measuring") as model:
        source, volume = read_inputs(arguments.source, arguments.image, arguments.series)

    from vertebra_mrf.api.measuring import measure_source
    from vertebra_mrf.measurements.results import COLUMNS
    from vertebra_mrf.measurements.text import table_text

    if volume:
        require_ct(volume)
    with progress_bar() as progress:
        measurements, points = measure_source(source, volume, model.result(), progress)
    for note in measurements.notes:
        print(note, file=sys.stderr)
    if not measurements.items:
        cure = "; labels must look like L3-PS" if source.landmarks else ""
        print(f"'{arguments.source}' holds no vertebra{cure}.", file=sys.stderr)
        return 1
    outputs = {Path(arguments.output): encode_csv(COLUMNS, measurements.rows())} if arguments.output else {}
    if arguments.points:
        outputs[Path(arguments.points)] = encode_landmarks(points.as_untouched())  # they can be made again
    write_outputs(outputs, "replace" if arguments.overwrite else "refuse")
    print(table_text(measurements.rows()))
    return 0
