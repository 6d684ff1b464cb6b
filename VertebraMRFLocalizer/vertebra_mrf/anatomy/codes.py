"""Names of landmarks."""

CORNERS = ("PS", "AS", "PI", "AI")
TRANSVERSE_TIPS = ("LT", "RT")
THESIS_CODES = CORNERS + TRANSVERSE_TIPS
STANDARD_CODES = (*THESIS_CODES, "SP")

FULL_NAMES = {
    "PS": "Posterior-superior corner",
    "AS": "Anterior-superior corner",
    "PI": "Posterior-inferior corner",
    "AI": "Anterior-inferior corner",
    "LT": "Left transverse process tip",
    "RT": "Right transverse process tip",
    "SP": "Spinous process tip",
}

_ONLY = {"C1": (), "C2": ("PI", "AI"), "S1": ("PS", "AS")}


def codes_at(level: str, codes: tuple[str, ...] = STANDARD_CODES) -> tuple[str, ...]:
    """Those of `codes` that exist at a level: S1 has only its upper endplate and C2 only its lower one."""
    return tuple(code for code in codes if code in _ONLY.get(level, codes))


def mirrored_code(code: str) -> str:
    """What a standard landmark becomes when left and right are exchanged."""
    return {"LT": "RT", "RT": "LT"}.get(code, code)
