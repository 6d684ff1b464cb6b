"""Find and name the vertebrae of a scan, and write their landmarks."""

import argparse
import sys
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, print_result
from vertebra_mrf.cli.starting import model_meanwhile
from vertebra_mrf.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="OUT.mrk.json", help="the landmarks, for Slicer")
    parser.add_argument("--near", nargs=3, type=float, metavar=("R", "A", "S"), help="only the vertebra at this point")
    parser.add_argument("--level", metavar="L3", help="the name of the vertebra at --near")
    parser.add_argument("--report", metavar="OUT.json", help="confidences, review marks and measurements")
    parser.add_argument("--picture", metavar="OUT.png", help="the points on a sagittal and a coronal view")
    parser.add_argument("--centroids", metavar="OUT_ctd.json", help="the bodies' centres, in VerSe's format")
    parser.add_argument("--from-centroids", metavar="FILE", help="only the vertebrae of VerSe's file, under its names")
    parser.add_argument("--interest-points", metavar="FILE", help="a point list of candidates, for a gvf model")
    add_shared_arguments(parser, "image", "--model", "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.files.images import read_volume
    from vertebra_mrf.files.markups import read_landmarks
    from vertebra_mrf.files.ownership import write_outputs

    _check_outputs(arguments)
    listed = read_landmarks(arguments.interest_points).points_lps if arguments.interest_points else None
    with model_meanwhile(arguments.model, "api.centroids", "api.exporting") as model:
        volume = read_volume(arguments.image, series=arguments.series)

    from vertebra_mrf.api.centroids import localize_centroids
    from vertebra_mrf.api.exporting import ScanResult
    from vertebra_mrf.api.localizing import localize

    if arguments.from_centroids:
        result = localize_centroids(volume, arguments.from_centroids, model.result())
    else:
        points_lps = None if listed is None else list(listed.values())
        result = localize(
            volume, model.result(), near_ras=arguments.near, level=arguments.level, interest_points_lps=points_lps
        )
    paths = {"landmarks": arguments.output} | {
        name: getattr(arguments, name) for name in ("report", "picture", "centroids")
    }
    write_outputs(ScanResult(volume, result).outputs(**paths), "replace" if arguments.overwrite else "refuse")
    if not result.vertebrae:
        stale = [f"'{arguments.output}' is from an earlier run."] if Path(arguments.output).exists() else []
        print("No vertebra was found, so no landmarks were written.", *result.notes, *stale, file=sys.stderr)
        return 1
    print_result(result)
    return 0


def _check_outputs(arguments: argparse.Namespace) -> None:
    from vertebra_mrf.files.markups import check_landmarks_name
    from vertebra_mrf.files.ownership import check_outputs
    from vertebra_mrf.files.report import check_report_name

    check_outputs(
        filter(None, (arguments.output, arguments.report, arguments.picture, arguments.centroids)),
        filter(None, (arguments.image, arguments.model, arguments.interest_points, arguments.from_centroids)),
        overwrite=arguments.overwrite,
    )
    check_landmarks_name(arguments.output)
    if arguments.from_centroids and (arguments.near or arguments.level or arguments.interest_points):
        raise InputError("The centroids say where to look; leave out --near, --level and --interest-points.")
    if arguments.centroids and not arguments.centroids.lower().endswith(".json"):
        raise InputError(f"Centroids are written as JSON, so '{arguments.centroids}' must end in _ctd.json.")
    if arguments.report:
        check_report_name(arguments.report)
    if arguments.picture:
        from vertebra_mrf.files.picture import check_picture_name

        check_picture_name(arguments.picture)
