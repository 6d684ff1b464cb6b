"""TotalSegmentator's ids, its table of labels, and its folder of one file for each structure."""

import re
from pathlib import Path

from vertebra_mrf.anatomy.levels import USUAL_LEVELS
from vertebra_mrf.anatomy.parts import SACRUM_LEVEL
from vertebra_mrf.files.nifti import nifti_extensions

_UPWARDS = [f"vertebrae_{level}" for level in USUAL_LEVELS[-2::-1]]
_PELVIS = ["femur_left", "femur_right", "hip_left", "hip_right"]

NAMES_V1 = dict(enumerate(_UPWARDS, 18)) | dict(enumerate([*_PELVIS, "sacrum"], 88))
NAMES_V2 = dict(enumerate(["sacrum", "vertebrae_S1", *_UPWARDS], 25)) | dict(enumerate(_PELVIS, 75))
"""Of its task "total", whose other ids, up to these, are organs, muscles and ribs."""
LAST_ID_V1, LAST_ID_V2 = 104, 117

SUFFIXES = (".nii.gz", ".nii")

_LABEL = re.compile(rb'<Label Key="(\d{1,5})"[^>]*>(?:<!\[CDATA\[)?([^<\]]*)')
_STRUCTURE_FILE = re.compile(r"(?i)(vertebrae_[CTLS]\d+|sacrum|(?:hip|femur)_(?:left|right))\.nii(?:\.gz)?")


def structure_name(level: str) -> str:
    """Its name for a level's mask."""
    return "sacrum" if level == SACRUM_LEVEL else f"vertebrae_{level}"


def structure_in(path: Path) -> str:
    """The bone that a file is named after, or `""`."""
    found = _STRUCTURE_FILE.fullmatch(path.name)
    return found[1] if found else ""


def structure_files(folder: Path) -> list[Path]:
    """The files of spine and pelvis in a folder, or in its `segmentations`, as the published data set has them."""
    for place in (folder, folder / "segmentations"):
        if place.is_dir() and (files := sorted(filter(structure_in, place.iterdir()))):
            return files
    return []


def label_table(path: Path) -> dict[int, str]:
    """The names by id that a multilabel file has in its header; none if another program has rewritten it."""
    tables = [text for text in nifti_extensions(path) if b"<LabelTable>" in text]
    return {int(key): name.decode(errors="replace") for text in tables for key, name in _LABEL.findall(text)}
