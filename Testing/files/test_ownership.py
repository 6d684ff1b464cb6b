import gzip
import io
import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.limits import full_disk
from support.small_scans import contents
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import check_writable, replacing, write_bytes
from vertebra_mrf.files.images import encode_volume
from vertebra_mrf.files.ownership import OtherWorkError, Output, holds_other_work, write_outputs
from vertebra_mrf.files.seals import is_sealed, with_seal
from vertebra_mrf.geometry.volume import Volume

VOXELS = np.arange(60, dtype=np.uint8).reshape(3, 4, 5)


def example(suffix):
    if suffix in (".png", ".jpg"):
        Image.fromarray(VOXELS[0]).save(stream := io.BytesIO(), "PNG" if suffix == ".png" else "JPEG")
        return stream.getvalue()
    if suffix in (".nii", ".nii.gz", ".nrrd"):
        return encode_volume(Volume(VOXELS, np.eye(4)), suffix)
    return {".json": b'{\n "a": {\n  "b": 1\n }\n}\n', ".csv": b"a,b\r\n1,2\r\n", ".html": b"<p>a</p>\n"}[suffix]


SUFFIXES = (".json", ".csv", ".html", ".png", ".jpg", ".nii", ".nii.gz", ".nrrd")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_other_programs_read_a_sealed_file_as_if_it_had_no_seal(tmp_path, suffix):
    write_outputs({(path := tmp_path / f"a{suffix}"): Output(example(suffix))})
    assert not holds_other_work(path)
    if suffix in (".png", ".jpg"):
        Image.open(path).verify()
        np.testing.assert_array_equal(Image.open(path), Image.open(io.BytesIO(example(suffix))))
    elif suffix in (".nii", ".nii.gz", ".nrrd"):
        np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)), VOXELS)
        if suffix == ".nii.gz":
            assert gzip.decompress(path.read_bytes()) == gzip.decompress(example(suffix))
        if suffix != ".nrrd":
            np.testing.assert_array_equal(nibabel.load(path).get_fdata().T, VOXELS)
    elif suffix == ".json":
        assert json.loads(path.read_bytes())["a"] == {"b": 1}
    else:
        assert path.read_bytes().startswith(example(suffix))


@given(st.sampled_from(SUFFIXES), st.floats(0, 1), st.integers(0, 2), st.binary(max_size=2))
def test_any_edit_breaks_a_seal(tmp_path_factory, suffix, place, removed, inserted):
    path = tmp_path_factory.mktemp("seal") / f"a{suffix}"
    for target, data in with_seal(path, example(suffix)).items():
        target.write_bytes(data)
    data = path.read_bytes()
    at = int(place * len(data))
    edited = data[:at] + inserted + data[at + removed :]
    assert is_sealed(path, edited) == (edited == data)


def test_one_file_in_the_way_stops_them_all(tmp_path):
    (tmp_path / "b.json").write_text("mine")
    with pytest.raises(OtherWorkError, match=r"b\.json"):
        write_outputs({tmp_path / name: Output(example(".json")) for name in ("a.json", "b.json")})
    assert contents(tmp_path) == {"b.json": b"mine"}


def test_every_version_that_is_set_aside_is_kept(tmp_path):
    for text in ("one", "two", "one"):
        (tmp_path / "a.seg.nrrd").write_text(text)
        write_outputs({tmp_path / "a.seg.nrrd": Output(example(".nrrd"))}, "set aside")
    assert sorted(path.read_text() for path in tmp_path.glob("a.corrected-*.seg.nrrd")) == ["one", "one", "two"]


def test_a_full_disk_leaves_every_old_file(tmp_path):
    for name in "ab":
        write_bytes(tmp_path / name, b"old")
    with pytest.raises(InputError, match="make room"), full_disk(100):
        write_outputs({tmp_path / "a": Output(b"fits", False), tmp_path / "b": Output(bytes(101), False)}, "replace")
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_bytes(tmp_path / "a.txt", b"old")
    with pytest.raises(KeyboardInterrupt), replacing({tmp_path / "a.txt": b"new"}):
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.txt": b"old"}
    for path, message in ((tmp_path, "is a folder"), (tmp_path / "a.txt" / "b", "not a folder")):
        with pytest.raises(InputError, match=message):
            check_writable(path)


def test_a_file_is_made_in_its_own_folder_and_so_has_that_folders_rights(tmp_path):
    (tmp_path / "usual").touch()
    with replacing({tmp_path / "a": b"new"}):
        assert all(path.is_file() for path in tmp_path.iterdir())
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "usual").stat().st_mode
    (tmp_path / "a").chmod(0o600)
    write_bytes(tmp_path / "a", b"newer")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
