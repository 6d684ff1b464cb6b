"""Where NIfTI and NRRD headers put the voxels, and what is written back."""

import gzip
import subprocess
import sys
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from support.scan_files import GRID, TILTED_GRID, assert_is_ramp, nifti_of, ramp
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import data_files, encode_volume, has_series, read_volume, to_sitk, write_volume
from vertebra_mrf.geometry.volume import from_matvec
from vertebra_mrf.segmentation.labelling import empty_labels

HIGHER = {"qform_code": 1, "qoffset_z": 0.0}  # the sform says -40


def nifti_with(path, volume=None, kind=nibabel.Nifti1Image, **fields):
    """The header is changed in the bytes, as nibabel would repair it on saving."""
    data = nifti_of(volume or ramp(), kind).to_bytes()
    header = kind.header_class(data[: kind.header_class.sizeof_hdr])
    for key, value in fields.items():
        header[key] = value
    path.write_bytes(header.binaryblock + data[header.sizeof_hdr :])
    return path


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"qform_code": 1}, None),
        ({"vox_offset": 0}, None),
        ({"scl_slope": 0, "scl_inter": 7}, None),
        ({"scl_slope": 1, "scl_inter": np.nan}, None),
        ({"qform_code": 1, "sform_code": 0, "pixdim": [0, 0.8, 1.2, 2.5, 0, 0, 0, 0]}, None),
        ({"qform_code": 1, "sform_code": 0, "quatern_d": 1.000002}, None),
        (HIGHER, "qform and sform of this NIfTI file disagree by up to 40 mm"),
        (HIGHER | {"sform_code": 4}, "disagree by up to 40 mm"),
        ({"pixdim": [1, 0.8, 1.2, 2, 0, 0, 0, 0]}, "pixdim"),
        ({"pixdim": [0] * 8}, "pixdim"),
        ({"qform_code": 1, "srow_z": [0] * 4}, "its qform was used"),
    ],
)
def test_nifti_is_placed_as_its_specification_says(tmp_path, kind, fields, note):
    volume = read_volume(nifti_with(tmp_path / "ct.nii", kind=kind, **fields))
    assert_is_ramp(volume)
    assert [note in text for text in volume.notes] == ([True] if note else [])


def test_a_qform_without_a_voxel_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="no orientation or voxel size"):
        read_volume(nifti_with(tmp_path / "ct.nii", qform_code=1, sform_code=0, pixdim=[1, 1, 1, 0, 0, 0, 0, 0]))


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.Nifti2Pair])
@pytest.mark.parametrize("names", ["a.hdr a.img", "a.hdr.gz a.img.gz", "a.hdr a.img.gz", "A.HDR A.IMG", "a.Hdr a.img"])
def test_a_pair_is_read_by_either_name(tmp_path, kind, names):
    nifti_of(ramp(), kind).to_filename(tmp_path / "new.img")
    header, voxels = (tmp_path / name for name in names.split())
    for path, old in ((header, "new.hdr"), (voxels, "new.img")):
        data = (tmp_path / old).read_bytes()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    assert_is_ramp(read_volume(header))
    assert_is_ramp(read_volume(voxels))
    assert [path.samefile(voxels) for path in data_files(header)] == [True]
    voxels.write_bytes(voxels.read_bytes()[:-30])
    with pytest.raises(InputError, match="truncated"):
        read_volume(header)
    voxels.unlink()
    with pytest.raises(InputError, match="half of a pair"):
        read_volume(header)


def test_analyze_has_no_orientation(tmp_path):
    nifti_of(ramp(), nibabel.AnalyzeImage).to_filename(tmp_path / "ct.img")
    with pytest.raises(InputError, match="no orientation"):
        read_volume(tmp_path / "ct.hdr")


def test_a_2d_nifti_lies_at_zero(tmp_path):
    image = to_sitk(ramp())[:, :, 3]
    sitk.WriteImage(image, tmp_path / "a.nii")
    np.testing.assert_allclose(read_volume(tmp_path / "a.nii").ijk_to_lps, read_volume(image).ijk_to_lps, atol=1e-5)


@pytest.mark.parametrize("grid", [GRID, TILTED_GRID])
def test_a_mask_has_its_scan_s_placement_and_nothing_else_of_it(tmp_path, grid):
    fields = HIGHER | {"xyzt_units": 3, "scl_slope": 2, "scl_inter": 5, "descrip": b"Secret"}
    scan = nifti_with(tmp_path / "ct.nii", ramp(np.diag([1e3, 1e3, 1e3, 1]) @ grid), **fields)
    write_volume(tmp_path / "mask.nii.gz", empty_labels(read_volume(read_volume(scan))))
    mask, header = nibabel.load(tmp_path / "mask.nii.gz"), nibabel.load(scan).header
    for key in ("qform_code", "sform_code", "pixdim", "xyzt_units"):
        assert (mask.header[key] == header[key]).all()
    assert (mask.header.get_qform() == header.get_qform()).all()
    assert (mask.header.get_sform() == header.get_sform()).all()
    assert (mask.header["descrip"], mask.get_data_dtype(), mask.get_fdata().max()) == (b"", np.uint8, 0)


def test_a_header_is_not_written_for_another_grid(tmp_path):
    moved = ramp(from_matvec(GRID[:3, :3], GRID[:3, 3] + 9))
    header = read_volume(nifti_with(tmp_path / "ct.nii")).nifti_header
    write_volume(tmp_path / "moved.nii", replace(moved, nifti_header=header))
    assert_is_ramp(read_volume(tmp_path / "moved.nii"))


def test_notes_outlast_the_removal_of_nan(tmp_path):
    scan = replace(ramp(), voxels_kji=np.full((3, 4, 5), np.nan, np.float32))
    volume = read_volume(nifti_with(tmp_path / "ct.nii", scan, **HIGHER))
    assert len(volume.notes) == 1
    assert volume.nifti_header["qform_code"] == 1


@pytest.mark.parametrize(
    ("units", "mm"), [('"cm" "cm" "cm"', 10), ('"m" "mm" "microns"', (1e3, 1, 1e-3)), ('"" "" ""', 1)]
)
def test_nrrd_space_units(tmp_path, units, mm):
    write_volume(tmp_path / "ct.nrrd", replace(ramp(), ijk_to_lps=np.diag([*(np.ones(3) / mm), 1]) @ TILTED_GRID))
    data = (tmp_path / "ct.nrrd").read_bytes().replace(b"encoding:", f"space units: {units}\nencoding:".encode(), 1)
    (tmp_path / "ct.nrrd").write_bytes(data)
    np.testing.assert_allclose(read_volume(tmp_path / "ct.nrrd").ijk_to_lps, TILTED_GRID, atol=1e-6)
    (tmp_path / "ct.nrrd").write_bytes(data.replace(units.encode(), b'"ell" "ell" "ell"'))
    with pytest.raises(InputError, match="space units of 'ell'"):
        read_volume(tmp_path / "ct.nrrd")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.mhd", "ElementDataFile = b c.raw\n", ["b c.raw"]),
        ("a.mha", "ElementDataFile = LOCAL\n", []),
        ("a.nhdr", "data file: LIST\nx.raw\ny.raw\n", ["x.raw", "y.raw"]),
        ("a.nhdr", "data file: s%02d.raw 1 5 2\n", ["s01.raw", "s03.raw", "s05.raw"]),
        ("a.nhdr", "data file: s%d.raw 1 5 0\n", []),
        ("a.nii", "", []),
    ],
)
def test_the_files_that_hold_a_header_s_voxels(tmp_path, name, text, expected):
    assert data_files(tmp_path / name) == []
    (tmp_path / name).write_text(text)
    assert data_files(tmp_path / name) == [tmp_path / other for other in expected]


def test_only_dicom_has_series(tmp_path):
    assert all(has_series(tmp_path / name) for name in ("", "a.ZIP", "DICOMDIR", "IM1", "a.dcm"))
    assert not any(has_series(tmp_path / name) for name in ("a.nii.gz", "a.hdr", "a.img", "a.mhd", "a.png"))


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".seg.nrrd", ".mha"])
def test_encoding_gives_the_same_bytes(suffix):
    data = encode_volume(ramp(), suffix)
    assert data == encode_volume(ramp(), suffix)
    assert suffix != ".nii.gz" or data[3:8] == bytes(5)  # no name and no date


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_temporary_file_that_was_cut_short_is_noticed(suffix):
    script = f"""
import resource, numpy as np, pytest
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import Volume, encode_volume
volume = Volume(np.random.default_rng(0).integers(0, 9, (30, 30, 30), np.uint8), np.eye(4))
whole = len(encode_volume(volume, {suffix!r}))
for limit in (whole - 1, whole - 8, 4096, 100, 0):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    with pytest.raises(InputError, match="has room"):
        encode_volume(volume, {suffix!r})
"""
    path = f"import sys; sys.path[:] = {sys.path!r}"
    done = subprocess.run([sys.executable, "-B", "-c", path + script], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr


def test_windows_gets_a_utf8_locale_before_itk_opens_a_path(tmp_path, monkeypatch):
    calls, path = [], tmp_path / "脊椎.nrrd"
    write_volume(path, ramp())
    monkeypatch.setattr("locale.setlocale", lambda *arguments: calls.append(arguments[1]))
    monkeypatch.setattr("sys.platform", "win32")
    assert_is_ramp(read_volume(path))
    assert calls == [".UTF-8"]
