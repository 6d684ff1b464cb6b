"""Measurements as a table for a terminal."""

from typing import Any

from vertebra_mrf.files.tables import aligned
from vertebra_mrf.measurements.geometry import Body, Segment, Spine
from vertebra_mrf.measurements.table import Quantity, quantities_of


def table_text(rows: list[dict[str, Any]]) -> str:
    """Lay out `Measurements.rows()`, which must not be empty."""

    def number(row: dict[str, Any], quantity: Quantity) -> str:
        return "-" if row[quantity.column] is None else f"{row[quantity.column]:z.{quantity.shown_decimals}f}"

    *levels, spine = rows
    columns = [["level", "", *(row["level"] for row in levels)]]
    for quantity in (*quantities_of(Body), *quantities_of(Segment)):
        columns.append([quantity.heading, quantity.unit, *(number(row, quantity) for row in levels)])
    lines = [aligned(list(zip(*columns, strict=True))), ""]
    for quantity in quantities_of(Spine):
        heading = quantity.heading.format_map({column: value or "" for column, value in spine.items()}).strip()
        lines.append(f"{heading} ({quantity.unit}): {number(spine, quantity)}".replace(" ()", ""))
    if doubtful := [row for row in levels if row["needs_review"]]:
        names = ", ".join(row["level"] for row in doubtful)
        lines.append(f"The landmarks of {names} are marked for review, and so may give wrong values.")
    return "\n".join(lines + [f"{row['level']}: {row['review_reasons']}" for row in doubtful])
