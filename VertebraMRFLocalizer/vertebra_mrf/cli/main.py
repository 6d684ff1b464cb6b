"""The `vertebra-mrf` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from vertebra_mrf import __version__
from vertebra_mrf.errors import InputError
from vertebra_mrf.threads import use_own_threads_only

_COMMANDS = ("demo", "localize", "segment", "measure", "batch", "train", "evaluate", "reproduce")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 for a result, 1 when no vertebra is found, 2 for bad input or usage."""
    parser = argparse.ArgumentParser(
        prog="vertebra-mrf", description="Named vertebral landmarks from CT. For research, not diagnosis."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"vertebra_mrf.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    arguments = parser.parse_args(argv)
    use_own_threads_only()
    try:
        return int(arguments.run(arguments))
    except InputError as error:
        print(f"vertebra-mrf: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("vertebra-mrf: Stopped.", file=sys.stderr)
        return 130
