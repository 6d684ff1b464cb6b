"""Localise a synthetic spine, with no download and no data."""

import argparse
from pathlib import Path

from vertebra_mrf.cli.common import print_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="demo", metavar="FOLDER", help="where to write (default: demo)")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.api.localizing import localize
    from vertebra_mrf.demo import synthetic_spine
    from vertebra_mrf.files.atomic import check_writable
    from vertebra_mrf.files.images import encode_volume
    from vertebra_mrf.files.markups import encode_landmarks
    from vertebra_mrf.files.ownership import Output, write_outputs
    from vertebra_mrf.files.picture import encode_picture

    scan, landmarks, picture = (Path(arguments.output) / f"synthetic{end}" for end in (".nii.gz", ".mrk.json", ".png"))
    check_writable(scan)
    print("This CT is synthetic: mean vertebrae stacked along a curve. It is no patient, and no test of accuracy.")
    volume = synthetic_spine()
    result = localize(volume)
    outputs = {scan: Output(encode_volume(volume, ".nii.gz")), landmarks: encode_landmarks(result)}
    write_outputs(outputs | {picture: encode_picture(picture, volume, result, "Synthetic CT")}, "set aside")
    print_result(result)
    print(f"Wrote {scan}, {landmarks} and {picture}.")
    return 0
