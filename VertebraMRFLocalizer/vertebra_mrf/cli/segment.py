"""Segment the vertebrae of a CT, or write seeds for another tool."""

import argparse
import sys
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="the masks, as OUT.seg.nrrd or OUT.nii.gz")
    parser.add_argument("--landmarks", metavar="FILE", help="start from these landmarks instead of finding them")
    parser.add_argument("--seeds", metavar="FOLDER", help="write transforms, boxes, surfaces and seed segments here")
    add_shared_arguments(parser, "image", "--model", "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.files.ownership import check_outputs, write_outputs
    from vertebra_mrf.segmentation.writing import SEEDS_FILE, check_segmentation_name, encode_seeds, encode_segmentation
    from vertebra_mrf.segmenting import fit_scan

    if not (arguments.output or arguments.seeds):
        raise InputError("There is nothing to write; give -o OUT.seg.nrrd, --seeds FOLDER or both.")
    if arguments.output:
        check_segmentation_name(arguments.output)
    paths = filter(None, (arguments.output, arguments.seeds and Path(arguments.seeds, SEEDS_FILE)))
    check_outputs(paths, [arguments.image], overwrite=arguments.overwrite)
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
    outputs = encode_seeds(arguments.seeds, scan.seeds()) if arguments.seeds else {}
    if arguments.output:
        outputs[Path(arguments.output)] = encode_segmentation(arguments.output, segmentation)
    write_outputs(outputs, "replace" if arguments.overwrite else "refuse")
    for vertebra in segmentation.vertebrae:
        review = f"  Review: {' '.join(vertebra.review_reasons)}" if vertebra.needs_review else ""
        print(f"{vertebra.level:<4}{vertebra.volume_ml:6.1f} ml{review}")
    return 0
