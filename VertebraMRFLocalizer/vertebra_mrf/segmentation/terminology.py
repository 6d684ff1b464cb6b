"""SNOMED CT codes of the vertebrae, as Slicer's segments carry them."""

CONTEXT = "Vertebrae"
CATEGORY = ("123037004", "Anatomical Structure")

_CODES = {
    "C": "14806007 39976000 113205007 5329002 36978003 36054005 87391001",
    "T": "64864005 53733008 1626008 73071006 56401006 45296009 62487009 11068009 82687006 7610001 12989004 23215003",
    "L": "66794005 14293000 36470004 11994002 49668003",
    "S": "65985001",
}
_BY_LEVEL = {f"{region}{n}": code for region, codes in _CODES.items() for n, code in enumerate(codes.split(), 1)}


def snomed_type(level: str) -> tuple[str, str]:
    """Code and meaning. The variants T13 and L6 get those of any vertebra."""
    return (_BY_LEVEL[level], f"{level} vertebra") if level in _BY_LEVEL else ("51282000", "Vertebra")


def terminology_entry(level: str) -> str:
    """The text that `vtkSegment.SetTerminology` takes."""
    return "~".join(
        [CONTEXT, "^".join(["SCT", *CATEGORY]), "^".join(["SCT", *snomed_type(level)]), "^^", "", "^^", "^^"]
    )
