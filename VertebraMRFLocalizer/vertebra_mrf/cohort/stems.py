"""Giving each scan its own name among the results, which it keeps whatever is added beside it."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vertebra_mrf.cohort.records import LANDMARKS, REPORT, load_record, record_path
from vertebra_mrf.files.dataset import folded_name
from vertebra_mrf.files.images import suffix_of
from vertebra_mrf.files.seals import digest


def stems_of(names: Sequence[str], output: Path) -> list[str]:
    """Name each scan's result files.

    The start of each scan's result paths: its name without suffix, and with a code where two would collide.
    """
    plain = [name[: len(name) - len(suffix_of(Path(name)))] if name != "." else "scan" for name in names]
    uses = Counter(map(folded_name, plain))

    def stem_of(name: str, stem: str) -> str:
        coded = f"{stem}-{digest(os.fsencode(name))[:8]}"
        if record_path(output, coded).exists() or Path(output, coded + LANDMARKS).exists():
            return coded
        return stem if uses[folded_name(stem)] == 1 or _owner(output, stem) == name else coded

    return list(map(stem_of, names, plain))


def _owner(output: Path, stem: str) -> str | None:
    """The report says too, for results that were copied without their records."""
    if record := load_record(output, stem):
        return record.name
    try:
        return json.loads(Path(output, stem + REPORT).read_bytes())["scan"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
