import tempfile
import tracemalloc
import zipfile

import nibabel
import pytest
import SimpleITK as sitk

from support.scan_files import assert_is_ramp, nifti_of, ramp, write_dicom_series, zip_folder
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import encode_volume, read_volume, to_sitk


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert list(folder.iterdir()) == []


def zip_of(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def test_dicom_in_nested_folders_among_other_files(tmp_path):
    paths = write_dicom_series(tmp_path / "ct", ramp())
    files = {f"患者\\DICOM/{n % 2}/{path.name}": path.read_bytes() for n, path in enumerate(paths)}
    files |= {"__MACOSX/DICOM/._IM1": bytes(9), "DICOMDIR": bytes(200), "viewer/logo.png": b"PNG", "DICOM/": b""}
    volume = read_volume(zip_of(tmp_path / "export.ZIP", files))
    assert_is_ramp(volume)
    assert volume.notes == ()


@pytest.mark.parametrize("name", ["ct.nii.gz", "ct.nrrd", "ct.nhdr", "ct.mhd", "ct.hdr"])
def test_one_scan_file_beside_its_mask(tmp_path, name):
    folder = tmp_path / "in" / "case"
    folder.mkdir(parents=True)
    sitk.WriteImage(to_sitk(ramp()), folder / name)
    nibabel.save(nifti_of(ramp()), folder / "ct_mask.nii.gz")
    assert_is_ramp(read_volume(zip_folder(folder.parent, tmp_path / "a.zip")))


SCAN = encode_volume(ramp(), ".nii")
REFUSED = {
    "leaves its folder": {"../ct.nii": SCAN},
    "leaves its": {"/ct.nii": SCAN},
    "path that leaves": {"C:\\ct.nii": SCAN},
    "outside the zip": {"ct.mhd": b"ElementDataFile = ../ct.raw\n"},
    "holds 2 scans": {"a.nii": SCAN, "b.nii": SCAN},
    "holds no DICOM image": {"notes.txt": b"hello"},
    r"a\.zip.ct\.nii' is truncated": {"ct.nii": SCAN[:-9]},
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_zip_is_explained(tmp_path, message):
    with pytest.raises(InputError, match=message):
        read_volume(zip_of(tmp_path / "a.zip", REFUSED[message]))


def test_damage_is_noticed(tmp_path):
    files = {path.name: path.read_bytes() for path in write_dicom_series(tmp_path / "ct", ramp())}
    data = zip_of(tmp_path / "a.zip", files, zipfile.ZIP_STORED).read_bytes()
    at = data.index(files["IM3"]) + len(files["IM3"]) - 5
    for damaged in (data[:-99], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
        (tmp_path / "a.zip").write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_volume(tmp_path / "a.zip")


def test_a_bomb_is_refused_unopened(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("ct.nii", "w") as file,
    ):
        for _ in range(200):
            file.write(bytes(1 << 20))
    tracemalloc.start()
    with pytest.raises(InputError, match=r"would unpack to 0\.2 GB"):
        read_volume(tmp_path / "a.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
