"""Rows as CSV that a spreadsheet opens safely, or as text for a terminal."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from vertebra_mrf.files.atomic import encode_text
from vertebra_mrf.files.ownership import Output

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def encode_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Output:
    """Encode rows as CSV. None or an absent column is an empty cell; text never becomes a formula."""
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return Output(encode_text(text.getvalue(), "utf-8-sig"))  # without the mark, Excel takes it for a code page


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lines of cells in columns: names on the left, then numbers flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for name, *rest in rows)


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value
