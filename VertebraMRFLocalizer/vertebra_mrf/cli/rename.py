"""Correct the names of the vertebrae in a landmark file or a mask."""

import argparse
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments
from vertebra_mrf.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="LANDMARKS|MASK", help="a point list, a label map or a folder of masks")
    parser.add_argument("names", nargs="+", metavar="OLD=NEW", help="such as L2=L3; from one pair, the others follow")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a .mrk.json, .nii.gz or .seg.nrrd file")
    parser.add_argument("--only", action="store_true", help="change no other vertebra; can join two labels of a mask")
    add_shared_arguments(parser, "--overwrite")


def run(arguments: argparse.Namespace) -> int:
    from dataclasses import replace

    from vertebra_mrf.anatomy.landmarks import Localization
    from vertebra_mrf.api.renaming import renamed_with_changes
    from vertebra_mrf.files.markups import check_landmarks_name, encode_landmarks
    from vertebra_mrf.files.ownership import check_outputs, write_outputs
    from vertebra_mrf.segmentation.mask_doubts import mask_doubts
    from vertebra_mrf.segmentation.writing import encode_label_map

    check_outputs([arguments.output], [arguments.source], overwrite=arguments.overwrite)
    result, changes = renamed_with_changes(arguments.source, _names(arguments.names), only=arguments.only)
    if isinstance(result, Localization):
        check_landmarks_name(arguments.output)
        output, doubts = encode_landmarks(result), {v.level: v.level_doubts for v in result.vertebrae}
    else:
        doubts = mask_doubts(result)
        output = encode_label_map(arguments.output, result, doubts)
    outputs = {Path(arguments.output): replace(output, computed=False)}
    write_outputs(outputs, "replace" if arguments.overwrite else "refuse")
    for old, new in changes.items():
        review = f"  Review: {' '.join(doubts[new])}" if doubts.get(new) else ""
        print(f"{old:<4}{'stays' if old == new else f'is now {new}'}{review}")
    if not isinstance(result, Localization):
        print(*result.notes, "The output has VerSe's ids, and holds only vertebrae, sacrum, hips and femora.", sep="\n")
    return 0


def _names(pairs: list[str]) -> dict[str, str]:
    names = {}
    for pair in pairs:
        old, sign, new = pair.upper().partition("=")
        if not sign or old.strip() in names:
            raise InputError(f"'{pair}' is not understood; name each vertebra once, as OLD=NEW, such as L2=L3.")
        names[old.strip()] = new
    return names
