import gc
import gzip
import sys
import tracemalloc
from itertools import permutations, product

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from support.scan_files import GRID, TILTED_GRID, assert_is_ramp, nifti_of, ramp
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.files.images import read_volume, to_sitk, write_volume
from vertebra_mrf.files.nifti import NibabelMissingError
from vertebra_mrf.geometry.volume import Volume, from_matvec

SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")


def saved(image, path):
    image.to_filename(path)
    return path


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".nhdr", ".mhd"])
def test_every_axis_order_and_flip_keeps_voxels_in_place(tmp_path, suffix):
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        volume = ramp(from_matvec(GRID[:3, order] * signs, GRID[:3, 3]))
        sitk.WriteImage(to_sitk(volume), tmp_path / f"ct{suffix}")
        assert_is_ramp(read_volume(tmp_path / f"ct{suffix}"))


@pytest.mark.parametrize("shear", [2e-4, 5e-3, 0.7])
@pytest.mark.parametrize("qform", ["unknown", "scanner"])
def test_a_sheared_sform_is_kept_exactly(tmp_path, shear, qform):
    grid = GRID.copy()
    grid[1, 2] = shear
    image = nifti_of(ramp(grid))
    image.set_qform(image.affine, qform, update_affine=False)
    np.testing.assert_allclose(read_volume(saved(image, tmp_path / "ct.nii.gz")).ijk_to_lps, grid, atol=1e-4)


@pytest.mark.parametrize("name", ["a b.nii.gz", "脊椎 ü.NII.GZ", "ct.Nii.Gz", "CT.NII", "CT.NRRD", "позвонок.MHA"])
@pytest.mark.parametrize("grid", [GRID, TILTED_GRID])
def test_written_volumes_come_back_whatever_the_name(tmp_path, name, grid):
    write_volume(tmp_path / "new folder" / name, ramp(grid))
    assert_is_ramp(read_volume(tmp_path / "new folder" / name))
    assert len(list((tmp_path / "new folder").iterdir())) == 1


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("byte_order", "<>")
def test_slope_intercept_byte_order_and_a_fourth_axis(tmp_path, kind, byte_order):
    stored = ((ramp().voxels_kji.T + 2000) * 2).astype(np.uint16)[..., None]
    image = kind(stored, nifti_of(ramp()).affine, kind.header_class(endianness=byte_order), dtype=np.uint16)
    image.header.set_slope_inter(0.5, -2000)
    assert_is_ramp(read_volume(saved(image, tmp_path / "ct.nii.gz")))


@pytest.mark.parametrize("grid", [GRID, TILTED_GRID])
def test_metres_become_millimetres(tmp_path, grid):
    image = nifti_of(Volume(ramp(grid).voxels_kji, np.diag([1e-3, 1e-3, 1e-3, 1]) @ grid))
    image.header.set_xyzt_units("meter")
    assert_is_ramp(read_volume(saved(image, tmp_path / "ct.nii")))


@pytest.mark.parametrize("suffix", [*SUFFIXES, "memory"])
def test_nan_padding_becomes_air(tmp_path, suffix):
    voxels = ramp().voxels_kji.astype(np.float32)
    voxels[:, 0] = np.nan
    source = Volume(voxels, GRID)
    if suffix != "memory":
        write_volume(tmp_path / f"ct{suffix}", source)
    found = read_volume(source if suffix == "memory" else tmp_path / f"ct{suffix}").voxels_kji
    assert (found[:, 0] == -1024).all()
    assert (found[:, 1:] == voxels[:, 1:]).all()
    assert np.isnan(voxels[:, 0]).all()


def test_an_unzipped_namesake_is_not_read_instead(tmp_path):
    saved(nifti_of(Volume(np.zeros((12, 10, 14), np.int16), np.eye(4))), tmp_path / "ct.nii")
    assert_is_ramp(read_volume(saved(nifti_of(ramp()), tmp_path / "ct.nii.gz")))


def test_gzip_in_several_members_or_under_the_wrong_name(tmp_path):
    data = nifti_of(ramp()).to_bytes()
    for name in ("a.nii.gz", "b.nii"):
        (tmp_path / name).write_bytes(gzip.compress(data[:900]) + gzip.compress(data[900:]))
        assert_is_ramp(read_volume(tmp_path / name))


def test_only_nifti_needs_nibabel(tmp_path, monkeypatch):
    nifti = saved(nifti_of(ramp()), tmp_path / "a.nii.gz")
    monkeypatch.setitem(sys.modules, "nibabel", None)
    write_volume(tmp_path / "a.nrrd", ramp())
    assert_is_ramp(read_volume(tmp_path / "a.nrrd"))
    with pytest.raises(NibabelMissingError, match="install it"):
        read_volume(nifti)
    with pytest.raises(NibabelMissingError):
        write_volume(tmp_path / "b.nii", ramp())


def test_an_image_in_memory_is_viewed_and_kept_alive():
    image = to_sitk(ramp())
    volume = read_volume(image)
    assert np.shares_memory(volume.voxels_kji, sitk.GetArrayViewFromImage(image))
    del image
    gc.collect()
    _overwriting = [sitk.Image([14, 10, 12], sitk.sitkInt16) for _ in range(50)]
    assert_is_ramp(volume)


def test_reading_keeps_one_copy_and_agrees_with_simpleitk(spine_ct):
    tracemalloc.start()
    volume = read_volume(spine_ct / "hcc-007.nii.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = sitk.ReadImage(spine_ct / "hcc-007.nii.gz")
    assert peak < 1.25 * volume.voxels_kji.nbytes
    assert (volume.voxels_kji == sitk.GetArrayViewFromImage(expected)).all()
    np.testing.assert_allclose(volume.to_lps([5, 6, 7]), expected.TransformIndexToPhysicalPoint([5, 6, 7]))


@pytest.mark.parametrize("name", ["a.png", "a.PNG", "a.tif", "a.bmp"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_picture_is_one_grey_slice_at_zero(tmp_path, name, mode):
    pixels = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
    Image.fromarray(pixels).convert(mode).save(tmp_path / name)
    volume = read_volume(tmp_path / name)
    np.testing.assert_allclose(volume.voxels_kji, pixels[None], atol=1e-3)
    np.testing.assert_allclose(volume.ijk_to_lps, np.eye(4))
    with pytest.raises(InputError, match="2D image"):
        require_ct(volume)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_a_truncated_file_is_refused(tmp_path, suffix, share):
    path = tmp_path / f"ct{suffix}"
    write_volume(path, ramp())
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read_volume(path)


@pytest.mark.parametrize(("name", "data_name"), [("ct.nrrd",) * 2, ("ct.mha",) * 2, ("ct.mhd", "ct.zraw")])
def test_damage_to_compressed_voxels_is_noticed(tmp_path, name, data_name):
    sitk.WriteImage(to_sitk(ramp()), tmp_path / name, useCompression=True)
    assert_is_ramp(read_volume(tmp_path / name))
    data = bytearray((tmp_path / data_name).read_bytes())
    data[-300] ^= 1
    (tmp_path / data_name).write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_volume(tmp_path / name)


def test_a_compressed_big_endian_nrrd_is_not_taken_for_damaged(tmp_path):
    header = nrrd("2 2 2", encoding="gzip")[:-128].replace(b"little", b"big")
    (tmp_path / "ct.nrrd").write_bytes(header + gzip.compress(np.arange(8, dtype=">i2").tobytes()))
    assert read_volume(tmp_path / "ct.nrrd").voxels_kji.ravel().tolist() == list(range(8))


def test_a_changed_byte_fails_the_checksum(tmp_path):
    data = bytearray(gzip.compress(nifti_of(ramp()).to_bytes(), compresslevel=0))
    data[2000] ^= 1
    (tmp_path / "ct.nii.gz").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_volume(tmp_path / "ct.nii.gz")


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_a_time_series_is_refused(tmp_path, suffix):
    sitk.WriteImage(sitk.JoinSeries([to_sitk(ramp())] * 3), tmp_path / f"ct{suffix}")
    for source in (tmp_path / f"ct{suffix}", sitk.Compose([to_sitk(ramp())] * 3)):
        with pytest.raises(InputError, match="time series"):
            read_volume(source)


def nrrd(size, extra="space: LPS\nspace directions: (1,0,0) (0,1,0) (0,0,1)\n", encoding="raw"):
    text = f"NRRD0004\ntype: short\ndimension: 3\nsizes: {size}\n{extra}endian: little\nencoding: {encoding}\n\n"
    return text.encode() + bytes(128)


def meta_image(size, extra="TransformMatrix = 1 0 0 0 1 0 0 0 1\n"):
    text = f"NDims = 3\nDimSize = {size}\n{extra}ElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    return text.encode() + bytes(128)


def nifti_claiming(size):
    data = bytearray(nifti_of(ramp()).to_bytes())
    data[42:48] = np.full(3, size, "<i2").tobytes()
    return bytes(data)


BAD_FILES = {
    "unoriented.nii": (nibabel.Nifti1Image(np.zeros((4, 4, 4), np.int16), None).to_bytes(), "no orientation"),
    "unoriented.nrrd": (nrrd("4 4 4", ""), "no orientation"),
    "unoriented.mha": (meta_image("4 4 4", ""), "no orientation"),
    "huge.nii": (nifti_claiming(30000), "30000 x 30000 x 30000 voxels"),
    "huge.nrrd": (nrrd("9000 9000 9000"), "claims"),
    "huge.mha": (meta_image("9000 9000 9000"), "claims"),
    "lying.nii": (nifti_claiming(1000), "truncated"),
    "lying.nii.gz": (gzip.compress(nifti_claiming(1000)), "truncated"),
    "lying.nrrd": (nrrd("1000 1000 1000", encoding="gzip"), "truncated"),
    "lying.mha": (meta_image("1000 1000 1000"), "truncated"),
    "long.nii": (nifti_of(Volume(ramp().voxels_kji, np.diag([900, 900, 900, 1]))).to_bytes(), "12.6 m long"),
    "empty.nii.gz": (b"", "is empty"),
    "text.nii.gz": (b"<html>Not found</html>", "damaged"),
    "text.png": (b"<html>Not found</html>", "damaged"),
    "notes.txt": (b"hello", "not a known kind"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_explained_before_allocating(tmp_path, name):
    data, message = BAD_FILES[name]
    (tmp_path / name).write_bytes(data)
    tracemalloc.start()
    with pytest.raises(InputError, match=message) as caught:
        read_volume(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert name in str(caught.value)
    assert peak < 20e6


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_volume(tmp_path / "absent.nii.gz")


@pytest.mark.parametrize("case", ["verse005", "verse006", "verse014", "ts-s0009"])
def test_real_ct_passes_even_cropped_tightly_or_padded(spine_ct, case):
    volume = read_volume(spine_ct / f"{case}.nii.gz")
    for voxels in (volume.voxels_kji, np.pad(volume.voxels_kji, 20, constant_values=-3024)):
        require_ct(Volume(voxels, volume.ijk_to_lps))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: hu + 1024, "no fat or air"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "no fat or air"),
        (lambda hu: (hu > 200).astype(np.uint8), "no fat or air"),
        (lambda hu: np.pad(hu + 1024, 9, constant_values=-2000), "intercept"),
        (lambda hu: hu.clip(-160, 240), "window of -160 to 240"),
    ],
)
def test_other_values_are_not_taken_for_hounsfield_units(spine_ct, change, cause):
    volume = read_volume(spine_ct / "ts-s0002.nii.gz")
    with pytest.raises(InputError, match=f"not Hounsfield units.*{cause}"):
        require_ct(Volume(change(volume.voxels_kji), volume.ijk_to_lps))
