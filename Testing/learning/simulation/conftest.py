from dataclasses import replace

import numpy as np
import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.learning.simulation.patient import Patient

STEP_MM = 1.5
BODY_HU, BONE_HU, SOFT_HU = 200, 500, 30


def phantom(levels, pitch_mm=34.0):
    """An upright stack of cylinders with bars for processes, and ribs on the thoracic ones. All have a mask."""
    low = np.array([-81.0, -45.0, -pitch_mm * len(levels)])
    size = np.ceil((np.array([81, 87, pitch_mm]) - low) / STEP_MM).astype(int)
    x, y, height = (low[n] + STEP_MM * np.arange(size[n]).reshape(-1, *[1] * n) for n in range(3))
    voxels, labels = np.full(size[::-1], SOFT_HU, np.int16), np.zeros(size[::-1], np.uint8)
    vertebrae = []
    for n, level in enumerate(levels):
        z, reach = height + n * pitch_mm, 25 if level[0] == "T" else 40
        body = ((x / 21) ** 2 + (y / 15) ** 2 < 1) & (abs(z) < 12.5)
        transverse = (abs(x) < reach) & (abs(y - 34) < 3) & (abs(z - 3) < 4)
        arch = transverse | ((abs(x) < 3) & (abs(y - 48) < 14) & (abs(z + 8) < 6))
        rib = (abs(x) > 30) & (np.hypot(y - 36 - 0.3 * (abs(x) - 30), z + 0.3 * (abs(x) - 30)) < 4)
        voxels[body], voxels[arch | (rib & (level[0] == "T"))], labels[body | arch] = BODY_HU, BONE_HU, VERSE_IDS[level]
        points = {"PS": (0, 15, 12.5), "AS": (0, -15, 12.5), "PI": (0, 15, -12.5), "AI": (0, -15, -12.5)}
        points |= {"LT": (reach, 34, 3), "RT": (-reach, 34, 3), "SP": (0, 62, -8), "mine": (9, 0, 0)}
        codes = ("PS", "AS") if level == "S1" else points
        marks = (Landmark(code, as_point(np.subtract(points[code], (0, 0, n * pitch_mm)))) for code in codes)
        vertebrae.append(Vertebra(level, tuple(marks)))
    voxels.flags.writeable = labels.flags.writeable = False
    ijk_to_lps = from_matvec(STEP_MM * np.eye(3), low)
    return Patient(Volume(voxels, ijk_to_lps), tuple(vertebrae), Volume(labels, ijk_to_lps))


@pytest.fixture(scope="session")
def lumbar():
    return phantom(("T12", "L1", "L2", "L3", "L4", "L5", "S1"))


@pytest.fixture(scope="session")
def thoracic():
    return phantom(("T8", "T9", "T10", "T11", "T12", "L1"))


@pytest.fixture(scope="session")
def cervical():
    return phantom(("C3", "C4", "C5", "C6", "C7", "T1"))


@pytest.fixture(scope="session")
def patient_for(lumbar, thoracic, cervical):
    """A phantom that can have the kind."""
    return lambda kind: thoracic if "thoracic" in kind else cervical if "cervical" in kind else lumbar


@pytest.fixture(scope="session")
def demo_patient(demo_volume, demo_result):
    vertebrae = tuple(replace(vertebra, pose_centre_lps=None) for vertebra in demo_result.vertebrae)
    return Patient(demo_volume, vertebrae)
