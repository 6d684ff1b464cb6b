"""Rows as CSV that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Mapping, Sequence

from vertebra_mrf.files.atomic import PathLike, open_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(path: PathLike, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows as they come. None or an absent column is an empty cell; text never becomes a formula."""
    with open_text(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value
