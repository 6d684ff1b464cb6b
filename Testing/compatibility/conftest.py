import pytest

from support.first_release import run_release, unpack_release

USERS_FILES = """
from vertebra_mrf.demo import synthetic_spine
from vertebra_mrf.files.dataset import save_case
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.files.markups import write_landmarks
from vertebra_mrf.files.report import write_report

spine = synthetic_spine()
whole = vertebra_mrf.localize(spine)

def part(*levels):
    chosen = vertebra_mrf.Localization(tuple(v for v in whole.vertebrae if v.level in levels))
    return spine.crop(list(chosen.points_lps.values()), 15), chosen

ct = part("T10", "T11", "T12", "L1", "L2")[0]
found = vertebra_mrf.localize(ct)
write_volume("ct.nii.gz", ct)
write_landmarks("ct.mrk.json", found)
write_report("ct.report.json", found, vertebra_mrf.measure(found, ct))
save_case("dataset", "one", *part("L1", "L2"))
write_volume("scans/one.nii.gz", part("T12", "L1")[0])
"""


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def old_files(release, tmp_path_factory):
    """What the release made of its own demo: a CT with its landmarks and report, a data set and a folder of scans."""
    folder = tmp_path_factory.mktemp("user")
    (folder / "scans").mkdir()
    run_release(release, folder, USERS_FILES)
    return folder
