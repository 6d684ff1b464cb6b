"""VerSe's centroid files, with nibabel's orientations as the independent answer."""

import json

import nibabel
import numpy as np
import pytest
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform

from support.scan_files import TILTED_GRID, nifti_of, ramp
from vertebra_mrf import InputError, Landmark, Localization, Vertebra, read_landmarks, read_volume
from vertebra_mrf.files.centroids import encode_centroids, read_centres
from vertebra_mrf.files.ownership import write_outputs

SCAN = ramp(TILTED_GRID)
CENTRE_LPS = SCAN.to_lps(np.array([3.2, 6.0, 4.5]))


def turned(direction):
    image = nifti_of(SCAN)
    return image.as_reoriented(ornt_transform(io_orientation(image.affine), axcodes2ornt(direction)))


def voxel_in(image):
    return nibabel.affines.apply_affine(np.linalg.inv(image.affine), CENTRE_LPS * (-1, -1, 1))


@pytest.mark.parametrize("direction", ["PIR", "LAS", "ASL"])
def test_they_are_written_in_the_scans_voxels_and_read_in_any_direction(tmp_path, direction):
    nibabel.save(image := turned(direction), tmp_path / "ct.nii")
    corners = tuple(Landmark(code, tuple(CENTRE_LPS)) for code in ("PS", "AS", "PI", "AI"))
    found = Localization((Vertebra("T13", corners), Vertebra("L1", (Landmark("SP", (0, 0, 0)),))))
    for _ in range(2):  # its seal lets it be replaced
        write_outputs({tmp_path / "a_ctd.json": encode_centroids(found, read_volume(tmp_path / "ct.nii"))})
        found = Localization(found.vertebrae[:1])
    head, entry = json.loads((tmp_path / "a_ctd.json").read_bytes())
    assert (head["direction"], list(entry), entry["label"]) == (list(direction), ["label", "X", "Y", "Z"], 28)
    np.testing.assert_allclose([entry[key] for key in "XYZ"], voxel_in(image), atol=0.01)
    np.testing.assert_allclose(read_centres(tmp_path / "a_ctd.json", SCAN)["T13"], CENTRE_LPS, atol=0.02)
    with pytest.raises(InputError, match="--from-centroids"):
        read_landmarks(tmp_path / "a_ctd.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"label": 20, "X": 1, "Y": 1, "Z": 1}]', "states no direction"),
        ('[{"direction": "LPS"}, {"label": 20, "X": 900, "Y": 1, "Z": 1}]', "outside the scan"),
        ('[{"direction": "LLS"}, {"label": 20, "X": 1, "Y": 1, "Z": 1}]', "no list of"),
        ('[{"direction": "LPS"}, {"label": 99, "X": 1, "Y": 1, "Z": 1}]', "no list of"),
        ('{"markups": []}', "no list of"),
    ],
)
def test_a_file_that_would_be_misplaced_is_refused(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_centres(tmp_path / "a.json", SCAN)
