"""SNOMED CT codes of the vertebrae and their parts, as Slicer's segments and DICOM carry them."""

from collections.abc import Iterable

from vertebra_mrf.anatomy.levels import LEVEL_TABLE
from vertebra_mrf.anatomy.parts import (
    PART_TABLE,
    SACRUM_LEVEL,
    SACRUM_TERM,
    MaskSegment,
    Term,
    is_whole_bone,
    part_id,
    segment_colour,
    segment_name,
)

CONTEXT = "Vertebrae"
CATEGORY = ("123037004", "Anatomical Structure")


def snomed_type(level: str) -> Term:
    """Code and meaning of a level's mask. The variants T13 and L6 get those of any vertebra."""
    if level == SACRUM_LEVEL:
        return SACRUM_TERM
    code = LEVEL_TABLE[level].snomed_code
    return (code, f"{level} vertebra") if code else ("51282000", "Vertebra")


def terminology_entry(level: str, part: str | None = None) -> str:
    """The text that `vtkSegment.SetTerminology` takes. A part has its level as the modifier."""
    bone = _coded(snomed_type(level))
    kind, modifier = (bone, "^^") if is_whole_bone(level, part) else (_coded(PART_TABLE[str(part)].term), bone)
    return "~".join([CONTEXT, _coded(CATEGORY), kind, modifier, "", "^^", "^^"])


def mask_segment(level: str, part: str | None = None, review_reasons: Iterable[str] = ()) -> MaskSegment:
    """A level's segment in a map of whole bones, or with a `part`, in a map of parts."""
    bone = snomed_type(level)
    term, within = (bone, None) if is_whole_bone(level, part) else (PART_TABLE[str(part)].term, bone)
    label, name, colour = part_id(level, part or "body"), segment_name(level, part), segment_colour(level, part)
    return MaskSegment(label, name, colour, term, within, terminology_entry(level, part), tuple(review_reasons))


def _coded(term: Term) -> str:
    return "^".join(["SCT", *term])
