"""SNOMED CT codes of the vertebrae, as Slicer's segments carry them."""

from vertebra_mrf.anatomy.levels import LEVEL_TABLE

CONTEXT = "Vertebrae"
CATEGORY = ("123037004", "Anatomical Structure")


def snomed_type(level: str) -> tuple[str, str]:
    """Code and meaning. The variants T13 and L6 get those of any vertebra."""
    code = LEVEL_TABLE[level].snomed_code
    return (code, f"{level} vertebra") if code else ("51282000", "Vertebra")


def terminology_entry(level: str) -> str:
    """The text that `vtkSegment.SetTerminology` takes."""
    return "~".join(
        [CONTEXT, "^".join(["SCT", *CATEGORY]), "^".join(["SCT", *snomed_type(level)]), "^^", "", "^^", "^^"]
    )
