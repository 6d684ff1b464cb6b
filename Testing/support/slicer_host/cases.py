"""Small real cases for the Slicer tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks
from vertebra_mrf.landmarks import Localization


@dataclass(frozen=True)
class CutCase:
    volume_path: Path
    landmarks_path: Path
    points_lps: dict


def cut_case(spine_ct, name, folder, levels=("T12", "L1", "L2", "L3")):
    """Write the part of a scan round some of its vertebrae, with their landmarks."""
    vertebrae = read_landmarks(spine_ct / f"{name}.mrk.json").vertebrae
    landmarks = Localization(tuple(vertebra for vertebra in vertebrae if vertebra.level in levels))
    case = CutCase(folder / f"{name}.nii", folder / f"{name}.mrk.json", landmarks.points_lps)
    volume = read_volume(spine_ct / f"{name}.nii.gz")
    write_volume(case.volume_path, volume.crop(np.array(list(case.points_lps.values())), 30.0))
    write_landmarks(case.landmarks_path, landmarks)
    return case


def mean_error_mm(points_lps, reference_lps):
    """Over the reference's labels, all of which must be there."""
    return np.mean([np.linalg.norm(points_lps[label] - point) for label, point in reference_lps.items()])
