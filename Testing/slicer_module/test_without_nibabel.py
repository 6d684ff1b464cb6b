"""Slicer as it is installed: nibabel can be imported neither in it nor in its worker."""

import os
import sys
import time

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from support.demo_cases import as_placed
from support.slicer_host.cases import mean_error_mm
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import read_volume, to_sitk
from vertebra_mrf.files.markups import write_landmarks
from vertebra_mrf.files.nifti import NibabelMissingError
from VertebraMRFLocalizerLib.scene.volumes import scanOf


@pytest.fixture
def block(cold, monkeypatch, tmp_path_factory):
    def block():
        site = tmp_path_factory.mktemp("site")
        (site / "sitecustomize.py").write_text("import sys\nsys.modules['nibabel'] = None\n")
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        monkeypatch.setitem(sys.modules, "nibabel", None)

    return block


@pytest.fixture
def old_dataset(demo_volume, demo_result, tmp_path):
    """As release 0.1.0 saved cases: NIfTI by ITK."""
    for level in ("L1", "L2"):
        landmarks = as_placed(demo_result, [level])
        scan = demo_volume.crop(np.array(list(landmarks.points_lps.values())), 20.0)
        sitk.WriteImage(to_sitk(scan), tmp_path / f"{level}.nii.gz", useCompression=True)
        write_landmarks(tmp_path / f"{level}.mrk.json", landmarks)
    return tmp_path


def in_worker(job):
    job.start()
    while not job.poll():
        time.sleep(0.05)
    return job.result


def test_localise_annotate_save_open_and_build_beside_old_cases(logic, ct, old_dataset, block):
    expected = read_volume(old_dataset / "L1.nii.gz")
    block()
    old = scanOf(logic.openCase(old_dataset, "L1")).stored
    np.testing.assert_array_equal(old.voxels_kji, expected.voxels_kji)
    np.testing.assert_allclose(old.ijk_to_lps, expected.ijk_to_lps, atol=1e-4)

    logic.acceptSuggestions(in_worker(logic.localizeJob(ct))[2])
    in_worker(logic.saveCaseJob(ct, old_dataset, "new"))
    reopened = logic.getLocalization(logic.openCase(old_dataset, "new"))
    assert mean_error_mm(reopened.points_lps, logic.getAnnotations(ct).points_lps) < 0.001
    rows = in_worker(logic.inspectDatasetJob(old_dataset, readScans=True)).rows
    assert [(row["name"], len(row["problems"])) for row in rows] == [("L1", 0), ("L2", 0), ("new", 0)]
    in_worker(logic.buildModelJob(old_dataset, old_dataset / "own.vmrf", preset="gvf"))
    assert logic.getModel().training.patients == 3


def test_a_batch_of_nifti_scans_asks_for_nibabel_once(logic, old_dataset, block, tmp_path_factory):
    block()
    with pytest.raises(NibabelMissingError):
        in_worker(logic.runBatchJob(old_dataset, tmp_path_factory.mktemp("results")))


def test_a_header_that_itk_would_misread_asks_for_nibabel(logic, old_dataset, block):
    image = nibabel.load(old_dataset / "L1.nii.gz")
    image = nibabel.Nifti1Image(np.asarray(image.dataobj), None, image.header)
    image.header["pixdim"][3] *= 1.5
    nibabel.save(image, old_dataset / "L1.nii.gz")
    block()
    with pytest.raises(NibabelMissingError):
        logic.openCase(old_dataset, "L1")


def test_a_cut_file_is_not_filled_with_zeros(logic, old_dataset, block):
    path = old_dataset / "L1.nii.gz"
    path.write_bytes(path.read_bytes()[:-2000])
    block()
    with pytest.raises(InputError, match="truncated"):
        logic.openCase(old_dataset, "L1")
