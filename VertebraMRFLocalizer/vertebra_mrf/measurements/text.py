"""Measurements as a table for a terminal."""

from typing import Any

from vertebra_mrf.files.tables import aligned

_HEADINGS = {
    "anterior_height_mm": ("front", "mm"),
    "posterior_height_mm": ("back", "mm"),
    "wedge_ratio": ("wedge", ""),
    "body_depth_mm": ("depth", "mm"),
    "coronal_tilt_deg": ("tilt", "deg"),
    "axial_rotation_deg": ("rotation", "deg"),
    "density_hu": ("density", "HU"),
    "anterior_disc_height_mm": ("disc front", "mm"),
    "posterior_disc_height_mm": ("disc back", "mm"),
    "slip_mm": ("slip", "mm"),
    "disc_angle_deg": ("disc", "deg"),
    "segment_angle_deg": ("segment", "deg"),
}


def table_text(rows: list[dict[str, Any]]) -> str:
    """From `Measurements.rows()`, which must not be empty."""

    def number(value: float | None, unit: str) -> str:
        decimals = {"": 2, "HU": 0}.get(unit, 1)
        return "-" if value is None else f"{value:z.{decimals}f}"

    *levels, spine = rows
    columns = [["level", "", *(row["level"] for row in levels)]]
    columns += [[*heading, *(number(row[key], heading[1]) for row in levels)] for key, heading in _HEADINGS.items()]
    table = aligned(list(zip(*columns, strict=True)))
    curves = {
        "Kyphosis T4-T12": spine["kyphosis_t4_t12_deg"],
        "Lordosis L1-S1": spine["lordosis_l1_s1_deg"],
        f"Cobb angle {spine['cobb_levels'] or ''}".strip(): spine["cobb_angle_deg"],
    }
    lines = [table, "", *(f"{name} (deg): {number(value, 'deg')}" for name, value in curves.items())]
    if doubtful := [row for row in levels if row["needs_review"]]:
        names = ", ".join(row["level"] for row in doubtful)
        lines.append(f"The landmarks of {names} are marked for review, and so may give wrong values.")
    return "\n".join(lines + [f"{row['level']}: {row['review_reasons']}" for row in doubtful])
