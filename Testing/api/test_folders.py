"""Functions that write into a folder which holds the user's files too."""

import pytest

from support.small_scans import air, contents
from vertebra_mrf import InputError, read_dataset, run_batch, write_volume
from vertebra_mrf.files.dataset import save_case


def test_a_batch_refuses_to_put_its_results_where_they_would_hide_scans(tmp_path):
    for name in ("a.nrrd", "more/b.nrrd"):
        write_volume(tmp_path / name, air())
    with pytest.raises(InputError, match=r"mix with the scans, such as 'more/b\.nrrd'"):
        run_batch(tmp_path, tmp_path / "more")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.nrrd", "b.nrrd", "more"]


def test_saving_a_case_again_keeps_the_picture_beside_it(ct, one, tmp_path):
    save_case(tmp_path, "a", ct, one)
    (tmp_path / "a.png").write_bytes(b"a screenshot")
    save_case(tmp_path, "a", ct, one, overwrite=True)
    assert contents(tmp_path)["a.png"] == b"a screenshot"
    assert read_dataset(tmp_path)[0].volume_path.name == "a.nrrd"
