"""Resample a CT along its spine, so that one view shows every level with its ribs."""

import argparse
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, print_result
from vertebra_mrf.cli.starting import model_meanwhile
from vertebra_mrf.errors import InputError

_VOLUMES, _PICTURES = (".nii.gz", ".nii", ".nrrd", ".mha"), (".png", ".jpg", ".jpeg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="OUT.nii.gz, OUT.nrrd, or OUT.png")
    parser.add_argument("--points", metavar="OUT.mrk.json", help="the landmarks in the straightened volume")
    parser.add_argument("--step", type=float, default=1.0, metavar="MM", help="the size of its voxels (default: 1)")
    add_shared_arguments(parser, "image", "--landmarks", "--model", "--series", "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.files.images import encode_volume, read_volume, suffix_of
    from vertebra_mrf.files.markups import check_landmarks_name, encode_landmarks
    from vertebra_mrf.files.ownership import Output, check_outputs, write_outputs

    path = Path(arguments.output)
    if not (suffix := suffix_of(path, _VOLUMES + _PICTURES)):
        raise InputError(f"Cannot write the straightened spine as '{path}'; end the name in .nii.gz, .nrrd or .png.")
    if arguments.points:
        check_landmarks_name(arguments.points)
    inputs = filter(None, (arguments.image, arguments.landmarks))
    check_outputs(filter(None, (path, arguments.points)), inputs, overwrite=arguments.overwrite)
    with model_meanwhile(arguments.model, "api.reslicing") as model:
        volume = read_volume(arguments.image, series=arguments.series)

    from vertebra_mrf.api.reslicing import located, straighten
    from vertebra_mrf.files.straight_picture import straight_picture

    volume, localization = located(volume, arguments.landmarks, model.result(), None)
    outputs = {path: straight_picture(volume, localization).encoded(path)} if suffix in _PICTURES else {}
    if suffix in _VOLUMES or arguments.points:
        image, points = straighten(volume, localization, step_mm=arguments.step)
        if suffix in _VOLUMES:
            outputs[path] = Output(encode_volume(image, suffix))
        if arguments.points:
            outputs[Path(arguments.points)] = encode_landmarks(points.as_untouched())
    write_outputs(outputs, "replace" if arguments.overwrite else "refuse")
    print_result(localization)
    return 0
