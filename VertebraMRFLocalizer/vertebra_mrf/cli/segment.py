"""Segment the vertebrae of a CT, or write seeds for another tool."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="CT", help="a volume file or a DICOM folder")
    parser.add_argument("-o", "--output", metavar="OUT", help="the masks, as OUT.seg.nrrd or OUT.nii.gz")
    parser.add_argument("--landmarks", metavar="FILE", help="start from these landmarks instead of finding them")
    parser.add_argument("--seeds", metavar="FOLDER", help="write transforms, boxes, surfaces and seed segments here")
    parser.add_argument("--model", metavar="FILE", help="a trained model (default: the bundled one)")
    parser.add_argument("--series", metavar="ID", help="which series of a DICOM folder")
    parser.add_argument("--overwrite", action="store_true", help="replace masks that another program has saved")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.cli.common import progress_bar
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.atomic import check_writable
    from vertebra_mrf.segmentation.writing import (
        SEEDS_FILE,
        check_segmentation_path,
        holds_other_work,
        write_seeds,
        write_segmentation,
    )
    from vertebra_mrf.segmenting import fit_scan

    if not (arguments.output or arguments.seeds):
        raise InputError("There is nothing to write; give -o OUT.seg.nrrd, --seeds FOLDER or both.")
    if arguments.output:
        check_segmentation_path(arguments.output)
        if Path(arguments.output).resolve() == Path(arguments.image).resolve():
            raise InputError(f"The masks would replace the scan '{arguments.image}'; give -o another name.")
    if arguments.seeds:
        check_writable(Path(arguments.seeds, SEEDS_FILE))
    for path in (arguments.output, arguments.seeds and Path(arguments.seeds, SEEDS_FILE)):
        if path and holds_other_work(path) and not arguments.overwrite:
            raise InputError(f"'{path}' was saved by another program; choose another name or add --overwrite.")
    with progress_bar() as progress:
        scan = fit_scan(
            arguments.image, arguments.landmarks, arguments.model, series=arguments.series, progress=progress
        )
    for note in scan.notes:
        print(note, file=sys.stderr)
    if not scan.fits:
        print("No vertebra to segment was found, so nothing was written.", file=sys.stderr)
        return 1
    segmentation = scan.segmentation()
    if arguments.output:
        write_segmentation(arguments.output, segmentation)
    if arguments.seeds:
        write_seeds(arguments.seeds, scan.seeds())
    for vertebra in segmentation.vertebrae:
        review = f"  Review: {' '.join(vertebra.review_reasons)}" if vertebra.needs_review else ""
        print(f"{vertebra.level:<4}{vertebra.volume_ml:6.1f} ml{review}")
    return 0
