"""From clicks in a slice view to a model of one's own, and on to a corrected result in a reopened scene."""

import numpy as np

from support.alterations import turned
from support.slicer_host.cases import write_case
from support.slicer_host.core import load_volume
from vertebra_mrf.anatomy.codes import THESIS_CODES


def test_annotate_build_localise_pin_save_and_reload(scene, user, demo_volume, demo_case, tmp_path):
    dataset, logic = tmp_path / "my data", user.logic
    user.open_panel("Annotate")
    user.click("Suggest the rest after two clicks")
    user.type("Data set:", dataset)

    def patient(name, degrees):
        """The demo's spine, lying a little askew."""
        case, volume = turned(demo_case, demo_volume, "z", degrees)
        return write_case(tmp_path, name, volume, case)

    for name, degrees in (("anna", -6), ("ben", 0), ("carl", 6)):
        case = patient(name, degrees)
        user.select_scan(load_volume(case.volume_path, name))
        user.choose("Level:", "T12")
        for level in ("T12", "L1", "L2", "L3"):
            user.click("Place" if level == "T12" else "Next level")
            for code in THESIS_CODES:
                user.click_at(case.points_lps[f"{level}-{code}"])
        user.run("Add to data set")

    user.open_panel("Build model")
    assert user.rows == [[f"case-00{n}", "4", "24", "0", ""] for n in (1, 2, 3)]
    user.run("Build model")
    assert user.chosen("Model:") == "model.vmrf", user.text

    unseen = patient("dora", 3)
    user.select_scan(load_volume(unseen.volume_path, "unseen"))
    user.open_panel("Analyse")
    user.run("Localise")
    expected = {code: unseen.points_lps[f"L1-{code}"] for code in THESIS_CODES}
    found = min(
        logic.getLocalization(logic.choices.volume).vertebrae,
        key=lambda vertebra: np.linalg.norm(vertebra.centre_lps - (expected["PS"] + expected["AI"]) / 2),
    )
    assert list(found.points_lps) == [*THESIS_CODES, "SP"], "it keeps what the bundled model knows"
    assert np.mean([np.linalg.norm(found.points_lps[code] - point) for code, point in expected.items()]) < 4

    user.click_row(found.level)
    user.drag(found.points_lps["AS"], found.points_lps["AS"] + (0, 3, 0))
    user.wait()
    before, rows = logic.getLocalization(logic.choices.volume), user.rows
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(0)
    user.settle()
    assert (user.rows, user.chosen("Model:")) == ([], "model.vmrf")
    user.choose("Model:", "Bundled")
    user.wait()

    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    user.settle()
    assert (user.rows, user.chosen("Scan:"), user.chosen("Model:")) == (rows, "unseen", "model.vmrf")
    for label, point in logic.getLocalization(logic.choices.volume).points_lps.items():
        np.testing.assert_allclose(point, before.points_lps[label], atol=1e-3)
    user.click_row(found.level)
    reloaded = logic.getVertebra(logic.choices.vertebra).points_lps
    user.drag(reloaded["PI"], reloaded["PI"] + (0, -3, 0))
    user.wait()
    after = logic.getVertebra(logic.choices.vertebra)
    assert {mark.code for mark in after.landmarks if mark.origin != "predicted"} == {"AS", "PI"}
    np.testing.assert_allclose(after.points_lps["AS"], reloaded["AS"], atol=1e-6)
    assert np.linalg.norm(after.points_lps["AI"] - reloaded["AI"]) > 0
