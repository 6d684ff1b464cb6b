from pathlib import Path

import numpy as np
import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.errors import InputError
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.evaluation.pairing import outcomes_of
from vertebra_mrf.evaluation.summary import Evaluation
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.volume import Volume, from_matvec

SHAPE = {"PS": (0, 15, 10), "AS": (0, -15, 10), "PI": (0, 15, -10), "AI": (0, -15, -10), "LT": (35, 35, 5),
         "RT": (-35, 35, 5), "SP": (0, 60, -10)}  # fmt: skip
VOLUME = Volume(np.zeros((100, 60, 60)), from_matvec(3 * np.eye(3), [-90, -90, -200]))


def vertebra(level, z, shift=(0, 0, 0), **changed):
    points = {code: np.add(point, (0, 0, z)) + shift for code, point in (SHAPE | changed).items() if point}
    return Vertebra(level, tuple(Landmark(code, as_point(point)) for code, point in points.items()))


def case(vertebrae, patient="p", *, complete=True):
    centres = {v.level: v.centre_lps for v in vertebrae} if complete else {}
    return Case(patient, patient, Path("ct"), Path("points"), None, tuple(vertebrae), centres)


def test_every_figure_of_the_table_against_a_worked_example():
    reference = case([vertebra(f"L{n + 1}", -30 * n) for n in range(4)])
    found = [
        vertebra("L1", 0, (3, 0, 0), SP=(0, 90, 0)),
        vertebra("L3", -30, LT=(35, 41, 5), RT=None),
        vertebra("L4", -90, LT=SHAPE["RT"], RT=SHAPE["LT"]),
        vertebra("L5", -120),
        vertebra("S1", -400),
    ]
    rows = {row["group"]: row for row in Evaluation("", tuple(outcomes_of(reference, found, VOLUME))).rows()}
    upper = rows["L1-L3"]
    assert upper["mean_mm"] == pytest.approx((3 + 6 / 5) / 2)
    assert (upper["body_mm"], upper["processes_mm"], upper["median_mm"]) == pytest.approx((1.5, 4.5, 3))
    assert upper["given_percent"] == pytest.approx(100 * 11 / 18)
    assert [rows["all"][key] for key in ("vertebrae", "missed", "invented", "flipped", "misnamed")] == [4, 1, 1, 1, 1]


def test_a_vertebra_beyond_the_labelled_ones_is_unknown_rather_than_invented():
    reference = case([vertebra("L1", 0), vertebra("L2", -30)], complete=False)
    found = [vertebra("L1", 0), vertebra("L2", -15), vertebra("L2", -30), vertebra("L3", -60)]
    assert [o.found for o in outcomes_of(reference, found, VOLUME) if not o.reference] == [found[1]]


def test_folds_never_share_a_patient_and_test_each_case_once():
    cases = [case([vertebra("L1", 0)], f"p{n % 7}") for n in range(20)]
    folds = split_by_patient(cases, 5)
    assert sum(len(tests) for _, tests in folds) == 20
    for training, tests in folds:
        assert len(training) + len(tests) == 20
        assert not {c.patient for c in training} & {c.patient for c in tests}
    with pytest.raises(InputError, match="7 patient"):
        split_by_patient(cases, 8)
