"""Build a model from a folder of labelled scans."""

import argparse

from vertebra_mrf.cli.common import add_training_arguments, progress_bar, training_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the model, by custom named *.vmrf")
    add_training_arguments(parser)
    parser.add_argument("--with-demo", action="store_true", help="also store what the demo's spine is made of")


def run(arguments: argparse.Namespace) -> int:
    from vertebra_mrf.api.training import train

    options = training_options(arguments)
    with progress_bar() as progress:
        model = train(arguments.dataset, arguments.output, with_demo=arguments.with_demo, progress=progress, **options)
    print(model.training.text())
    print(
        f"Wrote {arguments.output}, which finds {', '.join(model.codes)}{' and segments' if model.appearance else ''}."
    )
    return 0
