"""Measure errors against a folder of labelled scans."""

import argparse
from pathlib import Path

from vertebra_mrf.cli.common import add_shared_arguments, add_training_arguments, progress_bar, training_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    add_shared_arguments(source, "--model")
    source.add_argument("--folds", type=int, metavar="N", help="cross-validate instead, split by patient")
    add_training_arguments(parser)
    parser.add_argument("--landmarks-to", metavar="FOLDER", help="also write each scan's result")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.api.evaluating import evaluate
    from vertebra_mrf.methods.cache import user_cache_folder

    options = training_options(arguments)
    if arguments.folds:
        options["cache"] = arguments.cache or user_cache_folder()
    with progress_bar() as progress:
        evaluation = evaluate(
            arguments.dataset,
            arguments.model,
            folds=arguments.folds,
            landmarks_to=arguments.landmarks_to,
            progress=progress,
            **options,
        )
    print(evaluation.text())
    if arguments.folds and Path(options["cache"]).exists():
        print(f"\nFinished stages of training are kept in {options['cache']}, which is safe to delete.")
    return 0
