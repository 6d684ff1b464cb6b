"""A scene that release 0.1.0 saved in desktop Slicer: the demo with `L2-PS` moved and pinned, masks and a table."""

import json
import os
import zipfile

import pytest
import slicer

LEVELS = ["T9", "T10", "T11", "T12", "L1", "L2", "L3", "L4", "L5", "S1"]


@pytest.fixture
def old_scene(spine_ct):
    path = spine_ct.parent / "desktop" / "scene-0.1.0.mrb"
    if not (path.is_file() or os.environ.get("CI")):
        pytest.skip(f"needs {path}")
    return path


def saved_points_lps(path):
    with zipfile.ZipFile(path) as archive:
        lists = [json.loads(archive.read(name)) for name in archive.namelist() if name.endswith(".mrk.json")]
    return {point["label"]: point["position"] for each in lists for point in each["markups"][0]["controlPoints"]}


def test_it_opens_whole(scene, user, logic, old_scene):
    assert scene.ReadFromMRB(str(old_scene), True)
    user.wait()
    (ct,) = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    assert (user.chosen("Scan:"), [row[0] for row in user.rows]) == ("Synthetic spine", LEVELS)

    found, saved = logic.getLocalization(ct), saved_points_lps(old_scene)
    assert found.points_lps.keys() == saved.keys()
    for label, point in found.points_lps.items():
        assert point == pytest.approx(saved[label], abs=1e-3)
    assert [v.label(mark.code) for v in found.vertebrae for mark in v.landmarks if mark.pinned] == ["L2-PS"]
    assert not any(vertebra.has_doubt("other") or vertebra.has_doubt("restored") for vertebra in found.vertebrae)

    segments = logic.getSegmentation(ct).GetSegmentation()
    assert [segments.GetNthSegment(n).GetName() for n in range(segments.GetNumberOfSegments())] == LEVELS[:-1]

    table = logic.getMeasurementsTable(ct)
    row, column = LEVELS.index("L2"), table.GetColumnIndex("posterior_height_mm")
    assert float(table.GetCellText(row, column)) == pytest.approx(27.73)
    assert logic.measure(ct).value("L2", "posterior_height") == pytest.approx(27.73, abs=0.01)
    assert slicer.util.getNodesByClass("vtkMRMLTableNode") == [table]
