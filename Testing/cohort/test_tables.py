"""The cohort's tables, as pandas reads them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from support.scan_files import write_dicom_series
from vertebra_mrf import Volume, run_batch


@pytest.fixture(scope="module")
def tables(in_process, spine_ct, demo_volume, demo_result, tmp_path_factory):
    """A patient with two fractures, and as DICOM the demo's spine down to within L2."""
    folder = tmp_path_factory.mktemp("cohort")
    low = int(demo_volume.to_ijk(demo_result.vertebrae[5].centre_lps - (0, 0, 8))[2])
    grid = demo_volume.ijk_to_lps.copy()
    grid[:3, 3] = demo_volume.to_lps(np.array([0, 0, low]))
    write_dicom_series(folder / "in" / "cut", Volume(demo_volume.voxels_kji[low:], grid), KVP=100, SliceThickness=2)
    shutil.copy(spine_ct / "verse007.nii.gz", folder / "in")
    result = run_batch(folder / "in", folder / "r")
    return pd.read_csv(result.scans_path, index_col="scan"), pd.read_csv(result.table_path, index_col=["scan", "level"])


def test_a_fracture_is_a_finding_and_no_doubt(tables):
    scan, rows = tables[0].loc["verse007.nii.gz"], tables[1].loc["verse007.nii.gz"]
    assert scan["worst_grade"] == rows["genant_grade"].max() >= 2  # as VerSe's radiologists have it
    assert scan["fractures"] == (rows["genant_grade"] > 0).sum()
    assert f"{scan['worst_grade_level']}: " in scan["findings"]
    assert "fracture" in scan["findings"]
    assert "fracture" not in str(scan["review_reasons"])
    assert scan["density_hu"] == rows.loc[scan["density_level"], "density_hu"]
    assert (scan["slice_thickness_mm"], scan["vertebrae"]) == (3, len(rows) - 1)


def test_a_scan_has_its_protocol_and_its_border_is_no_reason_for_review(tables):
    scan, rows = tables[0].loc["cut"], tables[1].loc["cut"]
    assert scan[["series", "slice_thickness_mm", "tube_voltage_kv", "worst_grade"]].tolist() == [2, 2, 100, 0]
    assert rows["withheld"].str.contains("does not show the whole body").any()
    assert "cuts" not in " ".join(map(str, [scan["review_reasons"], *rows["review_reasons"]]))
    assert scan["needs_review"] == ("level is uncertain" in str(scan["review_reasons"]))
