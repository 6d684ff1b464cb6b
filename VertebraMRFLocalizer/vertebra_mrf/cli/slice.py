"""Write the axial slice through a vertebra, and say where it lies."""

import argparse
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments
from vertebra_mrf.cli.starting import model_meanwhile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", default="L3", metavar="L3", help="the vertebra (default: L3)")
    parser.add_argument("-o", "--output", metavar="OUT", help="OUT.nii.gz, OUT.nrrd, OUT.png, or OUT.dcm for a copy")
    parser.add_argument("--report", metavar="OUT.json", help="its position, DICOM instance and reasons for review")
    add_shared_arguments(parser, "image", "--landmarks", "--model", "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.anatomy.levels import parse_level
    from vertebra_mrf.files.axial_slices import check_slice_name, encode_slice
    from vertebra_mrf.files.images import read_volume
    from vertebra_mrf.files.ownership import check_outputs, write_outputs
    from vertebra_mrf.files.report import check_report_name

    paths = [Path(path) for path in (arguments.output, arguments.report) if path]
    check_outputs(paths, filter(None, (arguments.image, arguments.landmarks)), overwrite=arguments.overwrite)
    if arguments.output:
        check_slice_name(arguments.output)
    if arguments.report:
        check_report_name(arguments.report)
    level = parse_level(arguments.level)
    with model_meanwhile(arguments.model, "api.reslicing") as model:
        volume = read_volume(arguments.image, series=arguments.series)

    from vertebra_mrf.api.reslicing import axial_slice

    found = axial_slice(volume, level, arguments.landmarks, model.result())
    write_outputs({path: encode_slice(path, found) for path in paths}, "replace" if arguments.overwrite else "refuse")
    print(f"{found.level}: slice {found.index} along {'ijk'[found.axis]}, counted from 0, at z = {found.z_mm:.1f} mm")
    if found.dicom_file:
        frame = f", frame {found.frame_number}" if found.frame_number else ""
        print(f"DICOM instance {found.instance_number or 'without a number'}{frame}: {found.dicom_file}")
    if found.needs_review:
        print("Review:", *found.review_reasons)
    for note in found.notes:
        print(note)
    return 0
