import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.descriptions import parse_description
from vertebra_mrf.files.labels import parse_label
from vertebra_mrf.files.markups import read_landmarks, write_landmarks

RESULT = Localization(
    (
        Vertebra(
            "T12",
            (
                Landmark("PS", None, "predicted"),
                Landmark("AS", (1.5, -2.25, 3.0), "predicted", 0.912),
                Landmark("SP", (0.0, 0.0, 0.0), "accepted", pinned=True),
            ),
            confidence=0.75,
            level_confidence=0.5,
            runner_up_level="L1",
            review_reasons=("The level is uncertain; it may be L1, or not.", "A point is missing."),
        ),
        Vertebra("", (Landmark("Carina", (4.0, 5.0, 6.0)),)),
    )
)
PLAIN = Localization((Vertebra("L3", (Landmark("PS", (1.0, 2.0, 3.0)), Landmark("AS", None), Landmark("LT", None))),))
POINT = {"label": "L3-PS", "position": [1, 2, 3]}

THROUGH_SLICER = """
import sys, slicer
scene = slicer.vtkMRMLScene()
node = scene.AddNode(slicer.vtkMRMLMarkupsFiducialNode())
storage = scene.AddNode(slicer.vtkMRMLMarkupsJsonStorageNode())
storage.SetFileName(sys.argv[1])
assert storage.ReadData(node)
for storage, path in (storage, sys.argv[2]), (scene.AddNode(slicer.vtkMRMLMarkupsFiducialStorageNode()), sys.argv[3]):
    storage.SetFileName(path)
    storage.SetCoordinateSystem(storage.CoordinateSystemRAS)
    assert storage.WriteData(node)
"""


def markups(*points, **fields):
    return json.dumps({"markups": [{"type": "Fiducial", **fields, "controlPoints": points}]}, indent=1)


def test_a_result_survives_the_file(tmp_path):
    result = Localization((replace(RESULT.vertebrae[0], pose_centre_lps=(1, 2, 3)), RESULT.vertebrae[1]), ("Note.",))
    write_landmarks(tmp_path / "a.mrk.json", result)
    assert read_landmarks(tmp_path / "a.mrk.json") == result


@pytest.mark.skipif(not find_spec("slicer"), reason="needs slicer-core")
def test_origins_pins_and_review_marks_survive_slicer(tmp_path):
    paths = [tmp_path / name for name in ("ours.mrk.json", "theirs.mrk.json", "theirs.fcsv")]
    write_landmarks(paths[0], RESULT)
    subprocess.run([sys.executable, "-c", THROUGH_SLICER, *paths], check=True, cwd=tmp_path)
    assert '"RAS"' in paths[1].read_text()
    assert read_landmarks(paths[1]) == read_landmarks(paths[2]) == RESULT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("system", "position"), [("LPS", [1, 2, 3]), ("RAS", [-1, -2, 3])])
def test_json_as_users_bring_it(tmp_path, encoding, system, position):
    text = markups(
        {"label": " l3-ps ", "position": position},
        {"label": "L3 - As", "position": "", "positionStatus": "missing"},
        {"label": "L3_LT", "position": [0, 0, 0], "positionStatus": "undefined"},
        coordinateSystem=system,
    )
    (tmp_path / "A B.MRK.JSON").write_text(text, encoding=encoding, newline="\r\n")
    assert read_landmarks(tmp_path / "A B.MRK.JSON") == PLAIN


@pytest.mark.parametrize(("system", "xy"), [("LPS", "1,2"), ("1", "1,2"), ("RAS", "-1,-2"), ("0,,,", "-1,-2")])
def test_fcsv_as_users_bring_it(tmp_path, system, xy):
    lines = [
        "# Markups fiducial file version = 5.6",
        f"# CoordinateSystem = {system}",
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID",
        f'1,{xy},3,0,0,0,1,1,1,0,l3-ps ,"Hard, I think",',
        "",
        "2,0,0,0,0,0,0,1,1,1,0,L3-AS,,,3,0",
        "3,0,0,0,0,0,0,1,1,1,0,L3-LT,,,0,0",
    ]
    (tmp_path / "a.FCSV").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    assert read_landmarks(tmp_path / "a.FCSV") == PLAIN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (markups(POINT, {**POINT, "label": "l3-ps "}), "'l3-ps' occurs twice"),
        (markups({**POINT, "label": " "}), "Point 1 .* has no label"),
        (markups({**POINT, "position": [1, 2]}), "not three numbers"),
        (markups({**POINT, "position": [1, 2, float("nan")]}), "not three numbers"),
        (markups(POINT, coordinateSystem="IJK"), "not LPS or RAS"),
        (markups(POINT, coordinateUnits="um"), "not mm"),
        (markups(POINT, type="ROI"), "no point list"),
        (markups(POINT)[:40], "line"),
        (markups({**POINT, "positionStatus": "done"}), "status of 'L3-PS' is 'done'"),
        ("", "empty"),
        ("[]", "not a point list"),
    ],
)
def test_bad_landmark_files_are_explained(tmp_path, text, message):
    (tmp_path / "a.mrk.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_landmarks(tmp_path / "a.mrk.json")


def test_labels_without_a_level_are_free_names():
    assert [parse_label(label) for label in ("F-1", "L9-PS", "L3", "t12-my point")] == [
        ("", "F-1"),
        ("", "L9-PS"),
        ("", "L3"),
        ("T12", "MY POINT"),
    ]


def test_a_user_s_own_description_marks_nothing():
    known = parse_description("not as predicted, so I pinned it; confidence 7")
    assert (known.origin, known.pinned, known.confidence) == ("placed", False, None)


def test_a_name_that_slicer_would_not_open_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.mrk\.json"):
        write_landmarks(tmp_path / "ct.nii.gz", RESULT)


@pytest.mark.parametrize(
    "text",
    [
        "# Fiducial List file a.fcsv\n# version = 2\n# columns = label,x,y,z,sel,vis\nL3-PS,-1,-2,3,1,1",
        "L3-PS,-1,-2,3,1,1",
        "1,-1,-2,3,0,0,0,1,1,1,0,L3-PS,,",
        "# Markups fiducial file version = 4.11\n1,1,2,3,0,0,0,1,1,1,0,L3-PS,,",
        "# Markups fiducial file version = 4.10\r# CoordinateSystem = 0\r1,-1,-2,3,0,0,0,1,1,1,0,L3-PS,geprüft,",
    ],
)
def test_an_fcsv_without_a_version_line_is_ras_and_a_code_page_does_no_harm(tmp_path, text):
    (tmp_path / "a.fcsv").write_text(text, encoding="cp1252")
    assert read_landmarks(tmp_path / "a.fcsv").points_lps["L3-PS"].tolist() == [1, 2, 3]
