"""DICOM as archives hand it out: the stack is found by geometry, whatever lies about."""

import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset

from support.scan_files import (
    GRID,
    TILTED_GRID,
    assert_is_ramp,
    ramp,
    ramp_at,
    rewrite,
    voxel_centres,
    write_dicom_series,
    write_enhanced_dicom,
    zip_folder,
)
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom import group_folders
from vertebra_mrf.files.dicom_series import SeveralSeriesError
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.volume import from_matvec

LONG = (30, 10, 14)
SCOUT = ["ORIGINAL", "PRIMARY", "LOCALIZER"]


def moved(offset_ijk, grid=GRID, shape_kji=(12, 10, 14)):
    return ramp(grid @ from_matvec(np.eye(3), np.array(offset_ijk)), shape_kji)


def blank(volume):
    return replace(volume, voxels_kji=np.zeros_like(volume.voxels_kji))


def renew(*keywords):
    return lambda file: file.update({keyword: uid.generate_uid() for keyword in keywords})


def assert_is_clean(source, **options):
    volume = read_volume(source, **options)
    assert np.array_equal(volume.voxels_kji, ramp().voxels_kji)
    np.testing.assert_allclose(volume.ijk_to_lps, GRID, atol=1e-4)
    assert volume.notes == volume.gaps == ()


def choices_of(source, **options):
    with pytest.raises(SeveralSeriesError) as caught:
        read_volume(source, **options)
    assert not any(text in str(caught.value).lower() for text in ("secret", "1.2.3", "id-"))
    return list(caught.value.choices)


CHANGES = {
    "a series UID each": renew("SeriesInstanceUID"),
    "all UIDs new": renew("SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID"),
    "one instance UID": lambda file: file.update({"SOPInstanceUID": "1.2.3"}),
    "no UIDs": lambda file: [delattr(file, key) for key in ("SeriesInstanceUID", "SOPInstanceUID", "SeriesNumber")],
    "a series number each": lambda file: file.update({"SeriesNumber": file.InstanceNumber}),
    "an acquisition each": lambda file: file.update({"AcquisitionNumber": file.InstanceNumber}),
    "two series UIDs": lambda file: file.update({"SeriesInstanceUID": f"1.{int(file.ImagePositionPatient[2] > -27)}"}),
    "two study UIDs": lambda file: file.update({"StudyInstanceUID": f"1.{int(file.ImagePositionPatient[2] > -27)}"}),
    "zero spacing": lambda file: file.update({"SpacingBetweenSlices": 0, "SliceThickness": 0}),
    "negative spacing": lambda file: file.update({"SpacingBetweenSlices": -2.5}),
    "MONOCHROME1": lambda file: file.update({"PhotometricInterpretation": "MONOCHROME1"}),
    "converted": lambda file: file.update({"SOPClassUID": uid.SecondaryCaptureImageStorage}),
    "overlay bits": lambda file: file.update(
        {"PixelData": (file.pixel_array ^ 0x4000).tobytes(), "BitsStored": 13, "HighBit": 12}
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_faulty_tags_change_nothing(tmp_path, change):
    rewrite(write_dicom_series(tmp_path, ramp()), CHANGES[change])
    assert_is_clean(tmp_path)


def compress(file, method, folder):
    if method == "RLE":
        return file.compress(uid.RLELossless)
    sitk.WriteImage(sitk.GetImageFromArray(file.pixel_array), folder / "coded.dcm", True, compressor=method)
    coded = pydicom.dcmread(folder / "coded.dcm")
    assert coded.file_meta.TransferSyntaxUID.is_compressed
    file.file_meta.TransferSyntaxUID, file["PixelData"] = coded.file_meta.TransferSyntaxUID, coded["PixelData"]
    return None


@pytest.mark.parametrize("method", ["RLE", "JPEG", "JPEG2000"])
def test_compressed_slices_with_faulty_tags(tmp_path, method):
    paths = write_dicom_series(tmp_path / "ct", ramp())
    rewrite(paths, lambda file: compress(file, method, tmp_path))
    assert_is_clean(tmp_path / "ct")
    rewrite(paths, lambda file: file.update({"PhotometricInterpretation": "MONOCHROME1", "SpacingBetweenSlices": 0}))
    write_dicom_series(tmp_path / "ct", ramp(), prefix="PLAIN", number=3)
    assert_is_clean(zip_folder(tmp_path / "ct", tmp_path / "ct.zip"))


def test_a_compressed_enhanced_file(tmp_path):
    write_enhanced_dicom(tmp_path / "ct", ramp(), list(range(-1024, -904, 10)))
    rewrite([tmp_path / "ct"], lambda file: file.compress(uid.RLELossless))
    assert_is_clean(tmp_path / "ct")


def test_a_radiograph_in_monochrome1_is_inverted(tmp_path):
    tags = {"Modality": "DX", "ImagePositionPatient": None, "PhotometricInterpretation": "MONOCHROME1"}
    (path,) = write_dicom_series(tmp_path, ramp(), slices=[0], PixelRepresentation=0, **tags)
    assert np.ptp(read_volume(path).voxels_kji + ramp().voxels_kji[:1]) == 0


@pytest.mark.parametrize("form", ["implicit marked explicit", "explicit marked implicit", "no preamble"])
def test_files_that_misstate_their_encoding(tmp_path, form):
    for path in write_dicom_series(tmp_path, ramp()):
        data, body = path.read_bytes(), DicomBytesIO()
        body.is_little_endian = body.is_implicit_VR = True
        write_dataset(body, pydicom.dcmread(path))
        start = data[: 144 + int.from_bytes(data[140:144], "little")]
        forms = {
            "implicit marked explicit": start + body.getvalue(),
            "explicit marked implicit": data.replace(b"1.2.840.10008.1.2.1\0", b"1.2.840.10008.1.2\0\0\0"),
            "no preamble": body.getvalue(),
        }
        path.write_bytes(forms[form])
    assert_is_clean(tmp_path)


BESIDE = {
    "sent twice": (ramp(), {}),
    "sent twice as a new series": (ramp(), {"number": 7, "StudyInstanceUID": "1.9"}),
    "sent twice as a new acquisition": (ramp(), {"AcquisitionNumber": 7}),
    "partly sent again": (ramp(), {"number": 1, "slices": range(2, 10)}),
    "a stray in a slice's place": (blank(ramp()), {"slices": [4], "AcquisitionNumber": 7}),
    "a stray with another field": (blank(moved((3, 0, 0))), {"slices": [4]}),
    "a stray between two slices": (blank(moved((0, 0, 0.4))), {"slices": [4]}),
    "key images": (blank(ramp()), {"number": 1, "slices": [1, 5, 7]}),
    "screenshots": (blank(moved((0, 0, 12))), {"SOPClassUID": uid.SecondaryCaptureImageStorage}),
    "dose planes": (blank(ramp()), {"number": 8, "Modality": "RTDOSE"}),
    "a segmentation": (blank(ramp()), {"number": 8, "Modality": "SEG"}),
    "PET": (blank(ramp()), {"number": 8, "Modality": "PT"}),
}


@pytest.mark.parametrize("case", BESIDE)
def test_whatever_else_lies_about(tmp_path, case):
    write_dicom_series(tmp_path, ramp())
    write_dicom_series(tmp_path, BESIDE[case][0], prefix="A", **BESIDE[case][1])
    assert_is_clean(tmp_path)
    assert_is_clean(tmp_path, series="largest")


def test_a_far_stray_is_left_out_with_a_note(tmp_path):
    write_dicom_series(tmp_path, ramp())
    write_dicom_series(tmp_path, moved((0, 0, 50)), slices=[0], prefix="A")
    volume = read_volume(tmp_path)
    assert_is_ramp(volume)
    assert ["far beyond" in note for note in volume.notes] == [True]


def test_a_whole_copy_stands_in_for_a_broken_slice(tmp_path):
    path = write_dicom_series(tmp_path, ramp())[4]
    write_dicom_series(tmp_path, ramp(), prefix="RE")
    path.write_bytes(path.read_bytes()[:-40])
    assert_is_clean(tmp_path)


@pytest.mark.parametrize("grid", [GRID, TILTED_GRID])
@pytest.mark.parametrize("offset_ijk", [(0, 4, 0), (-2.5, 1.5, 0), (30, 0, 0), (0, 4, -1.5)])
def test_two_passes_with_shifted_fields(tmp_path, grid, offset_ijk):
    shape = (20, 100, 90)
    write_dicom_series(tmp_path, ramp(grid, shape), slices=range(10), AcquisitionNumber=1)
    write_dicom_series(tmp_path, moved(offset_ijk, grid, shape), slices=range(10, 20), prefix="B", AcquisitionNumber=2)
    volume = read_volume(tmp_path)
    inner = np.s_[:, 5:-5, 31:85]
    np.testing.assert_allclose(volume.voxels_kji[inner], ramp_at(voxel_centres(volume))[inner], atol=1.6)
    assert volume.size_ijk[0] == (120 if offset_ijk[0] == 30 else 90)
    assert not volume.gaps


def test_interleaved_fields_are_refused(tmp_path):
    write_dicom_series(tmp_path, ramp(), slices=range(0, 12, 2))
    write_dicom_series(tmp_path, moved((3, 0, 0)), slices=range(1, 12, 2), prefix="B")
    with pytest.raises(InputError, match="one line"):
        read_volume(tmp_path)


def test_two_kernels_in_one_series_are_a_choice(tmp_path):
    write_dicom_series(tmp_path, ramp(), ConvolutionKernel="SOFT")
    write_dicom_series(tmp_path, blank(ramp()), prefix="Z", ConvolutionKernel="BONE")
    assert choices_of(tmp_path) == ["2.1", "2.2"]
    assert_is_clean(tmp_path, series="2.1")


def test_thicker_slices_in_the_middle_are_one_scan(tmp_path):
    volume = ramp(shape_kji=LONG)
    write_dicom_series(tmp_path, volume, slices=[*range(8), *range(23, 30)], SliceThickness=2.5)
    write_dicom_series(tmp_path, volume, slices=range(9, 22, 2), prefix="B", SliceThickness=5)
    assert_is_ramp(read_volume(tmp_path), LONG)
    assert not read_volume(tmp_path).gaps


def test_an_enhanced_file_with_two_stacks_is_a_choice(tmp_path):
    def double(file):
        groups = [Dataset(dict(own)) for own in [*file.PerFrameFunctionalGroupsSequence] * 2]
        for n, own in enumerate(groups):
            own.FrameContentSequence = [Dataset()]
            own.FrameContentSequence[0].StackID = f"Secret{n // 12}"
        file.PerFrameFunctionalGroupsSequence, file.NumberOfFrames, file.PixelData = groups, 24, file.PixelData * 2

    write_enhanced_dicom(tmp_path / "ct", ramp(), [-1024] * 12)
    rewrite([tmp_path / "ct"], double)
    assert choices_of(tmp_path / "ct") == ["2.1", "2.2"]
    assert_is_clean(tmp_path / "ct", series="2.2")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"PatientID": "ID-1"}, {"PatientID": "ID-2"}),
        ({"PatientID": "ID-1"}, {"PatientID": "ID-1", "PatientName": "Secret^Other"}),
        ({"PatientName": ""}, {"PatientName": "", "StudyInstanceUID": "1.2.3.9"}),
    ],
)
@pytest.mark.parametrize("slices", [range(12, 30), range(12)])
def test_two_patients_are_neither_merged_nor_chosen_between(tmp_path, first, second, slices):
    write_dicom_series(tmp_path / "a", ramp(), **first)
    write_dicom_series(
        tmp_path / "b", blank(ramp(shape_kji=LONG)), slices=slices, SeriesInstanceUID="1.2.3.20", **second
    )
    for series in (None, "largest", "2", "1.2.3.4.5"):
        assert choices_of(tmp_path, series=series) == ["2-1", "2-2"]
    assert_is_clean(tmp_path, series="2-1")
    assert group_folders([tmp_path / "a", tmp_path / "b"]) == [(tmp_path / "a",), (tmp_path / "b",)]


@pytest.mark.parametrize(
    ("lost", "gaps"),
    [
        ([14], 1),
        ([1], 1),
        ([28], 1),
        ([14, 15, 16], 1),
        ([10, 12, 14], 3),
        ([5, 20], 2),
        (range(15, 30, 2), 0),
        ([], 0),
    ],
)
@pytest.mark.parametrize("grid", [GRID, TILTED_GRID])
def test_lost_slices_are_gaps_and_a_change_of_spacing_is_not(tmp_path, grid, lost, gaps):
    write_dicom_series(tmp_path, ramp(grid, LONG), slices=[k for k in range(30) if k not in lost])
    volume = read_volume(read_volume(tmp_path))
    assert len(volume.gaps) == gaps
    assert ["Slices are missing" in note for note in volume.notes] == [True] * bool(gaps)
    touched = [k for k in range(30) if volume.touches_gap(volume.to_lps([3, 4, k]), -0.1)]
    assert touched == (lost if gaps else [])


def test_a_span_or_its_margin_touches_a_gap(tmp_path):
    write_dicom_series(tmp_path, ramp(shape_kji=LONG), slices=[k for k in range(30) if k != 14])
    volume = read_volume(tmp_path)
    across, above = volume.to_lps([[0, 0, 2], [0, 0, 25]]), volume.to_lps([[0, 0, 17], [0, 0, 25]])
    assert volume.touches_gap(across, 0)
    assert volume.crop(above, 20).touches_gap(above, 6)
    assert not volume.touches_gap(above, 4)
    assert not volume.touches_gap(np.empty((0, 3)), 99)


@pytest.mark.parametrize("zipped", [False, True])
def test_no_cut_of_a_file_passes_in_silence(tmp_path, zipped):
    path = write_dicom_series(tmp_path / "ct", ramp())[-1]  # the last, which leaves no gap
    whole = path.read_bytes()
    for data in (bytes(len(whole)), *(whole[:size] for size in range(0, len(whole), 23))):
        path.write_bytes(data)
        try:
            said = " ".join(read_volume(zip_folder(path.parent, tmp_path / "a.zip") if zipped else path.parent).notes)
        except InputError as error:
            said = str(error)
        assert "or damaged" in said, len(data)


def test_a_slice_cut_in_its_header_spoils_only_its_own_folder(tmp_path):
    write_dicom_series(tmp_path / "a", ramp())
    path = write_dicom_series(tmp_path / "b", blank(ramp()), number=3)[3]
    path.write_bytes(path.read_bytes()[:400])
    assert_is_clean(tmp_path, series="2")
    with pytest.raises(InputError, match=f"{path.name}' is truncated"):
        read_volume(tmp_path, series="3")


def test_a_cd_is_read_by_its_folder_or_its_dicomdir(tmp_path):
    write_dicom_series(tmp_path / "DICOM" / "0", ramp(), slices=range(5))
    write_dicom_series(tmp_path / "DICOM" / "1", ramp(), slices=range(5, 12))
    write_dicom_series(tmp_path, ramp(), slices=[0], number=99, ImagePositionPatient=None)
    (tmp_path / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    (tmp_path / "LOCKFILE").touch()
    assert_is_clean(tmp_path)
    assert_is_clean(tmp_path / "DICOMDIR")


def test_a_folder_s_own_series_goes_on_in_a_subfolder_but_takes_no_other(tmp_path):
    write_dicom_series(tmp_path, ramp(), slices=range(7))
    write_dicom_series(tmp_path / "more", ramp(), slices=range(7, 12))
    write_dicom_series(tmp_path / "other", blank(ramp()), number=3)
    assert_is_clean(tmp_path)
    assert len(read_volume((tmp_path,)).voxels_kji) == 7


def names_of_groups(folder):
    return [" ".join(path.name for path in group) for group in group_folders(sorted(folder.iterdir()))]


@pytest.mark.parametrize("change", ["zero spacing", "a series UID each", "an acquisition each"])
@pytest.mark.parametrize(
    "parts",
    [(range(6), range(6, 12)), (range(8, 12), range(4), range(4, 8)), (range(11), [11]), [[k] for k in range(12)]],
)
def test_parts_of_a_series_are_grouped(tmp_path, parts, change):
    for n, slices in enumerate(parts):
        rewrite(write_dicom_series(tmp_path / f"{n:02}", ramp(), slices=slices), CHANGES[change])
    (group,) = group_folders(sorted(tmp_path.iterdir()))
    assert_is_clean(group)


def test_halves_with_no_uid_in_common_are_grouped(tmp_path):
    for name, slices in {"a": range(6), "b": range(6, 12)}.items():
        rewrite(write_dicom_series(tmp_path / name, ramp(), slices=slices), CHANGES["all UIDs new"])
    assert names_of_groups(tmp_path) == ["a b"]


def test_copies_and_other_series_keep_to_themselves(tmp_path):
    for name, slices in {"a0": range(6), "a1": range(6, 12), "b0": range(6), "b1": range(6, 12)}.items():
        write_dicom_series(tmp_path / name, ramp(), slices=slices)
    write_dicom_series(tmp_path / "c", ramp())
    write_dicom_series(tmp_path / "d", moved((0, 0, 12)), number=3)
    write_dicom_series(tmp_path / "e", moved((0, 0, 0.5)), AcquisitionNumber=2)
    assert names_of_groups(tmp_path) == ["a0 a1", "b0 b1", "c", "d", "e"]


def test_only_the_accessories_of_a_stack_are_dropped(tmp_path):
    write_dicom_series(tmp_path / "ct", ramp())
    write_dicom_series(tmp_path / "scout", ramp(), number=1, ImageType=SCOUT)
    write_dicom_series(tmp_path / "sheet", ramp(), number=9, slices=[0], ImagePositionPatient=None)
    write_dicom_series(tmp_path / "seg", ramp(), number=8, Modality="SEG")
    write_dicom_series(tmp_path / "lone", ramp(), number=1, ImageType=SCOUT, StudyInstanceUID="1.9")
    shutil.copytree(tmp_path / "sheet", tmp_path / "broken")
    (tmp_path / "broken" / "IM9").write_bytes(bytes(128) + b"DICM")
    assert names_of_groups(tmp_path) == ["broken", "ct", "lone"]
    assert group_folders([tmp_path / "absent"]) == [(tmp_path / "absent",)]


def test_grouping_reads_three_headers_of_a_plain_folder(tmp_path, monkeypatch):
    for n in range(4):
        write_dicom_series(tmp_path / str(n), ramp(), StudyInstanceUID=f"1.{n}", SeriesInstanceUID=f"1.{n}.1")
    read, calls = pydicom.dcmread, []
    monkeypatch.setattr(pydicom, "dcmread", lambda *given, **options: calls.append(given) or read(*given, **options))
    assert names_of_groups(tmp_path) == ["0", "1", "2", "3"]
    assert len(calls) == 12


@pytest.mark.parametrize("syntax", [uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
@pytest.mark.parametrize(("bits", "stored"), [(16, 16), (32, 24)])
def test_deflated_and_big_endian_files_hold_the_same_scan(tmp_path, syntax, bits, stored):
    for path in write_dicom_series(tmp_path, ramp()):
        old = pydicom.dcmread(path)
        values = old.pixel_array.astype(f"{'<' if syntax.is_little_endian else '>'}i{bits // 8}")
        old.file_meta.TransferSyntaxUID = syntax
        new = pydicom.FileDataset(path, {}, bytes(128), old.file_meta, False, syntax.is_little_endian)
        for element in old:
            new.add(element)
        new.update({"PixelData": values.tobytes(), "BitsAllocated": bits, "BitsStored": stored, "HighBit": stored - 1})
        new.save_as(path)
    assert_is_clean(tmp_path)


@pytest.mark.parametrize(
    "layout", [{"PixelRepresentation": None}, {"PixelRepresentation": 2}, {"BitsStored": 17}, {"SamplesPerPixel": 3}]
)
def test_pixels_whose_layout_is_in_doubt_are_refused(tmp_path, layout):
    write_dicom_series(tmp_path, ramp(), **layout)
    with pytest.raises(InputError, match="damaged"):
        read_volume(tmp_path)
