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
    lines = []
    quantities = (*quantities_of(Body), *quantities_of(Segment))
    for group in dict.fromkeys(quantity.group for quantity in quantities):
        own = [quantity for quantity in quantities if quantity.group == group]
        known = [row for row in levels if not group or any(row[quantity.column] is not None for quantity in own)]
        columns = [["level", "", *(row["level"] for row in known)]]
        columns += [[quantity.heading, quantity.unit, *(number(row, quantity) for row in known)] for quantity in own]
        if known:
            lines += [*filter(None, [group]), aligned(list(zip(*columns, strict=True))), ""]
    for quantity in quantities_of(Spine):
        heading = quantity.heading.format_map({column: value or "" for column, value in spine.items()}).strip()
        lines.append(f"{heading} ({quantity.unit}): {number(spine, quantity)}".replace(" ()", ""))
    if spine["contrast"]:
        lines.append(f"Contrast seems present: {spine['contrast']}")
    for title, column in (("Findings, for research and not for diagnosis", "findings"), ("Withheld", "withheld")):
        places: dict[str, list[str]] = {}
        for row in (row for row in rows if row[column]):
            places.setdefault(row[column], []).append(row["level"])
        lines += ["", title, *(f"{', '.join(own)}: {text}" for text, own in places.items())] if places else []
    if doubtful := [row for row in levels if row["needs_review"]]:
        names = ", ".join(row["level"] for row in doubtful)
        lines += ["", f"The landmarks of {names} are marked for review, and so may give wrong values."]
    return "\n".join(lines + [f"{row['level']}: {row['review_reasons']}" for row in doubtful])
