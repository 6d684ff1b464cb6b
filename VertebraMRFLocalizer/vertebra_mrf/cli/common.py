"""What several commands share: options, the progress bar and the printed result."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.progress import Progress

if TYPE_CHECKING:
    from vertebra_mrf.anatomy.landmarks import Localization


_SHARED_ARGUMENTS: dict[str, dict[str, Any]] = {
    "image": {"metavar": "CT", "help": "a NIfTI, NRRD or MetaImage file, or a DICOM folder"},
    "dataset": {"metavar": "DATASET", "help": "a folder of scans, each with its CASE.mrk.json"},
    "--landmarks": {"metavar": "FILE", "help": "start from these landmarks instead of finding them"},
    "--model": {"metavar": "FILE", "help": "a trained model (default: the bundled one)"},
    "--series": {"metavar": "ID", "help": "which series of a DICOM folder: its number, or 'largest'"},
    "--overwrite": {"action": "store_true", "help": "replace outputs that a person made or edited"},
    "--seed": {"type": int, "default": 0, "metavar": "N", "help": "the same seed gives the same result"},
    "--cache": {"metavar": "FOLDER", "help": "keep finished stages of training here and reuse them"},
}


def add_shared_arguments(parser: argparse._ActionsContainer, *names: str) -> None:
    """Add arguments that mean the same in every command, to a parser or to one of its groups."""
    for name in names:
        parser.add_argument(name, **_SHARED_ARGUMENTS[name])


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress on standard error once the work has taken two seconds. A log gets a line now and then instead."""
    import sys

    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:20}| {elapsed} {desc}"
    interval = 0.2 if sys.stderr.isatty() else 15
    with tqdm(total=1.0, bar_format=layout, leave=False, delay=2, mininterval=interval, miniters=0) as bar:

        def report(share: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(max(0.0, min(share, 0.999) - bar.n))

        yield report


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=("default", "thesis", "gvf"), default="default")
    parser.add_argument("--levels", metavar="L1-L5", help="only these levels")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change a setting of the MRF")
    parser.add_argument("--shapes", metavar="FOLDER", help="further label maps without CT, for the shape model")
    add_shared_arguments(parser, "dataset", "--seed", "--cache")


def training_options(arguments: argparse.Namespace) -> dict[str, Any]:
    for item in arguments.set:
        if "=" not in item:
            raise InputError(f"'{item}' is no setting; write it as NAME=VALUE.")
    options = {name: getattr(arguments, name) for name in ("preset", "levels", "seed", "shapes", "cache")}
    return options | {"settings": dict(item.split("=", 1) for item in arguments.set)}


def print_result(localization: "Localization") -> None:
    """Print a line for each vertebra, with what needs review and why."""
    print("level  points  confidence  name")
    for vertebra in localization.vertebrae:
        points = f"{len(vertebra.points_lps)}/{len(vertebra.landmarks)}"
        review = f"  needs_review: {' '.join(vertebra.review_reasons)}" if vertebra.needs_review else ""
        confidences = f"{vertebra.confidence:10.2f}  {vertebra.level_confidence:.2f}"
        print(f"{vertebra.level or '-':5}  {points:>6}  {confidences}{review}")
    for note in dict.fromkeys([*([localization.count.text()] if localization.count else []), *localization.notes]):
        print(note)
