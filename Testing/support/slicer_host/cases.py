"""Small cases for the Slicer tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.demo_cases import as_placed
from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks


@dataclass(frozen=True)
class CutCase:
    volume_path: Path
    landmarks_path: Path
    points_lps: dict


def cut_case(spine_ct, name, folder, levels=("T12", "L1", "L2", "L3")):
    """Write the part of a real scan round some of its vertebrae, with their landmarks."""
    scan, landmarks = read_volume(spine_ct / f"{name}.nii.gz"), read_landmarks(spine_ct / f"{name}.mrk.json")
    return write_case(folder, name, scan, landmarks, levels)


def write_case(folder, name, volume, localization, levels=("T12", "L1", "L2", "L3")):
    """As `cut_case`, from any scan. The points count as placed."""
    landmarks = as_placed(localization, levels)
    case = CutCase(folder / f"{name}.nii.gz", folder / f"{name}.mrk.json", landmarks.points_lps)
    write_volume(case.volume_path, volume.crop(np.array(list(case.points_lps.values())), 30.0))
    write_landmarks(case.landmarks_path, landmarks)
    return case


def mean_error_mm(points_lps, reference_lps):
    """Over the reference's labels, all of which must be there."""
    return np.mean([np.linalg.norm(points_lps[label] - point) for label, point in reference_lps.items()])
