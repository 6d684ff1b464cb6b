"""Segment the vertebrae of a CT, with their parts, points and surfaces, or write seeds for another tool."""

import argparse
import sys
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, progress_bar
from vertebra_mrf.cli.starting import model_meanwhile
from vertebra_mrf.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="the masks, as OUT.seg.nrrd, OUT.nii.gz or OUT.dcm")
    parser.add_argument("--parts", metavar="OUT", help="each level's body, arch, disc and canal, in the same formats")
    parser.add_argument("--points", metavar="OUT.mrk.json", help="the landmarks, with those derived from the surfaces")
    parser.add_argument("--masks", metavar="FOLDER", help="a mask for each level, under TotalSegmentator's names")
    parser.add_argument("--meshes", metavar="FOLDER", help="a closed surface for each level, as STL")
    parser.add_argument("--seeds", metavar="FOLDER", help="write transforms, boxes, surfaces and seed segments here")
    add_shared_arguments(parser, "image", "--landmarks", "--model", "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.files.dicom_seg import check_dicom_seg
    from vertebra_mrf.files.images import read_volume
    from vertebra_mrf.files.markups import encode_landmarks
    from vertebra_mrf.files.ownership import write_outputs
    from vertebra_mrf.segmentation import writing

    _check_outputs(arguments)
    with model_meanwhile(arguments.model, "api.fitting") as model:
        volume = read_volume(arguments.image, series=arguments.series)

    from vertebra_mrf.api.fitting import fit_scan

    if any(path and path.lower().endswith(".dcm") for path in (arguments.output, arguments.parts)):
        check_dicom_seg(volume)
    with progress_bar() as progress:
        scan = fit_scan(volume, arguments.landmarks, model.result(), progress=progress)
    for note in scan.notes:
        print(note, file=sys.stderr)
    if not scan.fits:
        print("No vertebra to segment was found, so nothing was written.", file=sys.stderr)
        return 1
    segmentation = scan.segmentation()
    outputs = writing.encode_seeds(arguments.seeds, scan.seeds()) if arguments.seeds else {}
    if arguments.output:
        outputs[Path(arguments.output)] = writing.encode_segmentation(arguments.output, segmentation, volume)
    if arguments.parts:
        outputs[Path(arguments.parts)] = writing.encode_parts(arguments.parts, segmentation, volume)
    if arguments.points:  # they can be made again from the scan and any --landmarks
        outputs[Path(arguments.points)] = encode_landmarks(segmentation.points.as_untouched())
    if arguments.masks:
        outputs |= writing.encode_level_masks(arguments.masks, segmentation)
    if arguments.meshes:
        outputs |= writing.encode_meshes(arguments.meshes, segmentation)
    write_outputs(outputs, "replace" if arguments.overwrite else "refuse")
    for vertebra in segmentation.vertebrae:
        review = f"  Review: {' '.join(vertebra.review_reasons)}" if vertebra.needs_review else ""
        print(f"{vertebra.level:<4}{vertebra.volume_ml:6.1f} ml{review}")
    return 0


def _check_outputs(arguments: argparse.Namespace) -> None:
    from vertebra_mrf.files.markups import check_landmarks_name
    from vertebra_mrf.files.ownership import check_outputs
    from vertebra_mrf.segmentation.writing import SEEDS_FILE, check_folder_name, check_segmentation_name

    files = [arguments.output, arguments.parts, arguments.points]
    folders = {"Masks": arguments.masks, "Meshes": arguments.meshes, "Seeds": arguments.seeds}
    if not any([*files, *folders.values()]):
        raise InputError("There is nothing to write; give -o OUT.seg.nrrd, --seeds FOLDER or another output.")
    for path in filter(None, files[:2]):
        check_segmentation_name(path)
    if arguments.points:
        check_landmarks_name(arguments.points)
    for what, folder in folders.items():
        if folder:
            check_folder_name(folder, what)
    paths = filter(None, (*files, arguments.seeds and Path(arguments.seeds, SEEDS_FILE)))
    check_outputs(paths, filter(None, (arguments.image, arguments.landmarks)), overwrite=arguments.overwrite)
