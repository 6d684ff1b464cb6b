"""What several commands share: the progress bar, the options of training and the printed result."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.progress import Progress

if TYPE_CHECKING:
    from vertebra_mrf.anatomy.landmarks import Localization


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, once the work has taken two seconds. A log gets a line now and then instead."""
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
    parser.add_argument("dataset", metavar="DATASET", help="a folder of scans, each with its CASE.mrk.json")
    parser.add_argument("--preset", choices=("default", "thesis", "gvf"), default="default")
    parser.add_argument("--levels", metavar="L1-L5", help="only these levels")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same model")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change a setting of the MRF")
    parser.add_argument("--shapes", metavar="FOLDER", help="further label maps without CT, for the shape model")
    parser.add_argument("--cache", metavar="FOLDER", help="keep finished stages here and reuse them")


def training_options(arguments: argparse.Namespace) -> dict[str, Any]:
    for item in arguments.set:
        if "=" not in item:
            raise InputError(f"'{item}' is no setting; write it as NAME=VALUE.")
    options = {name: getattr(arguments, name) for name in ("preset", "levels", "seed", "shapes", "cache")}
    return options | {"settings": dict(item.split("=", 1) for item in arguments.set)}


def print_result(localization: "Localization") -> None:
    """A line for each vertebra, with what needs review and why."""
    print("level  points  confidence  name")
    for vertebra in localization.vertebrae:
        points = f"{len(vertebra.points_lps)}/{len(vertebra.landmarks)}"
        review = f"  needs_review: {' '.join(vertebra.review_reasons)}" if vertebra.needs_review else ""
        chances = f"{vertebra.confidence:10.2f}  {vertebra.level_confidence:.2f}"
        print(f"{vertebra.level or '-':5}  {points:>6}  {chances}{review}")
    for note in localization.notes:
        print(note)
