"""Find and name the vertebrae of a scan, and write their landmarks."""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="CT", help="a NIfTI, NRRD or MetaImage file, or a DICOM folder")
    parser.add_argument("-o", "--output", required=True, metavar="OUT.mrk.json", help="the landmarks, for Slicer")
    parser.add_argument("--model", metavar="FILE", help="a trained model (default: the bundled one)")
    parser.add_argument("--near", nargs=3, type=float, metavar=("R", "A", "S"), help="only the vertebra at this point")
    parser.add_argument("--level", metavar="L3", help="the name of the vertebra at --near")
    parser.add_argument("--series", metavar="ID", help="which series of a DICOM folder: its number, or 'largest'")
    parser.add_argument("--report", metavar="OUT.json", help="confidences, review marks and measurements")
    parser.add_argument("--picture", metavar="OUT.png", help="the points on a sagittal and a coronal view")
    parser.add_argument("--interest-points", metavar="FILE", help="a point list of candidates, for a gvf model")
    parser.add_argument("--overwrite", action="store_true", help="replace the output even if a person has edited it")


def run(arguments: argparse.Namespace) -> int:
    from concurrent.futures import ThreadPoolExecutor

    from vertebra_mrf.cli.common import print_result
    from vertebra_mrf.files.images import read_volume
    from vertebra_mrf.files.markups import read_landmarks, write_landmarks
    from vertebra_mrf.localizing import localize
    from vertebra_mrf.model import load_model

    _check_outputs(arguments)
    listed = read_landmarks(arguments.interest_points).points_lps if arguments.interest_points else None
    with ThreadPoolExecutor(1) as pool:  # both mostly inflate, which needs no interpreter lock
        model = pool.submit(load_model, arguments.model)
        volume = read_volume(arguments.image, series=arguments.series)
    result = localize(
        volume,
        model.result(),
        near_ras=arguments.near,
        level=arguments.level,
        interest_points_lps=None if listed is None else list(listed.values()),
    )
    if arguments.report:
        from vertebra_mrf.files.report import write_report
        from vertebra_mrf.measurements.run import measure

        hounsfield = model.result().preset != "gvf"
        write_report(arguments.report, result, measure(result, volume if hounsfield else None))
    if arguments.picture:
        from vertebra_mrf.files.picture import write_picture

        write_picture(arguments.picture, volume, result)
    if not result.vertebrae:
        print("No vertebra was found, so no landmarks were written.", *result.notes, file=sys.stderr)
        return 1
    write_landmarks(arguments.output, result)
    print_result(result)
    return 0


def _check_outputs(arguments: argparse.Namespace) -> None:
    from pathlib import Path

    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.atomic import check_writable
    from vertebra_mrf.files.images import suffix_of
    from vertebra_mrf.files.markups import check_landmarks_name, holds_manual_work

    check_landmarks_name(arguments.output)
    if arguments.picture:
        from vertebra_mrf.files.picture import check_picture_name

        check_picture_name(arguments.picture)
    taken = [Path(path).resolve() for path in (arguments.image, arguments.model, arguments.interest_points) if path]
    for path in filter(None, (arguments.output, arguments.report, arguments.picture)):
        check_writable(path)
        if Path(path).resolve() in taken:
            raise InputError(f"'{path}' is named twice and would be overwritten; choose another name.")
        taken.append(Path(path).resolve())
    if arguments.report and suffix_of(Path(arguments.report), (".mrk.json", ".json")) != ".json":
        raise InputError(f"A report is JSON but no landmark file, so '{arguments.report}' must end in a plain .json.")
    if holds_manual_work(arguments.output) and not arguments.overwrite:
        raise InputError(f"'{arguments.output}' holds more than predictions; choose another name or add --overwrite.")
