"""`python -m vertebra_mrf` is the `vertebra-mrf` command."""

import sys

from vertebra_mrf.cli.main import program

sys.exit(program())
