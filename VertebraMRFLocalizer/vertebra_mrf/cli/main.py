"""The `vertebra-mrf` command."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import TextIO

from vertebra_mrf import __version__
from vertebra_mrf.cli.starting import head_start
from vertebra_mrf.errors import InputError, NotFoundError
from vertebra_mrf.threads import use_own_threads_only

_YOUNG_OBJECTS = 50_000
_COMMANDS = (
    *("demo", "localize", "segment", "measure", "rename", "slice", "straighten"),
    *("batch", "train", "evaluate", "reproduce"),
)


def program() -> int:
    """`main` in a process of its own, which need not search for garbage while it imports, nor when it ends."""
    gc.set_threshold(_YOUNG_OBJECTS)
    status = main()
    gc.freeze()
    return status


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
    # Printed only at the end, so that neither a closed pipe nor the console's code page can cost a result.
    with redirect_stdout(io.StringIO()) as printed:
        status, complaint = _run(arguments)
    if not _show(printed.getvalue(), sys.stdout):
        status, complaint = 2, "Cannot write to standard output; check that its disk has room."
    _show(complaint and f"vertebra-mrf: {complaint}\n", sys.stderr)
    return status


def _run(arguments: argparse.Namespace) -> tuple[int, str]:
    try:
        with head_start(getattr(arguments, "image", None) or getattr(arguments, "source", "")):
            return int(arguments.run(arguments)), ""
    except NotFoundError as error:
        return 1, str(error)
    except InputError as error:
        return 2, str(error)
    except MemoryError:
        return 2, "Memory ran out; close other programs, or crop the scan to the spine."
    except KeyboardInterrupt:
        return 130, "Stopped."


def _show(text: str, stream: TextIO) -> bool:
    """False if the text is lost. A reader that has closed the pipe does not want it."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python tries again on exit
        return isinstance(error, BrokenPipeError)
    return True
