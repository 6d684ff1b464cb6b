"""Repeat the thesis's experiment on single lumbar vertebrae, and write its tables and a plot."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="for the tables and the plot")
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="split by patient (default: 5)")
    parser.add_argument("--no-default", action="store_true", help="leave out the default preset, which trains longest")
    add_shared_arguments(parser, "dataset", "--seed", "--cache")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.evaluation.thesis_experiment import default_trials, thesis_trials
    from vertebra_mrf.evaluation.thesis_plot import write_plot
    from vertebra_mrf.evaluation.thesis_tables import write_tables
    from vertebra_mrf.files.atomic import check_writable
    from vertebra_mrf.files.dataset import read_dataset
    from vertebra_mrf.methods.cache import user_cache_folder
    from vertebra_mrf.methods.recipe import Recipe
    from vertebra_mrf.progress import part

    folder, recipe = Path(arguments.output), Recipe(seed=arguments.seed, cache=arguments.cache or user_cache_folder())
    check_writable(folder / "results.md")
    cases = read_dataset(arguments.dataset)
    with progress_bar() as progress:
        share = 1.0 if arguments.no_default else 0.3
        trials = thesis_trials(cases, arguments.folds, recipe.seed, part(progress, 0, share))
        if not arguments.no_default:
            trials += default_trials(cases, arguments.folds, recipe, part(progress, share, 1))
    print(write_tables(folder, trials))
    if find_spec("matplotlib"):
        write_plot(folder / "errors.png", trials)
    else:
        print("There is no plot, as matplotlib is missing; run pip install matplotlib to get one.")
    return 0
