import csv

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vertebra_mrf import InputError, measure, read_label_map, read_landmarks
from vertebra_mrf.api.fitting import fit_mask
from vertebra_mrf.cli.main import main
from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.geometry.mesh import isosurface
from vertebra_mrf.geometry.volume import Volume, from_matvec


@pytest.fixture(scope="module")
def shapes(spine_ct):
    return spine_ct.parent / "spine-ct-extra/shapes"


def test_a_mask_with_its_ct_gives_the_landmarks_and_the_radiologists_fractures(spine_ct, tmp_path, capsys):
    case, table, points = read_case(spine_ct, "verse012"), tmp_path / "m.csv", tmp_path / "p.mrk.json"
    arguments = [case.mask_path, "--image", case.volume_path, "-o", table, "--points", points]
    assert main(["measure", *map(str, arguments)]) == 0
    rows = {row["level"]: row for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())}
    assert [rows[level]["genant_grade"] for level in ("T11", "T12", "L1", "L2")] == ["0", "0", "3", "0"]
    assert (rows["L1"]["density_hu"], rows["spine"]["density_level"]) == ("", "T12")
    assert "L1: Wedge fracture of Genant grade 3." in capsys.readouterr().out
    found, true = read_landmarks(points).points_lps, read_landmarks(case.landmarks_path).points_lps
    assert np.mean([np.linalg.norm(found[label] - true[label]) for label in found.keys() & true.keys()]) < 2


def test_a_mask_gives_the_same_however_the_patient_lay(shapes):
    labels = read_label_map(shapes / "verse024_mask.nii.gz")
    turn = from_matvec(Rotation.from_euler("zx", (170, 15), degrees=True).as_matrix(), np.zeros(3))
    supine, prone = (measure(Volume(labels.voxels_kji, matrix @ labels.ijk_to_lps)) for matrix in (np.eye(4), turn))
    for name in ("anterior_height", "middle_height", "posterior_height", "left_pedicle_width", "canal_depth"):
        assert prone.value("L1", name) == pytest.approx(supine.value("L1", name), abs=1)
    assert prone.value("L1", "genant_grade") == supine.value("L1", "genant_grade") == 3


def test_femoral_heads_are_the_centres_of_spheres_fitted_to_the_masks_voxels(shapes):
    labels = read_label_map(shapes / "ts-s0001_mask.nii.gz")
    pelvis = Volume(labels.voxels_kji * (labels.voxels_kji >= 24), labels.ijk_to_lps)
    skeleton = fit_mask(pelvis)
    for code, label in (("S1-LFH", 42), ("S1-RFH", 43)):
        centre, radius_mm = skeleton.points.points_lps[code], 23
        box = labels.crop(centre, 35)
        outline = isosurface(Volume((box.voxels_kji == label) * 1.0, box.ijk_to_lps), 0.5)[0]
        for reach_mm in (6, 3, 1.5, 1.5):
            near = outline[np.abs(np.linalg.norm(outline - centre, axis=1) - radius_mm) < reach_mm]
            *centre, rest = np.linalg.lstsq(np.c_[2 * near, np.ones(len(near))], (near**2).sum(axis=1))[0]
            radius_mm = np.sqrt(rest + np.dot(centre, centre))
        assert skeleton.points.points_lps[code] == pytest.approx(centre, abs=1.5)
    assert 35 < skeleton.measurements().value("spine", "pelvic_incidence") < 70


def test_femoral_heads_are_found_in_a_ct_only_where_they_are_in_view(spine_ct):
    case = read_case(spine_ct, "tcga-ay-4070")
    sacrum, volume = read_landmarks(case.landmarks_path), case.read_volume()
    sacrum = type(sacrum)(sacrum.vertebrae[-2:])
    assert 30 < measure(sacrum, volume).value("spine", "pelvic_incidence") < 70
    low, high = volume.bounds_lps
    above = volume.crop(np.array([[*low[:2], sacrum.vertebrae[-1].centre_lps[2] - 75], high]), 0)
    assert measure(sacrum, above).value("spine", "pelvic_incidence") is None


def test_a_vertebra_split_between_two_labels_is_doubted_and_not_graded(shapes):
    labels = read_label_map(shapes / "verse010_mask.nii.gz")
    voxels = labels.voxels_kji * np.isin(labels.voxels_kji, (21, 22))
    places = np.argwhere(voxels == 21)
    heights_mm = labels.to_lps(places[:, ::-1])[:, 2]
    voxels[tuple(places[heights_mm > np.median(heights_mm)].T)] = 20
    rows = measure(Volume(voxels, labels.ijk_to_lps)).rows()
    assert [("split" in row["review_reasons"], row["genant_grade"]) for row in rows[:2]] == [(True, None)] * 2


def test_two_scans_are_refused(demo_volume):
    with pytest.raises(InputError, match="is a scan and no mask"):
        measure(demo_volume, demo_volume)
